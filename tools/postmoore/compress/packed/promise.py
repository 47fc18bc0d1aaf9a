"""Tells the Rust crate what was asked, and how a field's values are stored. It makes the promise from these."""

import math
from collections.abc import Callable

import numpy as np

from postmoore._native import packed as native
from postmoore.compress.arrays.compare import limits_of
from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.packed.frames import bytes_of


def words_of(quality: Quality) -> str:
    """The options as the crate and the C library take them: `abs_tol=0.01 keep_zeros=True`."""
    limits = quality.model_dump(include=set(Quality.model_fields) - {"fill"}, exclude_defaults=True)
    terms = [*limits.items(), *(("fill", fill) for fill in quality.fill or ())]
    return " ".join(f"{name}={value}" for name, value in terms)


def promise_for(field: Field, quality: Quality) -> native.Promise:
    """Reads the field if the limits depend on its range, or it has a scale and offset."""
    dtype = field.raw_dtype.newbyteorder(field.stored_dtype.byteorder).str
    fills = [float(value) for value in field.fill_values if np.isfinite(value)]
    is_scaled = field.is_packed and quality.is_stated and not quality.lossless
    scaled = (_stored_bound(field, quality), _stored_zero(field)) if is_scaled else None
    slabs = (bytes_of(field.read_stored(index)) for index in field.slabs())
    return native.Promise(words_of(quality), dtype, fills, field.stored_valid_range(), scaled, slabs)


def moved(stored: Array, promise: native.Promise, move: Callable[[Array, Array], Array] | None = None) -> Array:
    """The stored values as `move` changes them, given them and their allowed errors in float64.

    Without it, each goes to the number with the most trailing zero bits. Special values, and those that would pass
    their limit, stay as they were.
    """
    changed = None
    if move and not promise.is_exact:
        with np.errstate(all="ignore"):
            wide = stored.reshape(-1).astype(np.float64)
            changed = move(wide, promise.allowed_errors(wide))
    return promise.moved(bytes_of(stored), changed).view(stored.dtype).reshape(stored.shape)


def _stored_zero(field: Field) -> float:
    zero = -float(field.offset) / (float(field.scale) or 1)
    return float(field.raw_dtype.type(zero)) if field.raw_dtype.kind == "f" else round(zero)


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
