"""The settings that are searched. A ladder is one codec's, from the loosest to the tightest."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from postmoore.compress.archive.plan import LEVELS, Entry
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.recommend.sample import Piece

_MOST_OCTAVES = 48
# A rung of a codec that takes any bound changes the size by about a sixth of a bit for each value.
_RUNGS_PER_DECADE = 20
_DECADES = 10


def span_of(pieces: Sequence[Piece]) -> tuple[float, float]:
    """The range of the valid values, and the smallest size among them that is not zero."""
    low, high, smallest = math.inf, -math.inf, math.inf
    for piece in pieces:
        if (valid := piece.steps.values[~np.isnan(piece.steps.values)]).size:
            low, high = min(low, float(valid.min())), max(high, float(valid.max()))
            smallest = min(smallest, float(np.abs(valid[valid != 0]).min(initial=math.inf)))
    return (min(high - low, 1e300) if high > low else 0.0), smallest


def ladders(pieces: Sequence[Piece], codecs: Sequence[str], limits: Quality, has_goal: bool) -> dict[str, list[Entry]]:
    """By name. `bits` and `abs_tol` round, for any lossless codec. The user's own limits hold on every rung."""
    asked: dict[str, Any] = limits.model_dump(include=set(Quality.model_fields), exclude_defaults=True)
    field, (span, smallest) = pieces[0].field, span_of(pieces)
    if not span or limits.lossless or field.raw_dtype == np.float16:
        return {}

    def bounded(tolerances: Sequence[float], codec: str = "deflate") -> list[Entry]:
        capped = dict.fromkeys(min(tolerance, limits.abs_tol or math.inf) for tolerance in tolerances if tolerance > 0)
        return [Entry(**asked | {"codec": codec, "abs_tol": tolerance}) for tolerance in capped]

    top = math.ceil(math.log2(span))
    if field.is_packed and field.raw_dtype.kind != "f":
        # A little above a power of two of stored steps, as unpacking rounds too.
        step = abs(float(field.scale))
        found = {
            "abs_tol": bounded([float(f"{1.05 * step * 2**k:.2g}") for k in range(int(math.log2(span / step)), -1, -1)])
        }
    else:
        mantissa = int(np.finfo(field.dtype).nmant)
        octaves = [2.0**k for k in range(top, top - _MOST_OCTAVES, -1) if 2.0**k > smallest * 2.0 ** -(mantissa + 1)]
        found = {"abs_tol": bounded(octaves)}
        if not field.is_packed:
            found["bits"] = [Entry(**asked | {"bits": bits}) for bits in range(max(1, limits.bits or 0), mantissa)]
        first = math.ceil(_RUNGS_PER_DECADE * math.log10(span))
        fine = [float(f"{10 ** ((first - k) / _RUNGS_PER_DECADE):.2g}") for k in range(_DECADES * _RUNGS_PER_DECADE)]
        fine = [tolerance for tolerance in fine if octaves and tolerance >= octaves[-1]]
        found |= {codec: bounded(octaves if codec == "zfp" else fine, codec) for codec in codecs if codec not in LEVELS}
    if not has_goal:  # the limits alone decide
        found = {"limits": [Entry(**asked)]} | {name: rungs for name, rungs in found.items() if name in codecs}
    return {name: rungs for name, rungs in found.items() if rungs}
