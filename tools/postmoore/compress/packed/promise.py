"""Turns a stated quality into the limits that hold for one field's stored values."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from postmoore._native import codecs as native
from postmoore._native import compress as checks
from postmoore.compress.arrays.compare import limits_of
from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.packed.chunks import Finish, Promise

_EVERYTHING = (-math.inf, math.inf)
_LARGEST_WHOLE = 2**52


def promise_for(field: Field, quality: Quality) -> tuple[Promise, Finish]:
    """Reads the field once if the limits depend on its range."""
    dtype, is_whole = field.raw_dtype, field.raw_dtype.kind != "f"
    fills = [float(value) for value in field.fill_values if np.isfinite(value)]
    valid = field.stored_valid_range()
    if quality.lossless or not quality.is_stated or dtype == np.float16:
        return _exact()
    low, high = 0.0, 0.0
    if quality.range_tol or quality.keep_range or is_whole or field.is_packed:
        scout = native.Guard(checks.Limits(), fills, valid, None, False)
        slabs = (field.read_stored(index).reshape(-1) for index in field.slabs())
        ranges = [found for slab in slabs if (found := scout.range(slab.astype(np.float64) if is_whole else slab))]
        low, high = min((each[0] for each in ranges), default=0.0), max((each[1] for each in ranges), default=0.0)
    if is_whole and max(map(abs, [low, high, *fills, *(end for end in valid if math.isfinite(end))])) > _LARGEST_WHOLE:
        return _exact()  # float64, in which the codecs work, does not hold them
    absolute, limits, zero = quality.absolute_bound(low, high), limits_of(quality, low, high), 0.0
    if field.is_packed:
        absolute, zero = _stored_bound(field, quality), -float(field.offset) / (float(field.scale) or 1)
        limits, zero = checks.Limits(absolute=absolute), round(zero) if is_whole else float(dtype.type(zero))
    if absolute is not None and absolute < (1 if is_whole else 5e-324):
        return _exact()
    is_pointwise = quality.is_pointwise and not field.is_packed
    if quality.keep_zeros or (is_pointwise and (quality.digits or quality.bits is not None or not quality.rel_finest)):
        fills.append(zero)
    bounds: Any = np.iinfo(dtype) if is_whole else None
    fitting = (max(bounds.min, -_LARGEST_WHOLE), min(bounds.max, _LARGEST_WHOLE)) if bounds else None
    finish = Finish((low, high) if quality.keep_range else fitting, is_whole)
    return Promise(limits, native.Guard(limits, fills, valid, finish.range, is_whole), is_pointwise, False), finish


def promise_on_grid(field: Field, step: float) -> tuple[Promise, Finish]:
    """No value changes. Those that are no multiple of the step are stored by themselves."""
    if not step:
        return _exact()
    limits, is_whole = checks.Limits(absolute=0.0), field.raw_dtype.kind != "f"
    guard = native.Guard(limits, [float(fill) for fill in field.fill_values], _EVERYTHING, None, is_whole)
    return Promise(limits, guard, False, False, step), Finish(None, is_whole)


def moved(stored: Array, promise: Promise, finish: Finish, move: Callable[[Array, Array], Array]) -> Array:
    """The stored values as `move` changes them, given them and their allowed errors in float64.

    Special values, and those that it takes beyond their limit, stay as they were.
    """
    if promise.is_exact:
        return stored
    original = stored.reshape(-1) if stored.dtype.kind == "f" else stored.reshape(-1).astype(np.float64)
    with np.errstate(all="ignore"):
        wide = original.astype(np.float64)
        changed = move(wide, promise.limits.allowed_errors(wide)).astype(original.dtype)
    native.finish(changed, finish.range, finish.whole, promise.guard.verify(original, changed))
    return changed.astype(stored.dtype, copy=False).reshape(stored.shape)


def _exact() -> tuple[Promise, Finish]:
    limits = checks.Limits(absolute=0.0)
    return Promise(limits, native.Guard(limits, [], _EVERYTHING, None, False), False, True), Finish()


def _stored_bound(field: Field, quality: Quality) -> float:
    """The quality is meant for the unpacked values. The stored ones get the one bound that keeps it everywhere."""

    def valid_slabs() -> Any:
        slabs = (field.read(index) for index in field.slabs())
        return (found.astype(np.float64) for values, missing in slabs if (found := values[~missing]).size)

    ends = [float(end) for values in valid_slabs() for end in (values.min(), values.max())] or [0.0]
    limits = limits_of(quality, min(ends), max(ends))
    allowed = min(
        (limits.allowed_error(0.0) if (values == 0).any() else math.inf for values in valid_slabs()), default=0
    )
    allowed = min([allowed, *(limits.tightest(values)[0] for values in valid_slabs())])
    # Unpacking rounds twice, for the original and for what comes back.
    rounding = 4 * float(np.finfo(field.dtype).eps) * (max(map(abs, ends)) + abs(float(field.offset)))
    return max(0.0, allowed - rounding) / abs(float(field.scale)) if math.isfinite(allowed) and field.scale else 0.0
