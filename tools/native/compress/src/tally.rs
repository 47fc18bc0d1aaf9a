//! Error statistics, gathered slab by slab in float64.

use crate::quality::Quality;

/// The point that passes its limit by the most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Violation {
    /// Position among all points added so far.
    pub position: usize,
    pub excess: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    quality: Quality,
    seen: usize,
    pub points: usize,
    pub violations: usize,
    /// Valid points that came back as NaN or infinity. They are violations, and enter no other figure.
    pub lost: usize,
    pub worst: Option<Violation>,
    pub max_abs_error: f64,
    /// Over the points that are not zero.
    pub max_rel_error: Option<f64>,
    // Both sums are in units of `max_abs_error`, so that huge or tiny errors survive being squared.
    scaled_sum: f64,
    scaled_squares: f64,
}

impl Tally {
    pub fn new(quality: Quality) -> Self {
        Self { quality, ..Self::default() }
    }

    /// Adds the next slab. `errors` is returned minus original; `missing` points are passed over.
    pub fn add(&mut self, values: &[f64], errors: &[f64], missing: &[bool]) {
        for (offset, ((&value, &error), &missing)) in values.iter().zip(errors).zip(missing).enumerate() {
            if !missing {
                self.add_point(self.seen + offset, value, error);
            }
        }
        self.seen += values.len();
    }

    fn add_point(&mut self, position: usize, value: f64, error: f64) {
        let size = if error.is_finite() { error.abs() } else { f64::INFINITY };
        let excess = size - self.quality.allowed_error(value);
        if excess > 0.0 {
            self.violations += 1;
            if self.worst.is_none_or(|worst| excess > worst.excess) {
                self.worst = Some(Violation { position, excess });
            }
        }
        if size.is_infinite() {
            self.lost += 1;
            return;
        }
        self.points += 1;
        if value != 0.0 {
            self.max_rel_error = Some(self.max_rel_error.unwrap_or(0.0).max(size / value.abs()));
        }
        if size > self.max_abs_error {
            let shrink = self.max_abs_error / size;
            self.scaled_sum *= shrink;
            self.scaled_squares *= shrink * shrink;
            self.max_abs_error = size;
        }
        if size > 0.0 {
            let scaled = error / self.max_abs_error;
            self.scaled_sum += scaled;
            self.scaled_squares += scaled * scaled;
        }
    }

    /// Mean error, or NaN without points.
    pub fn bias(&self) -> f64 {
        self.scaled_sum / self.points as f64 * self.max_abs_error
    }

    /// Root-mean-square error, or NaN without points.
    pub fn rmse(&self) -> f64 {
        (self.scaled_squares / self.points as f64).sqrt() * self.max_abs_error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn within(absolute: f64) -> Tally {
        Tally::new(Quality { absolute: Some(absolute), ..Quality::default() })
    }

    #[test]
    fn an_error_at_the_limit_passes_and_one_step_more_does_not() {
        let mut tally = within(0.5);
        tally.add(&[1.0, 1.0], &[0.5, 9.0], &[false, true]);
        tally.add(&[1.0], &[-(0.5f64.next_up())], &[false]);
        assert_eq!((tally.points, tally.violations), (2, 1));
        assert_eq!(tally.worst.map(|worst| worst.position), Some(2));
    }

    #[test]
    fn a_nan_is_a_violation() {
        let mut tally = within(1.0);
        tally.add(&[1.0, 2.0], &[f64::NAN, 0.0], &[false; 2]);
        assert_eq!((tally.lost, tally.violations), (1, 1));
    }

    #[test]
    fn extreme_errors_keep_their_root_mean_square() {
        for scale in [1e-300, 1e300] {
            let mut tally = within(1.0);
            tally.add(&[1.0; 2], &[scale, -7.0 * scale], &[false; 2]);
            assert!((tally.rmse() / scale - 5.0).abs() < 1e-12);
            assert!((tally.bias() / scale + 3.0).abs() < 1e-12);
        }
    }
}
