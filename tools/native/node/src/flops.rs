//! The peak rate in float64: independent chains of multiply-adds that never leave the registers.

use std::hint::black_box;
use std::io;

use crate::team;
use crate::vectors::{Vectors, widest};

const FACTOR: f64 = 1.0 - 1e-9;
const TERM: f64 = 1e-3;

/// Operations a second of all threads together, in each of `samples` runs of `steps` steps.
pub fn rate(cpus: &[usize], steps: usize, samples: usize) -> io::Result<Vec<f64>> {
    // Enough vectors to hide a multiply-add's latency on every pipe, and few enough to stay in registers.
    let (width, kernel): (usize, fn(usize) -> bool) = match Vectors::widest() {
        Vectors::Avx512 => (128, chains::<128, true>),
        Vectors::Avx2 => (48, chains::<48, true>),
        Vectors::Baseline if cfg!(target_arch = "x86_64") => (28, chains::<28, false>),
        Vectors::Baseline => (48, chains::<48, true>),
    };
    let results = team::run(
        cpus,
        || Ok(()),
        |team, ()| {
            let mut is_right = true;
            ((0..samples).map(|_| team.step(|| is_right &= kernel(steps))).collect(), is_right)
        },
    )?;
    let (spans, checks): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    if checks.contains(&false) {
        return Err(io::Error::other("the multiply-adds computed wrong values"));
    }
    let operations = (2 * width * steps * cpus.len()) as f64;
    Ok(team::together(&spans).iter().map(|seconds| operations / seconds).collect())
}

/// Tells whether every chain ends at the closed form, which shows that each of its steps was done.
fn chains<const WIDTH: usize, const FUSED: bool>(steps: usize) -> bool {
    let ends = widest(
        #[inline(always)]
        || {
            let (factor, term) = black_box((FACTOR, TERM));
            let mut values = black_box([0.0f64; WIDTH]);
            for _ in 0..steps {
                for value in &mut values {
                    *value = if FUSED { value.mul_add(factor, term) } else { *value * factor + term };
                }
            }
            black_box(values)
        },
    );
    let expected = TERM * -(steps as f64 * (FACTOR - 1.0).ln_1p()).exp_m1() / (1.0 - FACTOR);
    ends.iter().all(|end| (end - expected).abs() < TERM / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chains_reach_the_closed_form() {
        assert!(chains::<28, false>(5000) && chains::<128, true>(5000));
        assert_eq!(rate(&[team::own_cpu()], 1000, 3).unwrap().len(), 3);
    }
}
