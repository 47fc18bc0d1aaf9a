//! Turns what was asked into the limits that hold for one array's stored values.

use super::asked::Asked;
use super::chain::{BITROUND, Codec};
use super::values::{Dtype, as_working};
use crate::float::{Float, vectorised};
use crate::guard::{Finish, Guard, Patches};
use crate::quality::Quality;

const EVERYTHING: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
const LARGEST_WHOLE: f64 = (1u64 << 52) as f64;

/// How an array's values are stored.
pub struct Stored {
    pub dtype: Dtype,
    /// Values that mark missing points, as do those outside `valid`.
    pub fills: Vec<f64>,
    pub valid: (f64, f64),
    /// Where a scale and offset apply: the one bound that keeps the quality everywhere, and how zero is stored.
    pub scaled: Option<(f64, f64)>,
}

impl Stored {
    /// A fill value of 1e20 means the `f32` that is nearest to it.
    pub fn plain(dtype: Dtype, fills: &[f64]) -> Self {
        let rounded = fills.iter().map(|&fill| as_working!(dtype, T => T::of(fill).wide()));
        Self { dtype, fills: rounded.filter(|fill| fill.is_finite()).collect(), valid: EVERYTHING, scaled: None }
    }

    /// Of the valid values, if there are any.
    pub fn range_of(&self, bytes: &[u8]) -> Option<(f64, f64)> {
        let scout = Guard { fills: self.fills.clone(), valid: self.valid, ..exact_guard() };
        as_working!(self.dtype, T => scout.range(&self.dtype.working::<T>(bytes)))
    }
}

#[derive(Clone, Debug)]
pub struct Promise {
    pub guard: Guard,
    /// No value may change at all.
    pub is_exact: bool,
    /// If above zero, the decoder rounds to its multiples.
    pub step: f64,
}

fn exact_guard() -> Guard {
    let quality = Quality { absolute: Some(0.0), ..Quality::default() };
    Guard { quality, fills: Vec::new(), valid: EVERYTHING, finish: Finish::default() }
}

impl Promise {
    pub fn exact() -> Self {
        Self { guard: exact_guard(), is_exact: true, step: 0.0 }
    }

    /// `range` is called only if the limits depend on it. The terms follow from how the values are stored:
    ///
    /// | stored as       | limits    | zero is stored as | least bound | stays within |
    /// |-----------------|-----------|-------------------|-------------|--------------|
    /// | floats          | as stated | 0                 | any above 0 |              |
    /// | integers        | as stated | 0                 | 1           | its type     |
    /// | scaled floats   | one bound | -offset / scale   | any above 0 |              |
    /// | scaled integers | one bound | the same, rounded | 1           | its type     |
    ///
    /// Below the least bound no value could change, so the promise is exactness. `keep_range` narrows the last column.
    pub fn of<E>(
        asked: &Asked,
        stored: &Stored,
        range: impl FnOnce() -> Result<Option<(f64, f64)>, E>,
    ) -> Result<Self, E> {
        if asked.allows_nothing() || stored.dtype == Dtype::FLOAT16 {
            return Ok(Self::exact());
        }
        let whole = stored.dtype.is_whole();
        let needs_range = asked.range_tol.is_some() || asked.keep_range || whole;
        let (low, high) = if needs_range { range()?.unwrap_or_default() } else { (0.0, 0.0) };
        let marks = [low, high, stored.valid.0, stored.valid.1].into_iter().chain(stored.fills.iter().copied());
        if whole && marks.filter(|mark| mark.is_finite()).any(|mark| mark.abs() > LARGEST_WHOLE) {
            return Ok(Self::exact()); // f64, in which the codecs work, does not hold them
        }
        // A limit that goes by each value's size allows no error at zero. Only rel_tol can be loosened there.
        let none_at_zero =
            asked.digits.is_some() || asked.bits.is_some() || (asked.rel_tol.is_some() && asked.rel_finest.is_none());
        let (quality, kept_zero) = match stored.scaled {
            Some((bound, zero)) => {
                (Quality { absolute: Some(bound), ..Quality::default() }, asked.keep_zeros.then_some(zero))
            }
            None => (asked.limits(low, high), (asked.keep_zeros || none_at_zero).then_some(0.0)),
        };
        if quality.absolute.is_some_and(|bound| bound <= 0.0 || (whole && bound < 1.0)) {
            return Ok(Self::exact());
        }
        let room =
            whole.then(|| stored.dtype.room()).map(|(low, high)| (low.max(-LARGEST_WHOLE), high.min(LARGEST_WHOLE)));
        let finish = Finish { range: if asked.keep_range { Some((low, high)) } else { room }, whole };
        let fills = stored.fills.iter().copied().chain(kept_zero).collect();
        Ok(Self { guard: Guard { quality, fills, valid: stored.valid, finish }, is_exact: false, step: 0.0 })
    }

    /// No value changes. Those that are no multiple of the step are stored by themselves.
    pub fn on_grid(dtype: Dtype, fills: Vec<f64>, step: f64) -> Self {
        let finish = Finish { range: None, whole: dtype.is_whole() };
        Self { guard: Guard { fills, finish, ..exact_guard() }, is_exact: false, step }
    }

    /// Whether a codec can keep the promise. Those that round by themselves cannot follow another's grid.
    pub fn suits(&self, codec: Codec) -> bool {
        let rounds = [Codec::Abstol, Codec::Sigbits, BITROUND].contains(&codec);
        codec.is_exact() || !(self.is_exact || (self.step > 0.0 && rounds))
    }

    /// Finishes `decoded`, and gives the patches that make it keep the promise.
    pub fn patches<T: Float>(&self, original: &[T], decoded: &mut [T]) -> Vec<u8> {
        let mut patches = Patches::default();
        vectorised(
            #[inline(always)]
            || self.guard.verify(original, decoded, 0, &mut patches),
        );
        patches.into_bytes()
    }

    /// Takes back each change of a special value, and each that passes its limit.
    pub fn enforce<T: Float>(&self, original: &[T], changed: &mut [T]) {
        Patches::apply(&self.patches(original, changed), changed).expect("they were just made");
    }
}
