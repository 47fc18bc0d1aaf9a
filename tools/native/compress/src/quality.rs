//! How far each value may move.

use crate::float::{Float, clamp};

const EXPONENT: u64 = 0x7ff << 52;

/// Error limits. All that are set hold at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quality {
    /// Largest absolute error. Zero is lossless.
    pub absolute: Option<f64>,
    /// Largest error as a share of the value.
    pub relative: Option<f64>,
    /// An absolute error that `relative` always allows, so that values near zero cost little.
    pub relative_finest: Option<f64>,
    /// Decimal digits kept: the error is at most half a unit of the last one.
    pub digits: Option<i32>,
    /// Bits kept after the leading one: the error is at most half a unit of the last one.
    pub bits: Option<i32>,
}

impl Quality {
    /// The largest error allowed at a finite `value`.
    pub fn allowed_error(&self, value: f64) -> f64 {
        let size = value.abs();
        let mut allowed = self.absolute.unwrap_or(f64::INFINITY);
        if let Some(share) = self.relative {
            allowed = allowed.min((share * size).max(self.relative_finest.unwrap_or(0.0)));
        }
        if let Some(digits) = self.digits {
            allowed = allowed.min(0.5 * power_of_ten_below(size) / 10f64.powi(digits - 1));
        }
        if let Some(bits) = self.bits {
            allowed = allowed.min(power_of_two_below(size) * 0.5f64.powi(bits + 1));
        }
        allowed
    }

    /// Whether the limit depends on the value.
    pub fn is_pointwise(&self) -> bool {
        self.relative.is_some() || self.digits.is_some() || self.bits.is_some()
    }

    /// A share of the value that the digits always allow.
    fn digits_share(&self) -> Option<f64> {
        self.digits.map(|digits| 0.499_999 / 10f64.powi(digits))
    }

    /// How many bits after the leading one keep all limits, for values up to `largest`.
    pub fn mantissa_bits(&self, largest: f64) -> u32 {
        let shares =
            [self.absolute.map(|limit| limit / power_of_two_below(largest)), self.relative, self.digits_share()];
        let share = shares.into_iter().flatten().fold(1.0, f64::min);
        let needed = (0..64).find(|&kept| 0.5f64.powi(kept + 1) <= share).unwrap_or(64);
        needed.max(self.bits.unwrap_or(0)) as u32
    }

    /// A quick test that vectorises. It may say no where `allowed_error` would say yes, never the reverse.
    #[inline(always)]
    pub fn surely_holds<T: Float>(&self, original: &[T], returned: &[T]) -> bool {
        // Twice as many fit a vector in `f32`, and only values at the very limit need the second look.
        (T::BYTES == 4 && self.holds_in::<T, f32>(original, returned, 1.0 - 1e-6))
            || self.holds_in::<T, f64>(original, returned, 1.0)
    }

    /// `margin` makes up for the rounding of `W`.
    #[inline(always)]
    fn holds_in<T: Float, W: Float>(&self, original: &[T], returned: &[T], margin: f64) -> bool {
        let (mut holds, lowered) = (true, |limit: f64| W::of(limit * margin));
        // Among the subnormal numbers a product rounds by more than the margin.
        let slack = W::of(if margin < 1.0 { f32::MIN_POSITIVE.into() } else { 0.0 });
        let least = |limit: W| clamp(limit - slack, W::default(), W::MAX);
        if self.absolute.is_some() || !self.is_pointwise() {
            let limit = least(lowered(self.absolute.unwrap_or(0.0)));
            holds &= all_within(original, returned, |_| limit);
        }
        for (share, finest) in [(self.relative, self.relative_finest.unwrap_or(0.0)), (self.digits_share(), 0.0)] {
            if let Some(share) = share {
                let (share, finest) = (least(lowered(share)), lowered(finest));
                holds &= all_within(original, returned, |value: W| least(clamp(share * value.size(), finest, W::MAX)));
            }
        }
        if let Some(bits) = self.bits {
            let (share, exponent) = (lowered(0.5f64.powi(bits + 1)), W::of(f64::INFINITY).bits());
            holds &= all_within(original, returned, |value: W| least(share * W::of_bits(value.bits() & exponent)));
        }
        holds
    }

    /// What a codec with a single setting must be told so that every value keeps its limit:
    /// the smallest positive allowed error, and the smallest one in units of the value's leading bit.
    pub fn tightest<T: Float>(&self, values: &[T]) -> (f64, f64) {
        let (mut absolute, mut per_leading_bit) = (f64::INFINITY, f64::INFINITY);
        for value in values.iter().map(|value| value.wide()) {
            let allowed = self.allowed_error(value);
            if allowed > 0.0 {
                absolute = absolute.min(allowed);
            }
            if value != 0.0 {
                per_leading_bit = per_leading_bit.min(allowed / power_of_two_below(value.abs()));
            }
        }
        (absolute, per_leading_bit)
    }
}

/// NaN and infinities are never within, as no limit is infinite.
#[inline(always)]
fn all_within<T: Float, W: Float>(original: &[T], returned: &[T], limit: impl Fn(W) -> W) -> bool {
    let mut misses = 0u32;
    for (value, other) in original.iter().zip(returned) {
        let (value, other) = (W::of(value.wide()), W::of(other.wide()));
        misses |= u32::from((other - value).size() <= limit(value)).wrapping_sub(1);
    }
    misses == 0
}

/// The largest power of two that is at most `size`, or zero for zero.
pub fn power_of_two_below(size: f64) -> f64 {
    match size.to_bits() {
        0 => 0.0,
        subnormal if subnormal & EXPONENT == 0 => f64::from_bits(1 << subnormal.ilog2()),
        normal => f64::from_bits(normal & EXPONENT),
    }
}

/// The largest power of ten that is at most `size`, or zero for zero.
fn power_of_ten_below(size: f64) -> f64 {
    if size == 0.0 {
        return 0.0;
    }
    let exponent = size.log10().floor();
    let power = 10f64.powf(exponent);
    // The logarithm rounds up to a whole number just below a power of ten.
    if power > size { 10f64.powf(exponent - 1.0) } else { power }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn digits_allow_half_a_unit_of_the_last_one() {
        let quality = Quality { digits: Some(3), ..Quality::default() };
        assert_eq!(quality.allowed_error(-273.15), 0.5);
        assert_eq!(quality.allowed_error(1000.0), 5.0);
        assert_eq!(quality.allowed_error(1000f64.next_down()), 0.5);
        assert_eq!(quality.allowed_error(0.0), 0.0);
    }

    #[test]
    fn the_strictest_limit_wins() {
        let quality =
            Quality { absolute: Some(2.0), relative: Some(0.25), relative_finest: Some(0.5), ..Quality::default() };
        assert_eq!([0.0, 4.0, 100.0].map(|value| quality.allowed_error(value)), [0.5, 1.0, 2.0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_power_of_two_brackets_the_value(bits in 1u64..f64::MAX.to_bits(), shift in 0..60u32) {
            let size = f64::from_bits((bits >> shift).max(1));
            let power = power_of_two_below(size);
            prop_assert!(power <= size && size < 2.0 * power);
        }
    }
}
