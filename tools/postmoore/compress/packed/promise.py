"""Turns a stated quality into the limits that hold for one field's stored values."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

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
    """Reads the field once if the limits depend on its range. The terms follow from how its values are stored:

    stored as        limits       zero is stored as   least bound   stays within
    floats           as stated    0                   any above 0   -
    integers         as stated    0                   1             its type
    packed floats    one bound    -offset / scale     any above 0   -
    packed integers  one bound    the same, rounded   1             its type

    Below the least bound no value could change, so the promise is exactness. `keep_range` narrows the last column.
    """
    if quality.lossless or not quality.is_stated or field.raw_dtype == np.float16:
        return _exact()
    is_whole, valid = field.raw_dtype.kind != "f", field.stored_valid_range()
    fills = [float(value) for value in field.fill_values if np.isfinite(value)]
    needs_range = quality.range_tol or quality.keep_range or is_whole or field.is_packed
    low, high = _stored_range(field, fills) if needs_range else (0.0, 0.0)
    if is_whole and max(map(abs, [low, high, *fills, *filter(math.isfinite, valid)])) > _LARGEST_WHOLE:
        return _exact()  # float64, in which the codecs work, does not hold them

    terms = _packed_terms(field, quality) if field.is_packed else _stated_terms(quality, low, high)
    least_bound, room = (1, _room_in(field.raw_dtype)) if is_whole else (math.ulp(0), None)
    if terms.absolute is not None and terms.absolute < least_bound:
        return _exact()
    untouched = [*fills, terms.zero] if terms.keeps_zero else fills
    finish = Finish((low, high) if quality.keep_range else room, is_whole)
    guard = native.Guard(terms.limits, untouched, valid, finish.range, is_whole)
    return Promise(terms.limits, guard, terms.is_pointwise, False), finish


class _Terms(NamedTuple):
    limits: checks.Limits
    absolute: float | None  # the bound that holds for every value, if there is one
    is_pointwise: bool
    zero: float
    keeps_zero: bool


def _stated_terms(quality: Quality, low: float, high: float) -> _Terms:
    # A limit that goes by each value's size allows no error at zero. Only rel_tol can be loosened there.
    none_at_zero = quality.digits or quality.bits is not None or (quality.rel_tol and not quality.rel_finest)
    limits, absolute = limits_of(quality, low, high), quality.absolute_bound(low, high)
    return _Terms(limits, absolute, quality.is_pointwise, 0.0, quality.keep_zeros or bool(none_at_zero))


def _packed_terms(field: Field, quality: Quality) -> _Terms:
    bound, zero = _stored_bound(field, quality), -float(field.offset) / (float(field.scale) or 1)
    zero = float(field.raw_dtype.type(zero)) if field.raw_dtype.kind == "f" else round(zero)
    return _Terms(checks.Limits(absolute=bound), bound, False, zero, quality.keep_zeros)


def _stored_range(field: Field, fills: list[float]) -> tuple[float, float]:
    """Of the valid values."""
    scout = native.Guard(checks.Limits(), fills, field.stored_valid_range(), None, False)
    slabs = (field.read_stored(index).reshape(-1) for index in field.slabs())
    floats = (slab if field.raw_dtype.kind == "f" else slab.astype(np.float64) for slab in slabs)
    ranges = list(filter(None, map(scout.range, floats)))
    return min((low for low, _ in ranges), default=0.0), max((high for _, high in ranges), default=0.0)


def _room_in(dtype: np.dtype[Any]) -> tuple[int, int]:
    return max(np.iinfo(dtype).min, -_LARGEST_WHOLE), min(np.iinfo(dtype).max, _LARGEST_WHOLE)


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
    ends = [float(end) for values in field.valid_slabs() for end in (values.min(), values.max())] or [0.0]
    limits = limits_of(quality, min(ends), max(ends))
    at_zero = (limits.allowed_error(0.0) if (values == 0).any() else math.inf for values in field.valid_slabs())
    elsewhere = (limits.tightest(values.astype(np.float64))[0] for values in field.valid_slabs())
    allowed = min([*at_zero, *elsewhere], default=0)
    # Unpacking rounds twice, for the original and for what comes back.
    rounding = 4 * float(np.finfo(field.dtype).eps) * (max(map(abs, ends)) + abs(float(field.offset)))
    return max(0.0, allowed - rounding) / abs(float(field.scale)) if math.isfinite(allowed) and field.scale else 0.0
