//! `libpostmoore.so`: the C interface, which share/include/postmoore.h describes, and the HDF5 filter.
#![expect(clippy::missing_safety_doc, reason = "the header says what each pointer must be")]

pub mod filter;
mod hdf5;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use postmoore_compress::packed::asked::Asked;
use postmoore_compress::packed::header::{CHUNK_POINTS, Header, MOST_AXES};
use postmoore_compress::packed::values::{Dtype, Values};
use postmoore_compress::packed::{self, Error, Result};

pub const INTERNAL: c_int = 4;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Turns an error or a panic into a code and this thread's message.
fn guarded(work: impl FnOnce() -> Result<()>) -> c_int {
    let (code, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => (0, String::new()),
        Ok(Err(Error::Refused(cause))) => (1, cause),
        Ok(Err(Error::Damaged(cause))) => (2, format!("the data is damaged: {cause}")),
        Ok(Err(Error::Unsupported(cause))) => (3, cause),
        Err(_) => (INTERNAL, "a fault in postmoore itself, which is worth a report".into()),
    };
    // A program's exit handlers may close a file after the thread's variables are gone.
    let _ = MESSAGE.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    code
}

fn refused<T>(cause: &str) -> Result<T> {
    Err(Error::Refused(cause.into()))
}

/// The hundreds say what kind of number, and the rest how many bytes it has.
fn dtype_of(code: c_int) -> Result<Dtype> {
    let kind = ['i', 'u', 'f'].get(((code / 100) as usize).wrapping_sub(1));
    kind.and_then(|&kind| Dtype::new(kind, (code % 100) as usize)).map_or_else(|| refused("the type is not known"), Ok)
}

fn code_of(dtype: Dtype) -> c_int {
    100 * ("iuf".find(dtype.kind).expect("there are three kinds") as c_int + 1) + dtype.bytes as c_int
}

unsafe fn items<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if start.is_null() => refused("a pointer is null"),
        // SAFETY: the caller vouches for the memory.
        _ => Ok(unsafe { slice::from_raw_parts(start, count) }),
    }
}

unsafe fn place<'a, T>(start: *mut T, count: usize) -> Result<&'a mut [T]> {
    match count {
        0 => Ok(&mut []),
        _ if start.is_null() => refused("a pointer is null"),
        // SAFETY: the caller vouches for the memory.
        _ => Ok(unsafe { slice::from_raw_parts_mut(start, count) }),
    }
}

unsafe fn text<'a>(start: *const c_char) -> Result<std::borrow::Cow<'a, str>> {
    // SAFETY: the caller vouches that it ends in a zero.
    unsafe { items(start, 1).map(|_| CStr::from_ptr(start).to_string_lossy()) }
}

/// A copy that `free` releases.
fn for_c(bytes: &[u8]) -> Result<*mut c_void> {
    // SAFETY: the new block has the size that is copied.
    unsafe {
        let block = libc::malloc(bytes.len().max(1));
        if block.is_null() {
            return refused("there is not enough memory");
        }
        Ok(libc::memcpy(block, bytes.as_ptr().cast(), bytes.len()))
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn postmoore_message() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn postmoore_pack(
    values: *const c_void,
    dtype: c_int,
    axes: c_int,
    shape: *const usize,
    options: *const c_char,
    packed: *mut *mut c_void,
    size: *mut usize,
) -> c_int {
    guarded(|| unsafe {
        let (packed, size) = (place(packed, 1)?, place(size, 1)?);
        (packed[0], size[0]) = (std::ptr::null_mut(), 0);
        if !(0..=MOST_AXES as c_int).contains(&axes) {
            return refused("an array may have from 0 to 64 axes");
        }
        let (dtype, shape) = (dtype_of(dtype)?, items(shape, axes as usize)?);
        let bytes = items(values.cast(), Header::new(dtype, shape, CHUNK_POINTS)?.bytes())?;
        let result = packed::pack(Values { bytes, dtype, shape }, &Asked::parse(&text(options)?)?)?;
        (packed[0], size[0]) = (for_c(&result)?, result.len());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn postmoore_free(packed: *mut c_void) {
    unsafe { libc::free(packed) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn postmoore_describe(
    packed: *const c_void,
    size: usize,
    dtype: *mut c_int,
    axes: *mut c_int,
    shape: *mut usize,
) -> c_int {
    guarded(|| unsafe {
        let header = packed::describe(items(packed.cast(), size)?)?;
        place(shape, header.shape.len())?.copy_from_slice(&header.shape);
        (place(dtype, 1)?[0], place(axes, 1)?[0]) = (code_of(header.dtype), header.shape.len() as c_int);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn postmoore_unpack(
    packed: *const c_void,
    size: usize,
    values: *mut c_void,
    dtype: c_int,
    count: usize,
) -> c_int {
    guarded(|| unsafe {
        let dtype = dtype_of(dtype)?;
        let bytes = Header::new(dtype, &[count], CHUNK_POINTS)?.bytes();
        packed::unpack(items(packed.cast(), size)?, dtype, place(values.cast(), bytes)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn postmoore_filter_numbers(
    options: *const c_char,
    numbers: *mut c_uint,
    count: *mut usize,
) -> c_int {
    guarded(|| unsafe {
        let (found, count) = (packed::filter::numbers_of(&text(options)?)?, place(count, 1)?);
        let Some(room) = place(numbers, count[0])?.get_mut(..found.len()) else {
            return refused(&format!("these options need room for {} numbers", found.len()));
        };
        room.copy_from_slice(&found);
        count[0] = found.len();
        Ok(())
    })
}
