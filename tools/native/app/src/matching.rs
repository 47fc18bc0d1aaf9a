//! Sends and receives that wait for each other. A trace holds the source and tag that each wildcard took.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

// A rank seldom has more unmatched messages, and a short list is searched faster than a table of all ranks'.
const NEAR: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Envelope {
    pub from: u32,
    pub to: u32,
    pub communicator: u32,
    /// A collective's op and number lie above the tags of the program.
    pub tag: u64,
}

/// The oldest unmatched messages to one rank. Each says whether it is a send.
struct Mailbox<T> {
    envelopes: Vec<(Envelope, bool)>,
    posted: Vec<T>,
    /// How many later ones lie in the table.
    overflow: usize,
}

/// Messages with one envelope never overtake each other.
pub struct Mailboxes<T> {
    near: Vec<Mailbox<T>>,
    far: FxHashMap<Envelope, (bool, VecDeque<T>)>,
}

impl<T> Mailboxes<T> {
    pub fn new(ranks: usize) -> Self {
        let near = (0..ranks).map(|_| Mailbox { envelopes: Vec::new(), posted: Vec::new(), overflow: 0 }).collect();
        Self { near, far: FxHashMap::default() }
    }

    /// The send and the receive, if this completes a pair.
    pub fn post(&mut self, envelope: Envelope, is_send: bool, posted: T) -> Option<(T, T)> {
        let pair = |posted, other| Some(if is_send { (posted, other) } else { (other, posted) });
        let mailbox = &mut self.near[envelope.to as usize];
        if let Some(place) = mailbox.envelopes.iter().position(|&each| each == (envelope, !is_send)) {
            mailbox.envelopes.remove(place);
            return pair(posted, mailbox.posted.remove(place));
        }
        if mailbox.overflow == 0 && mailbox.posted.len() < NEAR {
            mailbox.envelopes.push((envelope, is_send));
            mailbox.posted.push(posted);
            return None;
        }
        match self.far.entry(envelope) {
            Entry::Occupied(mut line) if line.get().0 != is_send => {
                mailbox.overflow -= 1;
                let other = line.get_mut().1.pop_front().expect("no line is empty");
                if line.get().1.is_empty() {
                    line.remove();
                }
                pair(posted, other)
            }
            line => {
                mailbox.overflow += 1;
                line.or_insert_with(|| (is_send, VecDeque::with_capacity(1))).1.push_back(posted);
                None
            }
        }
    }

    pub fn first_send(&self, envelope: Envelope) -> Option<&T> {
        let mailbox = &self.near[envelope.to as usize];
        match mailbox.envelopes.iter().position(|&each| each == (envelope, true)) {
            Some(place) => Some(&mailbox.posted[place]),
            None => self.far.get(&envelope).filter(|(of_sends, _)| *of_sends)?.1.front(),
        }
    }

    pub fn has_sends(&self) -> bool {
        let near = self.near.iter().flat_map(|mailbox| &mailbox.envelopes).any(|(_, is_send)| *is_send);
        near || self.far.values().any(|(of_sends, _)| *of_sends)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_pair_in_order_and_only_with_their_envelope() {
        let (mut boxes, envelope) = (Mailboxes::new(2), Envelope { from: 0, to: 1, communicator: 0, tag: 7 });
        assert!((0..3 * NEAR).all(|send| boxes.post(envelope, true, send).is_none()));
        assert_eq!(boxes.post(Envelope { tag: 8, ..envelope }, false, 0), None);
        for send in 0..6 * NEAR {
            assert_eq!(boxes.first_send(envelope), Some(&send));
            assert_eq!(boxes.post(envelope, false, 0), Some((send, 0)));
            assert!(send >= 3 * NEAR || boxes.post(envelope, true, send + 3 * NEAR).is_none());
        }
        assert!(!boxes.has_sends());
        assert_eq!(boxes.post(Envelope { tag: 8, ..envelope }, true, 5), Some((5, 0)));
    }
}
