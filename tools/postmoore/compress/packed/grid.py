"""Packs a chunk that may be decoded, changed in part and packed again, as Zarr does.

An ordinary codec would add a new error each time. Here each value moves to a grid that does not depend on its
neighbours, and is then stored exactly. A value on the grid does not move again.
"""

import io
import math
from dataclasses import replace
from typing import Any

import numpy as np

from postmoore.compress.archive.rounding import to_coarsest_grid
from postmoore.compress.arrays.field import Array
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.packed.api import PackOptions, field_of, pack_into
from postmoore.compress.packed.promise import moved, promise_for
from postmoore.core.models import validate

# The multiples of a step with so few bits are floats themselves, and need no rounding.
_STEP_BITS = 5


def pack_on_grid(array: Array, options: dict[str, Any], unwritten: Any = 0) -> bytes:
    """`unwritten` is what the chunk holds where nothing has been written yet."""
    asked = validate(PackOptions, options)
    field_of(array)  # refuses other types
    values, step = _on_grid(np.require(array, array.dtype.newbyteorder("="), "C"), asked, unwritten)
    packing = replace(asked.packing(), step=step)
    packed = io.BytesIO()
    pack_into(packed.write, values.astype(array.dtype, copy=False), packing)
    return packed.getvalue()


def _on_grid(values: Array, quality: Quality, unwritten: Any) -> tuple[Array, float]:
    """The moved values, and the grid's step if it has only one."""
    if quality.lossless or (quality.range_tol and quality.is_pointwise):
        return values, 0.0
    fills = (*(quality.fill or ()), *([float(unwritten)] if unwritten and np.isfinite(unwritten) else []))
    low = high = 0.0
    if quality.range_tol or quality.keep_range:
        # Zero is on every grid, and is Zarr's usual mark for what is not written. Without it the range only grows.
        with np.errstate(over="ignore"):
            marks = np.array([0, *fills], values.dtype if values.dtype.kind == "f" else np.float64)
        if not (written := values[np.isfinite(values) & ~np.isin(values, marks)]).size:
            return values, 0.0
        low, high = float(written.min()), float(written.max())
    bound = quality.absolute_bound(low, high)
    step = 0.0 if bound is None or quality.is_pointwise else _step(bound, quality, values.dtype.kind != "f")
    if not (step or quality.is_pointwise):
        return values, 0.0
    bounded = quality.model_copy(update={"abs_tol": bound, "range_tol": None, "keep_range": False})
    promise, finish = promise_for(replace(field_of(values), implied_fills=fills), bounded)

    def move(wide: Array, allowed: Array) -> Array:
        return np.rint(wide / step) * step + 0.0 if step else to_coarsest_grid(wide, allowed)

    once = moved(values, promise, finish, move)
    # Where the grid gets coarser, as at a power of ten, a value might move on the next time. It stays as it is.
    is_settled = moved(once, promise, finish, move) == once
    if quality.keep_range:
        is_settled &= (once >= low) & (once <= high)
    return np.where(is_settled, once, values), 0.0 if promise.is_exact else step


def _step(bound: float, quality: Quality, is_whole: bool) -> float:
    if not 1e-300 < bound < 1e300:
        return 0.0
    if quality.range_tol:
        # The grid coarsens as the range grows. Half steps of powers of two add up to less than the last whole one,
        # and the range itself may have grown by a step at each end.
        step = math.ldexp(0.5, math.frexp(bound / (1 + 2 * quality.range_tol))[1])
        return 0.0 if is_whole and step < 1 else step
    if is_whole:
        return 2.0 * math.floor(bound) + 1
    fraction, exponent = math.frexp(2 * bound)
    return math.ldexp(math.floor(fraction * 2**_STEP_BITS), exponent - _STEP_BITS)
