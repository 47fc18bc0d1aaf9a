//! Sends and receives that wait for each other. A trace holds the source and tag that each wildcard took.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::Slab;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Envelope {
    pub from: u32,
    pub to: u32,
    pub communicator: u32,
    /// A collective's op and number lie above the tags of the program.
    pub tag: u64,
}

struct Line {
    of_sends: bool,
    first: u32,
    last: u32,
}

/// Messages with one envelope never overtake each other.
pub struct Mailboxes<T> {
    lines: FxHashMap<Envelope, Line>,
    waiting: Slab<(T, u32)>,
}

impl<T> Mailboxes<T> {
    pub fn new() -> Self {
        Self { lines: FxHashMap::default(), waiting: Slab::new() }
    }

    /// The send and the receive, if this completes a pair.
    pub fn post(&mut self, envelope: Envelope, is_send: bool, posted: T) -> Option<(T, T)> {
        match self.lines.entry(envelope) {
            Entry::Vacant(place) => {
                let first = self.waiting.insert((posted, 0));
                place.insert(Line { of_sends: is_send, first, last: first });
                None
            }
            Entry::Occupied(mut line) if line.get().of_sends == is_send => {
                let last = self.waiting.insert((posted, 0));
                self.waiting.at(std::mem::replace(&mut line.get_mut().last, last)).1 = last;
                None
            }
            Entry::Occupied(mut line) => {
                let (other, next) = self.waiting.remove(line.get().first);
                if line.get().first == line.get().last {
                    line.remove();
                } else {
                    line.get_mut().first = next;
                }
                Some(if is_send { (posted, other) } else { (other, posted) })
            }
        }
    }

    pub fn first_send(&mut self, envelope: Envelope) -> Option<&T> {
        let line = self.lines.get(&envelope).filter(|line| line.of_sends)?;
        Some(&self.waiting.at(line.first).0)
    }

    pub fn has_sends(&self) -> bool {
        self.lines.values().any(|line| line.of_sends)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_pair_in_order_and_only_with_their_envelope() {
        let (mut boxes, envelope) = (Mailboxes::new(), Envelope { from: 0, to: 1, communicator: 0, tag: 7 });
        assert_eq!([1, 2, 3].map(|send| boxes.post(envelope, true, send)), [None; 3]);
        assert_eq!(boxes.post(Envelope { tag: 8, ..envelope }, false, 9), None);
        assert_eq!(boxes.first_send(envelope), Some(&1));
        let pairs = [4, 5, 6, 7].map(|receive| boxes.post(envelope, false, receive));
        assert_eq!(pairs, [Some((1, 4)), Some((2, 5)), Some((3, 6)), None]);
        assert!(!boxes.has_sends());
    }
}
