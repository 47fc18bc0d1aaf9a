"""Bit rounding from numcodecs, followed by Blosc, since rounding alone saves nothing."""

import math

import numpy as np
from numcodecs import BitRound

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Setup, require_floats
from postmoore.compress.codecs.general import blosc


def prepare(array: Array, bounds: Bounds) -> Setup:
    require_floats(array, "bit rounding")
    mantissa = np.finfo(array.dtype).nmant
    # Keeping k bits moves a value by at most 2^-(k+1) of its leading bit.
    allowed = min(bounds.per_leading_bit, 1.0)
    kept = max(0, min(mantissa, -math.frexp(allowed)[1])) if allowed > 0 else mantissa
    rounding, packing = BitRound(kept), blosc(array, bounds)
    return Setup(
        compress=lambda: blosc(np.asarray(rounding.encode(array)).view(array.dtype), bounds).compress(),
        decompress=packing.decompress,
        settings=f"{kept} mantissa bits, then Blosc: {packing.settings}",
    )
