"""The lossless codecs for plain bytes, from numcodecs, on one thread."""

from typing import Any

import numcodecs
import numpy as np

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Payload, Setup

_PIECE_BYTES = 2**30


def zstd(array: Array, bounds: Bounds) -> Setup:
    return _in_pieces(array, numcodecs.Zstd(level=3), "level 3")


def lz4(array: Array, bounds: Bounds) -> Setup:
    return _in_pieces(array, numcodecs.LZ4(), "acceleration 1")


def blosc(array: Array, bounds: Bounds) -> Setup:
    numcodecs.blosc.use_threads = False
    codec = numcodecs.Blosc("zstd", clevel=3, shuffle=numcodecs.Blosc.SHUFFLE)
    return _in_pieces(array, codec, "byte shuffle, zstd level 3")


def _in_pieces(array: Array, codec: Any, settings: str) -> Setup:
    flat, step = array.reshape(-1), _PIECE_BYTES // array.itemsize
    pieces = [slice(start, start + step) for start in range(0, flat.size, step)]

    def decompress(payload: Payload) -> Array:
        values = np.empty_like(flat)
        for piece, packed in zip(pieces, payload, strict=True):
            codec.decode(packed, out=values[piece])
        return values

    return Setup(lambda: [codec.encode(flat[piece]) for piece in pieces], decompress, settings)
