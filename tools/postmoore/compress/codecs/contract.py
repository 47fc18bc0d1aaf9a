"""What every codec is given, and what it gives back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from postmoore.compress.arrays.field import Array

# Several pieces, since some libraries take less than 2 GiB at a time.
Payload = list[bytes]


class Unsupported(Exception):
    """The codec is known not to take this data or quality: a skipped row, not a failed one."""


@dataclass(frozen=True)
class Bounds:
    """The quality, as the single setting that a codec takes. Zero is lossless."""

    absolute: float
    per_leading_bit: float
    has_nan: bool = False
    # For chains under the guarantee, which take the whole quality: a Packing, and the attributes that mark gaps.
    packing: Any = None
    gaps: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    compress: Callable[[], Payload]
    decompress: Callable[[Payload], Array]
    settings: str | Callable[[], str]  # a function where only compressing settles them
    shape: tuple[int, ...] | None = None  # as the codec sees it; None where it sees a plain sequence


def require_floats(array: Array, codec: str) -> None:
    if array.dtype.name not in ("float32", "float64"):
        raise Unsupported(f"{codec} takes float32 and float64, not {array.dtype.name}")


def folded(array: Array, most_axes: int) -> Array:
    """Drops axes of length one, and merges the slowest ones until the codec can take the rest."""
    shape = [length for length in array.shape if length > 1] or [1]
    merged = max(1, len(shape) - most_axes + 1)
    return array.reshape(math.prod(shape[:merged]), *shape[merged:])
