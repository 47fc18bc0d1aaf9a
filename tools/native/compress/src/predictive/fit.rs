//! The encoder's choices, each from a sample: which axis to halve next, and the weights of a pass.
//!
//! They are written into the stream, so this file can change without changing the format.

use super::grid::Split;
use super::pass::{Rows, WEIGHT_UNIT, WEIGHTS};
use crate::float::Float;

/// Evenly spread but irregular positions below `size`, by multiples of the golden ratio.
fn sample(size: usize, count: usize) -> impl Iterator<Item = usize> {
    (1..=count.min(size) as u64).map(move |k| ((((k * 0x9e37_79b9) & 0xffff_ffff) * size as u64) >> 32) as usize)
}

/// A cheap log2, good to a tenth.
fn rough_log(value: f64) -> f64 {
    value.to_bits() as f64 / (1u64 << 52) as f64 - 1023.0
}

/// The axis along which interpolation errs least, and about how many bits a value then takes.
pub fn best_axis<T: Float>(grid: &[T], shape: &[usize], step: f64) -> (usize, f64) {
    let mut best = (0, f64::INFINITY);
    for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1) {
        let split = Split::of(shape, axis);
        let (mut bits, mut count) = (0.0, 0.0);
        for index in sample(split.size(), (split.size() / 200).clamp(32, 400)) {
            let layer = (index as u32 / split.inner as u32 % split.length as u32) as usize;
            let (base, layer) = (index - layer * split.inner, (layer | 1).min(split.length / 2 * 2 - 1));
            let last = (split.length - 1) & !1;
            let even = |shift: usize| grid[base + (layer + shift).saturating_sub(3).min(last) * split.inner].wide();
            let guess = (even(2) + even(4)) * 0.5625 - (even(0) + even(6)) * 0.0625;
            bits += rough_log(1.0 + ((grid[base + layer * split.inner].wide() - guess) / step).abs().min(1e30) * 4.0);
            count += 1.0;
        }
        // Halving the last axis shortens the rows, which costs time.
        let cost = bits / count + if split.inner == 1 { 0.03 } else { 0.0 };
        best = if cost < best.1 { (axis, cost) } else { best };
    }
    best
}

/// Least squares, in steps. A sample counts less where the field is rough, as bits go with the logarithm of an error.
pub fn weights<T: Float>(
    original: &[T],
    known: &[T],
    shape: &[usize],
    axis: usize,
    step: f64,
    mean: T,
) -> [i8; WEIGHTS] {
    let (split, rows) = (Split::of(shape, axis), Rows::of(shape, axis));
    let (size, inverse) = (rows.count * rows.length, 1.0 / step);
    // The three terms of the interpolation at one odd point, and what they should add up to.
    let terms = |index: usize| {
        let (line, offset) = (index as u32 / split.inner as u32, index as u32 % split.inner as u32);
        let (block, layer) = ((line / split.odds() as u32) as usize, (line % split.odds() as u32) as usize);
        let base = block * split.evens() * split.inner + offset as usize;
        let even =
            |tap: usize| known[base + (layer + tap).saturating_sub(2).min(split.evens() - 1) * split.inner].wide();
        let inner = even(2) + even(3);
        let value = original[(block * split.length + 2 * layer + 1) * split.inner + offset as usize].wide();
        let found = [(even(1) + even(4) - inner) * 0.25, (even(0) + even(5) - inner) * 0.25, mean.wide() - inner * 0.5];
        (found.map(|term| term * inverse), (value - inner * 0.5) * inverse)
    };
    let count = (size / 250).clamp(40, 600);
    let mut first = Normal::<3>::new();
    for (found, target) in sample(size, count).map(terms) {
        first.add(found, target, 1.0 / (1.0 + found[0] * found[0] + 0.5 * target * target));
    }
    let interpolation = first.solve(0.001);
    let error = |index: usize| {
        let (found, target) = terms(index);
        target - (0..3).map(|k| found[k] * f64::from(interpolation[k]) * WEIGHT_UNIT).sum::<f64>()
    };
    let (mut second, plane) = (Normal::<4>::new(), rows.length * rows.in_plane);
    for index in sample(size, if rows.count > 1 { count * 2 / 3 } else { 0 }) {
        let (column, has_above, has_behind) = (index % rows.length, index % plane >= rows.length, index >= plane);
        let at = |exists: bool, back: usize| if exists { error(index - back) } else { 0.0 };
        let beside =
            at(has_above && column > 0, rows.length + 1) + at(has_above && column + 1 < rows.length, rows.length - 1);
        let found = [
            at(has_above, rows.length),
            beside,
            at(has_behind, plane),
            at(has_above && has_behind, plane + rows.length),
        ];
        let target = error(index);
        second.add(found, target, 1.0 / (1.0 + 0.5 * (found[0] * found[0] + found[2] * found[2] + target * target)));
    }
    // The decoder sees these errors with the noise of quantisation, whose variance is a twelfth of a step squared.
    let lorenzo = second.solve(1.0 / 12.0);
    std::array::from_fn(|k| if k < 3 { interpolation[k] } else { lorenzo[k - 3] })
}

struct Normal<const N: usize> {
    products: [[f64; N]; N],
    targets: [f64; N],
    weight: f64,
}

impl<const N: usize> Normal<N> {
    fn new() -> Self {
        Self { products: [[0.0; N]; N], targets: [0.0; N], weight: 0.0 }
    }

    fn add(&mut self, terms: [f64; N], target: f64, weight: f64) {
        for (row, term) in terms.iter().enumerate() {
            self.products[row].iter_mut().zip(terms).for_each(|(sum, other)| *sum += weight * term * other);
            self.targets[row] += weight * term * target;
        }
        self.weight += weight;
    }

    /// By elimination. Each weight is rounded before the next is found, so that the later ones make up for it.
    fn solve(mut self, noise: f64) -> [i8; N] {
        for k in 0..N {
            self.products[k][k] = self.products[k][k] * 1.001 + noise * self.weight;
        }
        for k in 0..N {
            let pivot = self.products[k];
            for row in k + 1..N {
                let factor = self.products[row][k] / pivot[k];
                self.products[row].iter_mut().zip(pivot).for_each(|(value, above)| *value -= factor * above);
                self.targets[row] -= factor * self.targets[k];
            }
        }
        let mut solution = [0i8; N];
        for k in (0..N).rev() {
            let rest: f64 = (k + 1..N).map(|j| self.products[k][j] * f64::from(solution[j]) * WEIGHT_UNIT).sum();
            // NaN becomes zero.
            solution[k] = ((self.targets[k] - rest) / self.products[k][k] / WEIGHT_UNIT).round() as i8;
        }
        solution
    }
}
