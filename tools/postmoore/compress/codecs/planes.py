"""The first bytes of each value, as `compress join` reads them. Only those count towards the size."""

import numpy as np

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs import planes_kept
from postmoore.compress.codecs.contract import Bounds, Payload, Setup, Unsupported, require_floats
from postmoore.compress.planes import levels


def prepare(array: Array, bounds: Bounds) -> Setup:
    require_floats(array, "a byte plane")
    offered = range(levels.FEWEST_BYTES, array.itemsize + 1)
    kept = planes_kept(bounds.packing.codec) or next(
        level for level in offered if levels.error_bound(array.dtype, level) <= bounds.per_leading_bit
    )
    if kept not in offered:
        raise Unsupported(f"{array.dtype.name} has only {array.itemsize} bytes")
    widths, fills = levels.widths_of([kept], kept), bounds.gaps.get("missing_value", [])
    low, high = bounds.gaps.get("valid_range", (-np.inf, np.inf))

    def compress() -> Payload:
        gaps = np.isin(array, fills) if fills else None
        if np.isfinite([low, high]).any():
            gaps = np.isin(array, fills) | (array < low) | (array > high)
        planes, patch = levels.split_values(array, gaps, widths)
        return [planes.tobytes(), patch]

    def decompress(payload: Payload) -> Array:
        values = np.empty_like(array)
        levels.join_values(np.frombuffer(payload[0], np.uint8), widths, fills, values)
        levels.apply_patches(payload[1], values)
        return values

    bound = levels.error_bound(array.dtype, kept)
    return Setup(compress, decompress, f"the first {kept} of {array.itemsize} bytes: relative error up to {bound:.4g}")
