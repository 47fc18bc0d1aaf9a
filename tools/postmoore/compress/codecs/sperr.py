"""SPERR through its HDF5 filter, on one chunk in memory. Only the chunk's bytes are counted."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import hdf5plugin
import numpy as np

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Payload, Setup, Unsupported, folded, require_floats

_SHORTEST_AXIS = 9
_HUGE_FILL = 1e35
_MOST_STEPS = 2**63
_MAX_CHUNK_BYTES = 2**32 - 1


def prepare(array: Array, bounds: Bounds) -> Setup:
    require_floats(array, "SPERR")
    data = folded(array, 3)
    if data.ndim == 3 and data.shape[0] < _SHORTEST_AXIS:
        data = folded(array, 2)
    if data.ndim < 2 or min(data.shape) < _SHORTEST_AXIS:
        raise Unsupported(f"SPERR needs two or three axes of at least {_SHORTEST_AXIS} points")
    if bounds.absolute == 0:
        raise Unsupported("SPERR has no lossless mode")
    if data.nbytes > _MAX_CHUNK_BYTES:
        raise Unsupported("SPERR runs as one HDF5 chunk, which holds less than 4 GiB")
    # It crashes on NaN and on huge fill values unless it is told. Without `swap` it loses half its factor.
    largest = float(max(np.fmax.reduce(data, axis=None), -np.fmin.reduce(data, axis=None)))
    gap_mode = 1 if bounds.has_nan else 2 if largest >= _HUGE_FILL else 0
    if gap_mode != 2 and largest / bounds.absolute > _MOST_STEPS:
        raise Unsupported(
            f"SPERR overflows on a value of {largest:.3g} at this bound. "
            f"The only missing values that it knows are NaN, or else those from {_HUGE_FILL:g} up"
        )
    options = hdf5plugin.Sperr(absolute=bounds.absolute, swap=True, missing_value_mode=gap_mode)
    origin = (0,) * data.ndim

    @contextmanager
    def dataset() -> Iterator[Any]:
        with h5py.File(uuid.uuid4().hex, "w", driver="core", backing_store=False, rdcc_nbytes=0) as file:
            yield file.create_dataset("data", data.shape, data.dtype, chunks=data.shape, **options)

    def compress() -> Payload:
        with dataset() as chunk:
            chunk[...] = data
            skipped_filters, packed = chunk.id.read_direct_chunk(origin)
        if skipped_filters:
            raise RuntimeError("the filter refused the data")
        return [packed]

    def decompress(payload: Payload) -> Array:
        with dataset() as chunk:
            chunk.id.write_direct_chunk(origin, payload[0])
            values: Array = chunk[...]
        return values

    settings = f"point-wise error {bounds.absolute:.6g}, swap, missing_value_mode {gap_mode}"
    return Setup(compress, decompress, settings, data.shape)
