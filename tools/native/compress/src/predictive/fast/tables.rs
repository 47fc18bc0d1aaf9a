//! The fixed frequencies of the fast level. Only the basic IEEE operations make them, so they are the same everywhere.

use std::sync::LazyLock;

use crate::predictive::rans::{self, Slots, TOTAL};

/// For each table: the mean size of its numbers, and its largest token. The last is for tokens without their low bits.
pub const SHAPES: [(f64, u32); 8] =
    [(0.031, 2), (0.076, 6), (0.165, 8), (0.35, 10), (0.7, 16), (1.4, 24), (2.8, 40), (2.8, 40)];
pub const SHIFTED: usize = SHAPES.len() - 1;

/// Student's t with 7 degrees of freedom, at the scale that gives the table's mean.
fn frequencies(table: usize) -> Vec<u32> {
    let (mean, largest) = SHAPES[table];
    let size = |token: u32| if table == SHIFTED { (f64::from(token) + 0.5) / 2.0 } else { token.div_ceil(2).into() };
    let shares = |scale: f64| {
        let density = |token: u32| {
            let base = 1.0 + size(token) * size(token) / scale;
            1.0 / ((base * base) * (base * base))
        };
        let sum: f64 = (0..=largest).map(density).sum();
        (0..=largest).map(|token| density(token) / sum).collect::<Vec<_>>()
    };
    let (mut low, mut high) = (0.0, 256.0);
    for _ in 0..30 {
        let middle = (low + high) / 2.0;
        let found: f64 = shares(middle).iter().zip(0..).map(|(share, token)| share * size(token)).sum();
        (low, high) = if found < mean { (middle, high) } else { (low, middle) };
    }
    let mut found: Vec<u32> =
        shares(high).iter().map(|share| ((share * f64::from(TOTAL) + 0.5) as u32).max(1)).collect();
    found[0] = TOTAL - found[1..].iter().sum::<u32>();
    found
}

pub static SLOTS: LazyLock<Box<Slots>> = LazyLock::new(|| {
    let mut slots = Box::new([TOTAL; 1 << 14]);
    for table in 0..SHAPES.len() {
        let mut start = 0;
        for (slot, frequency) in slots[table << 8..].iter_mut().zip(frequencies(table)) {
            *slot = frequency | start << 16;
            start += frequency;
        }
    }
    slots
});

pub static ENTRIES: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let tokens = (0..SHAPES.len()).flat_map(|table| frequencies(table).into_iter().enumerate());
    tokens
        .flat_map(|(token, frequency)| (0..frequency).map(move |place| rans::entry(token, frequency, place)))
        .collect()
});
