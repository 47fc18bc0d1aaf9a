//! The four kernels of McCalpin's STREAM: copy, scale, add and triad.

use std::hint::black_box;
use std::io;

use crate::pages::Pages;
use crate::team;
use crate::vectors::widest;

pub const KERNELS: usize = 4;

// With this factor a round leaves `a` almost as it was, so any number of rounds neither overflows nor underflows.
const FACTOR: f64 = 0.4142;

// Arrays that start at the same offset within a page would fight for the same cache sets.
const GAP: usize = 1096;

/// The seconds that each kernel took, round after round. Each thread has three arrays of `length` values.
pub fn time(cpus: &[usize], length: usize, rounds: usize) -> io::Result<Vec<f64>> {
    let stride = length.next_multiple_of(512) + GAP;
    let results = team::run(
        cpus,
        || Pages::new(3 * stride * size_of::<f64>()),
        |team, mut pages| {
            let mut arrays = pages.floats().chunks_exact_mut(stride).map(|array| &mut array[..length]);
            let [a, b, c] = [1.0, 2.0, 0.5].map(|value| {
                let array = arrays.next().expect("the pages hold three");
                array.fill(value);
                array
            });
            let mut spans = Vec::with_capacity(KERNELS * rounds);
            for _ in 0..rounds {
                spans.push(team.step(|| black_box(&mut *c).copy_from_slice(a)));
                spans.push(team.step(|| apply(b, c, c, |x, _| FACTOR * x)));
                spans.push(team.step(|| apply(c, a, b, |x, y| x + y)));
                spans.push(team.step(|| apply(a, b, c, |x, y| x + FACTOR * y)));
            }
            let expected = (FACTOR * (2.0 + FACTOR)).powi(rounds as i32);
            (spans, a.iter().all(|value| (value / expected - 1.0).abs() < 1e-9))
        },
    )?;
    let (spans, checks): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    if checks.contains(&false) {
        return Err(io::Error::other("STREAM computed wrong values"));
    }
    Ok(team::together(&spans))
}

#[inline(always)]
fn apply(out: &mut [f64], first: &[f64], second: &[f64], kernel: impl Fn(f64, f64) -> f64) {
    widest(
        #[inline(always)]
        || {
            for ((out, &x), &y) in out.iter_mut().zip(first).zip(second) {
                *out = kernel(x, y);
            }
        },
    );
    black_box(out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_is_timed_and_the_closed_form_holds_at_an_odd_length() {
        let seconds = time(&[team::own_cpu()], 1003, 50).unwrap();
        assert_eq!(seconds.len(), 50 * KERNELS);
        assert!(seconds.iter().all(|&time| time > 0.0));
    }
}
