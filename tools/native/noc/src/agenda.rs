//! The events to come, in order of time: a wheel of short slots, which costs far less than a heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Time;

const SLOT_BITS: u32 = 8;
const SLOTS: usize = 8192;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node<E> {
    time: Time,
    next: u32,
    event: E,
}

pub struct Agenda<E> {
    nodes: Vec<Node<E>>,
    unused: u32,
    /// Each slot is a list in order of time.
    slots: Box<[u32; SLOTS]>,
    filled: [u64; SLOTS / 64],
    on_wheel: usize,
    /// The slot of the present, counted from time 0.
    present: u64,
    /// Nodes more than one turn of the wheel ahead.
    distant: BinaryHeap<Reverse<(Time, u32)>>,
}

impl<E: Copy> Agenda<E> {
    pub fn new() -> Self {
        Self {
            nodes: Vec::new(),
            unused: NONE,
            slots: Box::new([NONE; SLOTS]),
            filled: [0; SLOTS / 64],
            on_wheel: 0,
            present: 0,
            distant: BinaryHeap::new(),
        }
    }

    /// `time` must not lie before that of the last event taken.
    #[inline(always)]
    pub fn add(&mut self, time: Time, event: E) {
        debug_assert!(time >> SLOT_BITS >= self.present);
        let node = Node { time, next: NONE, event };
        let mut index = self.unused;
        if index == NONE {
            index = self.nodes.len() as u32;
            self.nodes.push(node);
        } else {
            self.unused = std::mem::replace(&mut self.nodes[index as usize], node).next;
        }
        if self.is_near(time) { self.place(time, index) } else { self.distant.push(Reverse((time, index))) }
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<(Time, E)> {
        if self.slots[self.present as usize % SLOTS] == NONE {
            self.turn()?;
        }
        let slot = self.present as usize % SLOTS;
        let index = self.slots[slot];
        let node = &mut self.nodes[index as usize];
        self.slots[slot] = std::mem::replace(&mut node.next, self.unused);
        self.filled[slot / 64] &= !(u64::from(self.slots[slot] == NONE) << (slot % 64));
        self.unused = index;
        self.on_wheel -= 1;
        Some((node.time, node.event))
    }

    fn is_near(&self, time: Time) -> bool {
        (time >> SLOT_BITS) - self.present < SLOTS as u64
    }

    /// In front of the events of the same time, so that a large mesh's many simultaneous events need no search.
    #[inline(always)]
    fn place(&mut self, time: Time, index: u32) {
        let slot = (time >> SLOT_BITS) as usize % SLOTS;
        let (mut before, mut after) = (NONE, self.slots[slot]);
        while after != NONE && self.nodes[after as usize].time < time {
            (before, after) = (after, self.nodes[after as usize].next);
        }
        self.nodes[index as usize].next = after;
        *(if before == NONE { &mut self.slots[slot] } else { &mut self.nodes[before as usize].next }) = index;
        self.filled[slot / 64] |= 1 << (slot % 64);
        self.on_wheel += 1;
    }

    /// Moves the present to the next slot with an event.
    #[inline(always)]
    fn turn(&mut self) -> Option<()> {
        if self.on_wheel == 0 {
            self.present = self.distant.peek()?.0.0 >> SLOT_BITS;
        } else {
            loop {
                let slot = self.present as usize % SLOTS;
                let ahead = self.filled[slot / 64] >> (slot % 64);
                if ahead != 0 {
                    self.present += u64::from(ahead.trailing_zeros());
                    break;
                }
                self.present += 64 - slot as u64 % 64;
            }
        }
        while let Some(&Reverse((time, index))) = self.distant.peek().filter(|first| self.is_near(first.0.0)) {
            self.distant.pop();
            self.place(time, index);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn gives_the_same_times_as_a_heap(steps in prop::collection::vec((0..24u32, any::<u64>(), 0..3usize), 0..300)) {
            let (mut agenda, mut heap, mut now) = (Agenda::new(), BinaryHeap::new(), 0);
            for (bits, random, takes) in steps {
                let time = now + random % (1 << bits);
                agenda.add(time, time);
                heap.push(Reverse(time));
                for _ in 0..takes {
                    let expected = heap.pop().map(|Reverse(time)| (time, time));
                    prop_assert_eq!(agenda.take(), expected);
                    now = expected.map_or(now, |(time, _)| time);
                }
            }
        }
    }
}
