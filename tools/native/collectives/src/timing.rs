//! Runs a short list of MPI calls again and again, and times each pass with `MPI_Wtime`.

use std::ffi::c_int;
use std::mem::transmute;
use std::slice;

use crate::packing::Pattern;

/// The most requests that may be open at once.
pub const MAX_REQUESTS: usize = 64;
/// No known `MPI_Status` is larger than this many words.
const STATUS_WORDS: usize = 8;
const TAG: c_int = 7;

/// Communicators, datatypes, operations and requests: integers in MPICH, pointers in Open MPI and the standard ABI.
pub trait Handle: Copy + Default {
    fn from_bits(bits: usize) -> Self;
}

impl Handle for c_int {
    fn from_bits(bits: usize) -> Self {
        bits as c_int
    }
}

impl Handle for usize {
    fn from_bits(bits: usize) -> Self {
        bits
    }
}

/// An MPI function, by its signature.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    Barrier,
    Allreduce,
    Iallreduce,
    Reduce,
    ReduceScatter,
    Bcast,
    /// `MPI_Allgather` and `MPI_Alltoall`.
    Exchange,
    Send,
    Recv,
    /// `MPI_Isend` and `MPI_Irecv`.
    Start,
    /// Of all requests that are open.
    Waitall,
}

/// Addresses and handles. A function ignores those that it does not take.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub function: Function,
    pub address: usize,
    /// The buffer that is sent, or the only one.
    pub buffer: usize,
    pub result: usize,
    pub count: c_int,
    pub counts: usize,
    pub datatype: usize,
    pub op: usize,
    /// The root, or the partner.
    pub peer: c_int,
    pub comm: usize,
}

#[derive(Clone, Debug)]
pub enum Step {
    Call(Call),
    /// Keeps the core busy for these seconds, and gives MPI no chance to make progress.
    Spin(f64),
    Copy {
        pattern: Pattern,
        spread: usize,
        packed: usize,
        unpack: bool,
    },
}

#[derive(Debug)]
pub enum Failure {
    Mpi(c_int),
    TooManyRequests,
}

type Clock = unsafe extern "C" fn() -> f64;

struct Runner<H> {
    clock: Clock,
    requests: [H; MAX_REQUESTS],
    open: usize,
    // Real statuses, because the value of MPI_STATUS_IGNORE differs between libraries.
    statuses: [u64; MAX_REQUESTS * STATUS_WORDS],
}

/// For each element of `seconds`: runs `before`, then `timed`, and stores how long `timed` took.
///
/// # Safety
/// `clock` and each call's address must be the MPI functions that they stand for, in a library whose handles are `H`.
/// Every handle must be live, and every buffer as large as its step needs.
pub unsafe fn time<H: Handle>(
    clock: usize,
    before: &[Step],
    timed: &[Step],
    seconds: &mut [f64],
) -> Result<(), Failure> {
    unsafe {
        let clock = transmute::<usize, Clock>(clock);
        let mut runner = Runner { clock, requests: [H::default(); _], open: 0, statuses: [0; _] };
        for taken in seconds {
            runner.run(before)?;
            let start = clock();
            runner.run(timed)?;
            *taken = clock() - start;
        }
    }
    Ok(())
}

macro_rules! call_at {
    ($address:expr, $($argument:expr => $kind:ty),*) => {
        transmute::<usize, unsafe extern "C" fn($($kind),*) -> c_int>($address)($($argument),*)
    };
}

impl<H: Handle> Runner<H> {
    #[inline(always)]
    unsafe fn run(&mut self, steps: &[Step]) -> Result<(), Failure> {
        for step in steps {
            match step {
                Step::Call(call) => unsafe { self.call(call)? },
                Step::Spin(seconds) => unsafe {
                    let end = (self.clock)() + seconds;
                    while (self.clock)() < end {}
                },
                Step::Copy { pattern, spread, packed, unpack } => unsafe {
                    let spread = slice::from_raw_parts_mut(*spread as *mut u64, pattern.spread_words());
                    let packed = slice::from_raw_parts_mut(*packed as *mut u64, pattern.packed_words());
                    if *unpack { pattern.unpack(packed, spread) } else { pattern.pack(spread, packed) }
                },
            }
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn call(&mut self, call: &Call) -> Result<(), Failure> {
        let Call { address, buffer, result, count, counts, peer, .. } = *call;
        let [datatype, op, comm] = [call.datatype, call.op, call.comm].map(H::from_bits);
        let statuses = self.statuses.as_mut_ptr();
        let code = unsafe {
            match call.function {
                Function::Barrier => call_at!(address, comm => H),
                Function::Allreduce => call_at!(
                    address, buffer => usize, result => usize, count => c_int, datatype => H, op => H, comm => H
                ),
                Function::Iallreduce => call_at!(
                    address, buffer => usize, result => usize, count => c_int, datatype => H, op => H, comm => H,
                    self.new_request()? => *mut H
                ),
                Function::Reduce => call_at!(
                    address, buffer => usize, result => usize, count => c_int, datatype => H, op => H, peer => c_int,
                    comm => H
                ),
                Function::ReduceScatter => call_at!(
                    address, buffer => usize, result => usize, counts => usize, datatype => H, op => H, comm => H
                ),
                Function::Bcast => {
                    call_at!(address, buffer => usize, count => c_int, datatype => H, peer => c_int, comm => H)
                }
                Function::Exchange => call_at!(
                    address, buffer => usize, count => c_int, datatype => H, result => usize, count => c_int,
                    datatype => H, comm => H
                ),
                Function::Send => call_at!(
                    address, buffer => usize, count => c_int, datatype => H, peer => c_int, TAG => c_int, comm => H
                ),
                Function::Recv => call_at!(
                    address, buffer => usize, count => c_int, datatype => H, peer => c_int, TAG => c_int, comm => H,
                    statuses => *mut u64
                ),
                Function::Start => call_at!(
                    address, buffer => usize, count => c_int, datatype => H, peer => c_int, TAG => c_int, comm => H,
                    self.new_request()? => *mut H
                ),
                Function::Waitall => call_at!(
                    address, std::mem::take(&mut self.open) as c_int => c_int, self.requests.as_mut_ptr() => *mut H,
                    statuses => *mut u64
                ),
            }
        };
        if code == 0 { Ok(()) } else { Err(Failure::Mpi(code)) }
    }

    fn new_request(&mut self) -> Result<*mut H, Failure> {
        self.open += 1;
        self.requests.get_mut(self.open - 1).map(|request| request as *mut H).ok_or(Failure::TooManyRequests)
    }
}
