//! Replays the trace of an MPI program on a fabric, as a discrete-event simulation. docs/app.md has the model.

mod account;
mod matching;
mod network;
mod replay;
mod schedule;
mod trace;

pub use account::{Hop, Timeline};
pub use network::{Machine, Speeds, Tier};
pub use replay::{Offload, Offloads, Outcome, Stuck, replay};
pub use trace::Trace;

/// Values that come and go, each under a small number.
struct Slab<T> {
    values: Vec<Option<T>>,
    free: Vec<u32>,
}

impl<T> Slab<T> {
    fn new() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }

    fn insert(&mut self, value: T) -> u32 {
        let Some(number) = self.free.pop() else {
            self.values.push(Some(value));
            return self.values.len() as u32 - 1;
        };
        self.values[number as usize] = Some(value);
        number
    }

    fn remove(&mut self, number: u32) -> T {
        self.free.push(number);
        self.values[number as usize].take().expect("it is removed once")
    }

    fn at(&mut self, number: u32) -> &mut T {
        self.values[number as usize].as_mut().expect("it is not yet removed")
    }
}
