"""How floats are cut into byte planes, what a prefix of them promises, and the values that no prefix keeps."""

import itertools
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from postmoore._native import planes as native
from postmoore.compress.arrays.field import Array
from postmoore.core.errors import InputError

# The sign and the whole exponent must be there.
FEWEST_BYTES = 2

_PATCH_HEAD = struct.Struct("<QQQQ")


def checked_split(split: Sequence[int] | None, dtype: np.dtype[Any]) -> tuple[int, ...]:
    if dtype.name not in ("float32", "float64"):
        raise InputError(f"byte planes take float32 and float64, not {dtype.name}")
    split = tuple(split or (FEWEST_BYTES, *[1] * (dtype.itemsize - FEWEST_BYTES)))
    if sum(split) != dtype.itemsize or min(split) < 1:
        cause = f"the split {','.join(map(str, split))} does not add up to the {dtype.itemsize} bytes of {dtype.name}"
        raise InputError(cause, fix=f"Write it like {'2,1,1,4' if dtype.itemsize == 8 else '2,1,1'}.")
    return split


def levels_of(split: Sequence[int]) -> list[int]:
    return [kept for kept in itertools.accumulate(split) if kept >= FEWEST_BYTES]


def widths_of(split: Sequence[int], kept: int) -> list[int]:
    """The planes that hold the first `kept` bytes. A part of 3 bytes is two planes, as processors move 1, 2 or 4."""
    parts = [part for part, end in zip(split, itertools.accumulate(split), strict=True) if end <= kept]
    return [width for part in parts for width in [*[4] * (part // 4), part & 2, part & 1] if width]


def kept_bits(dtype: np.dtype[Any], kept: int) -> int:
    """After the leading one."""
    return int(np.finfo(dtype).nmant) - 8 * (dtype.itemsize - kept)


def error_bound(dtype: np.dtype[Any], kept: int) -> float:
    """Relative. The midpoint is at most half a unit of the last kept bit away, and the leading one is at least 1."""
    return 2.0 ** -(kept_bits(dtype, kept) + 1) if kept < dtype.itemsize else 0.0


def _words(values: Array) -> Array:
    return values.reshape(-1).view(f"u{values.itemsize}")


def split_values(values: Array, fills: Array | None, widths: Sequence[int], start: int = 0) -> tuple[Array, bytes]:
    """The planes end to end, and a patch with the values that must come back whole: fills, subnormals and some NaN."""
    flat, planes = values.reshape(-1), np.empty(values.size * sum(widths), np.uint8)
    exact = None if fills is None else fills.reshape(-1) & np.isfinite(flat)
    if native.split_planes(_words(flat), widths, planes):
        # A NaN whose first bytes are those of infinity, or whose last ones say something.
        tails = _words(flat) & ((1 << 8 * (flat.itemsize - FEWEST_BYTES)) - 1)
        with np.errstate(invalid="ignore"):
            is_subnormal = (flat != 0) & (np.abs(flat) < np.finfo(flat.dtype).tiny)
        odd = is_subnormal | (np.isnan(flat) & (tails != 0))
        exact = odd if exact is None else exact | odd
    if exact is None or not exact.any():
        return planes, b""
    mask = zlib.compress(np.packbits(exact).tobytes())
    kept = zlib.compress(flat[exact].astype(flat.dtype.newbyteorder("<")).tobytes())
    return planes, _PATCH_HEAD.pack(start, flat.size, len(mask), len(kept)) + mask + kept


def join_values(planes: Array, widths: Sequence[int], fills: Sequence[float], out: Array) -> None:
    words = _words(out)
    native.join_planes(planes, widths, words)
    if dropped := 8 * (out.itemsize - sum(widths)):
        for fill in _words(np.array(fills, out.dtype)):
            # A midpoint that happens to be a fill value gives way to the next number below, which keeps the bound.
            if int(fill) % (1 << dropped) == 1 << (dropped - 1):
                words[words == fill] -= 1


def apply_patches(patches: bytes, out: Array) -> None:
    flat, at = out.reshape(-1), 0
    while at < len(patches):
        start, count, mask_size, kept_size = _PATCH_HEAD.unpack_from(patches, at)
        at += _PATCH_HEAD.size + mask_size
        if start + count > flat.size or at + kept_size > len(patches):
            raise ValueError("a patch lies beyond the array or the file")
        mask = np.unpackbits(np.frombuffer(zlib.decompress(patches[at - mask_size : at]), np.uint8), count=count)
        kept = np.frombuffer(zlib.decompress(patches[at : at + kept_size]), flat.dtype.newbyteorder("<"))
        flat[start : start + count][mask.view(np.bool_)] = kept
        at += kept_size
