"""Runs other projects' codecs for the Rust crate, which does all else to a chunk."""

from collections.abc import Sequence

import numpy as np

from postmoore.compress import codecs
from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Setup, Unsupported
from postmoore.core import registry


def encode(name: str, data: Array, dtype: str, shape: Sequence[int], bounds: tuple[float, float]) -> bytes | None:
    """None where the codec does not take these values."""
    values = data.view(dtype).reshape(shape)
    if name in ("sz3", "zfp", "sperr") and not _is_bearable(values, bounds[0]):
        return None
    try:
        return bytes(_prepared(name, values, bounds).compress()[0])
    except Unsupported:
        return None


def decode(name: str, payload: Array, dtype: str, shape: Sequence[int], bounds: tuple[float, float]) -> bytes:
    values = _prepared(name, np.zeros(shape, dtype), bounds).decompress([payload.tobytes()])
    return values.astype(dtype, casting="no", copy=False).tobytes()


def _is_bearable(values: Array, tolerance: float) -> bool:
    """These libraries run in our process, so they get only what they are known not to crash on."""
    largest = float(np.abs(values).max())
    return values.size >= 64 and 1e-30 < tolerance < 1e30 and largest < min(1e30, tolerance * 2**40)


def _prepared(name: str, values: Array, bounds: tuple[float, float]) -> Setup:
    setup: Setup = registry.function(codecs.reference_of(name))(values, Bounds(*bounds))
    return setup
