//! Prepares a chunk that may be decoded, changed in part and packed again, as Zarr and HDF5 do.
//!
//! An ordinary codec would add a new error each time. Here each value moves to a grid that does not depend on its
//! neighbours, and is then stored exactly. A value on the grid does not move again.

use super::asked::Asked;
use super::promise::{Promise, Stored};
use super::values::{Dtype, Values, as_working};
use super::{Error, Result};
use crate::float::{Float, vectorised};
use crate::quality::power_of_two_below;

/// The multiples of a step with so few bits are floats themselves, and need no rounding.
const STEP_BITS: i32 = 5;

/// Rounds to the multiples of `step`, in `f64`. Every zero becomes positive.
pub fn snap<T: Float>(values: &mut [T], step: f64) {
    vectorised(
        #[inline(always)]
        || values.iter_mut().for_each(|value| *value = T::of((value.wide() / step).round_ties_even() * step + 0.0)),
    );
}

/// The step is the largest power of two whose half is allowed. For `bits` this is BitRound, with ties to even.
fn to_coarsest_grid(value: f64, promise: &Promise) -> f64 {
    let step = 2.0 * power_of_two_below(promise.guard.quality.allowed_error(value));
    let rounded = (value / step).round_ties_even() * step + 0.0;
    if rounded.is_finite() { rounded } else { value }
}

/// The stored values as `changed`, or else on their coarsest grids. Those that would break the promise stay.
pub fn rounded(bytes: &[u8], dtype: Dtype, changed: Option<&[f64]>, promise: &Promise) -> Vec<u8> {
    let mut out = bytes.to_vec();
    as_working!(dtype, T => if !promise.is_exact {
        let original = dtype.working::<T>(bytes);
        let mut changed: Vec<T> = match changed {
            Some(changed) => changed.iter().map(|&value| T::of(value)).collect(),
            None => original.iter().map(|value| T::of(to_coarsest_grid(value.wide(), promise))).collect(),
        };
        promise.enforce(&original, &mut changed);
        dtype.store(&changed, &mut out);
    });
    out
}

/// The moved values, and the promise to store them exactly.
pub fn moved(values: Values, asked: &Asked) -> Result<(Vec<u8>, Promise)> {
    let mut bytes = values.bytes.to_vec();
    if asked.allows_nothing() || values.dtype == Dtype::FLOAT16 || (asked.range_tol.is_some() && asked.is_pointwise()) {
        return Ok((bytes, Promise::exact()));
    }
    let promise = as_working!(values.dtype, T => move_in::<T>(&mut bytes, values, asked)?);
    Ok((bytes, promise))
}

fn move_in<T: Float>(bytes: &mut [u8], values: Values, asked: &Asked) -> Result<Promise> {
    let (dtype, original) = (values.dtype, values.dtype.working::<T>(values.bytes));
    let stored = Stored::plain(dtype, &asked.fill);
    // Zero is on every grid, and is the usual mark for what is not written. Without it the range only grows.
    let range_without = |more: &[f64]| Stored::plain(dtype, &[&stored.fills, more].concat()).range_of(values.bytes);
    let Some((low, high)) = range_without(&[0.0]) else { return Ok(Promise::exact()) };
    let bound = asked.limits(low, high).absolute;
    let step = bound.filter(|_| !asked.is_pointwise()).map_or(0.0, |bound| step_of(bound, asked, dtype.is_whole()));
    let bounded = Asked { abs_tol: bound, range_tol: None, keep_range: false, ..asked.clone() };
    let promise = Promise::of(&bounded, &stored, || Ok::<_, Error>(stored.range_of(values.bytes)))?;
    if promise.is_exact || !(step > 0.0 || asked.is_pointwise()) {
        return Ok(Promise::exact());
    }
    let move_all = |before: &[T]| {
        let mut after = before.to_vec();
        if step > 0.0 {
            snap(&mut after, step);
        } else {
            after.iter_mut().for_each(|value| *value = T::of(to_coarsest_grid(value.wide(), &promise)));
        }
        promise.enforce(before, &mut after);
        after
    };
    // A missing point's mark may not have been declared: nccopy and xarray tell only their attributes. A mark lies
    // outside the data, so each end of the range stays as it is, unless another value moves to the same place.
    let inner = range_without(&[0.0, low, high]);
    let is_alone = |end: f64, next: f64| {
        let both = move_all(&[T::of(end), T::of(next)]);
        end == next || both[0] != both[1]
    };
    let (next_low, next_high) = inner.unwrap_or((high, low));
    let ends = [(low, next_low), (high, next_high)].map(|(end, next)| if is_alone(end, next) { end } else { f64::NAN });
    let mut once = move_all(&original);
    // Where the grid gets coarser, as at a power of ten, a value might move on the next time. It stays as it is.
    let twice = move_all(&once);
    let (ends, room) = (ends.map(T::of), if asked.keep_range { (low, high) } else { (f64::MIN, f64::MAX) });
    for ((value, &again), &before) in once.iter_mut().zip(&twice).zip(original.iter()) {
        let may_move = (*value == again) & (value.wide() >= room.0) & (value.wide() <= room.1);
        *value = if may_move & (before != ends[0]) & (before != ends[1]) { *value } else { before };
    }
    dtype.store(&once, bytes);
    // Far from the rest, such a mark would spoil its neighbours' predictions.
    let is_far = |end: f64, next: f64| inner.is_some() && (end - next).abs() > next_high - next_low;
    let marks = [(low, next_low), (high, next_high)].into_iter().filter(|&(end, next)| is_far(end, next));
    let fills = stored.fills.iter().copied().filter(|&fill| fill != 0.0).chain(marks.map(|(end, _)| end)).collect();
    Ok(if step > 0.0 { Promise::on_grid(dtype, fills, step) } else { Promise::exact() })
}

/// Zero where there is no grid.
fn step_of(bound: f64, asked: &Asked, is_whole: bool) -> f64 {
    if !(1e-300 < bound && bound < 1e300) {
        return 0.0;
    }
    if let Some(share) = asked.range_tol {
        // The grid coarsens as the range grows. Half steps of powers of two add up to less than the last whole one,
        // and the range itself may have grown by a step at each end.
        let step = power_of_two_below(bound / (1.0 + 2.0 * share));
        return if is_whole && step < 1.0 { 0.0 } else { step };
    }
    if is_whole {
        return 2.0 * bound.floor() + 1.0;
    }
    let unit = power_of_two_below(2.0 * bound) * 0.5f64.powi(STEP_BITS - 1);
    (2.0 * bound / unit).floor() * unit
}
