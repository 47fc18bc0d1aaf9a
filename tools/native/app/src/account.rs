//! Where the time went: each rank's states, and the chain of messages that decided the end.

use std::rc::Rc;

const BINS: usize = 96;
const MOST_ROWS: usize = 8;

#[derive(Clone, Copy)]
pub enum State {
    Computing,
    Transfer,
    Waiting,
}

/// The seconds that blocks of ranks spent in each state, in bins that widen as the run goes on.
pub struct Timeline {
    pub bin_seconds: f64,
    pub rows: Vec<[[f64; 3]; BINS]>,
    ranks: usize,
}

impl Timeline {
    pub(crate) fn new(ranks: usize) -> Self {
        Self { bin_seconds: 1e-9, rows: vec![[[0.0; 3]; BINS]; ranks.min(MOST_ROWS)], ranks }
    }

    pub(crate) fn add(&mut self, rank: u32, state: State, mut from: f64, until: f64) {
        while until > self.bin_seconds * BINS as f64 {
            self.widen();
        }
        let row = rank as usize * self.rows.len() / self.ranks;
        let mut bin = (from / self.bin_seconds) as usize;
        while from < until && bin < BINS {
            let end = until.min((bin + 1) as f64 * self.bin_seconds);
            self.rows[row][bin][state as usize] += end - from;
            (from, bin) = (end, bin + 1);
        }
    }

    fn widen(&mut self) {
        self.bin_seconds *= 2.0;
        for row in &mut self.rows {
            let narrow = std::mem::replace(row, [[0.0; 3]; BINS]);
            for (wide, pair) in row.iter_mut().zip(narrow.chunks(2)) {
                *wide = std::array::from_fn(|state| pair[0][state] + pair[1][state]);
            }
        }
    }
}

/// A message or collective that held a rank up. Between two hops of a path, a rank computes.
#[derive(Clone, Copy)]
pub struct Hop {
    pub from: u32,
    pub to: u32,
    pub began: f64,
    pub ended: f64,
    pub call: u16,
    pub is_unseen: bool,
}

/// The hops that led to a moment, last first. Paths that nothing waits for are freed as the run goes on.
#[derive(Clone, Default)]
pub struct Trail(Option<Rc<(Hop, Trail)>>);

impl Trail {
    pub fn then(self, hop: Hop) -> Self {
        Self(Some(Rc::new((hop, self))))
    }

    pub fn hops(&self) -> Vec<Hop> {
        let links = std::iter::successors(self.0.as_deref(), |(_, earlier)| earlier.0.as_deref());
        let mut hops: Vec<Hop> = links.map(|(hop, _)| *hop).collect();
        hops.reverse();
        hops
    }
}

impl Drop for Trail {
    // In a loop, as a long path would overflow the stack.
    #[inline]
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some((_, mut earlier)) = next.and_then(Rc::into_inner) {
            next = earlier.0.take();
        }
    }
}

/// The last rank to come to a message or collective, and when. From then on its time is transfer, and before, waiting.
#[derive(Clone, Default)]
pub struct Cause {
    pub rank: u32,
    pub began: f64,
    pub is_unseen: bool,
    pub trail: Trail,
}

impl Cause {
    pub fn join(&mut self, other: &Cause) {
        self.is_unseen |= other.is_unseen;
        if other.began > self.began {
            (self.rank, self.began, self.trail) = (other.rank, other.began, other.trail.clone());
        }
    }
}
