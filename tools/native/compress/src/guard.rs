//! The guarantee: checks what a decoder will give, and lists the points that must be stored exactly instead.

use crate::bytes::{Corrupt, Decoded, Reader, put_float, put_section, put_varint, require};
use crate::float::{Float, clamp, vectorised};
use crate::quality::Quality;

/// What is done to every decoded value before the patches are applied.
#[derive(Clone, Copy, Debug, Default)]
pub struct Finish {
    pub range: Option<(f64, f64)>,
    pub whole: bool,
}

impl Finish {
    #[inline(always)]
    pub fn apply<T: Float>(&self, values: &mut [T]) {
        if let Some((low, high)) = self.range {
            let (low, high) = (T::of(low), T::of(high));
            values.iter_mut().for_each(|value| *value = clamp(*value, low, high));
        }
        if self.whole {
            values.iter_mut().for_each(|value| *value = T::of(value.wide().round_ties_even()));
        }
    }
}

#[derive(Clone, Debug)]
pub struct Guard {
    pub quality: Quality,
    /// Values that mark missing points. Zero is one of them where zeros are kept.
    pub fills: Vec<f64>,
    /// Values outside this mark missing points too, as do NaN and infinities.
    pub valid: (f64, f64),
    pub finish: Finish,
}

impl Guard {
    #[inline(always)]
    fn valid_as<T: Float>(&self) -> (T, T) {
        (T::of(self.valid.0.max(-T::MAX.wide())), T::of(self.valid.1.min(T::MAX.wide())))
    }

    #[inline(always)]
    pub fn is_special<T: Float>(&self, value: T) -> bool {
        let (low, high) = self.valid_as::<T>();
        !(value >= low && value <= high) || self.fills.contains(&value.wide())
    }

    #[inline(always)]
    pub fn has_special<T: Float>(&self, values: &[T]) -> bool {
        let (low, high) = self.valid_as::<T>();
        !values.iter().fold(true, |all, &value| all & (value >= low) & (value <= high)) || self.has_fill(values)
    }

    #[inline(always)]
    pub fn has_fill<T: Float>(&self, values: &[T]) -> bool {
        let mut found = 0;
        for &fill in &self.fills {
            let fill = T::of(fill);
            found |= values.iter().fold(0, |any, &value| any | u32::from(value == fill).wrapping_neg());
        }
        found != 0
    }

    /// The one absolute error that all of `values`, none of them special, may have.
    pub fn tolerance<T: Float>(&self, values: &[T]) -> f64 {
        let tolerance =
            if self.quality.is_pointwise() { self.quality.tightest(values).0 } else { self.quality.allowed_error(1.0) };
        match tolerance {
            f64::INFINITY => 0.0,
            // Rounding to a whole number takes back anything under a half.
            _ if self.finish.whole => tolerance.floor() + 0.499,
            _ => tolerance,
        }
    }

    /// The smallest and largest value that is not special.
    pub fn range<T: Float>(&self, values: &[T]) -> Option<(f64, f64)> {
        let (mut low, mut high, mut kept) = (f64::INFINITY, f64::NEG_INFINITY, Vec::new());
        vectorised(
            #[inline(always)]
            || {
                for mut piece in values.chunks(4096) {
                    if self.has_special(piece) {
                        kept.clear();
                        kept.extend(piece.iter().filter(|&&value| !self.is_special(value)));
                        piece = &kept;
                    }
                    let ends = T::extremes(piece); // NaN for no values, which `min` and `max` pass over
                    (low, high) = (low.min(ends.0.wide()), high.max(ends.1.wide()));
                }
            },
        );
        (low <= high).then_some((low, high))
    }

    /// Finishes `decoded`, and patches each point that is special, became so, or passes its limit in float64.
    #[inline(always)]
    pub fn verify<T: Float>(&self, original: &[T], decoded: &mut [T], start: usize, patches: &mut Patches) {
        const PIECE: usize = 512;
        self.finish.apply(decoded);
        for (index, (before, after)) in original.chunks(PIECE).zip(decoded.chunks(PIECE)).enumerate() {
            let is_bounded = self.valid != (f64::NEG_INFINITY, f64::INFINITY);
            // NaN and infinities never pass the first test.
            if self.quality.surely_holds(before, after)
                && !(self.has_fill(before) || self.has_fill(after))
                && !(is_bounded && (self.has_special(before) || self.has_special(after)))
            {
                continue;
            }
            for (offset, (&value, &returned)) in before.iter().zip(after).enumerate() {
                let is_kept = if self.is_special(value) || self.is_special(returned) {
                    value.bits() == returned.bits() && value.size() <= T::MAX
                } else {
                    (returned.wide() - value.wide()).abs() <= self.quality.allowed_error(value.wide())
                };
                if !is_kept {
                    patches.push(start + index * PIECE + offset, value);
                }
            }
        }
    }
}

/// Runs of points with one exact value each, as three streams that compress well.
#[derive(Default)]
pub struct Patches {
    gaps: Vec<u8>,
    lengths: Vec<u8>,
    values: Vec<u8>,
    run: usize,
    end: usize,
    bits: u64,
}

impl Patches {
    pub fn push<T: Float>(&mut self, position: usize, value: T) {
        if self.run == 0 || position != self.end || value.bits() != self.bits {
            self.close_run();
            put_varint(&mut self.gaps, (position - self.end) as u64);
            put_float(&mut self.values, value);
            self.bits = value.bits();
        }
        self.run += 1;
        self.end = position + 1;
    }

    fn close_run(&mut self) {
        if self.run > 0 {
            put_varint(&mut self.lengths, self.run as u64);
        }
        self.run = 0;
    }

    /// Empty where there are none.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.close_run();
        let mut out = Vec::new();
        if !self.gaps.is_empty() {
            put_section(&mut out, &self.gaps);
            put_section(&mut out, &self.lengths);
            out.extend_from_slice(&self.values);
        }
        out
    }

    pub fn apply<T: Float>(bytes: &[u8], decoded: &mut [T]) -> Decoded<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let mut values = Reader(bytes);
        let (mut gaps, mut lengths) = (Reader(values.section()?), Reader(values.section()?));
        let mut rest = decoded;
        while !gaps.0.is_empty() {
            rest.split_off_mut(..gaps.varint()? as usize).ok_or(Corrupt)?;
            rest.split_off_mut(..lengths.varint()? as usize).ok_or(Corrupt)?.fill(values.float()?);
        }
        require(lengths.0.is_empty() && values.0.is_empty())
    }
}
