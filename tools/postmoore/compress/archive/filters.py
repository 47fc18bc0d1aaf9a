"""An entry as the options of h5py, netCDF4 and Zarr, and what it makes of a block of values."""

import math
import uuid
from typing import Any, NamedTuple

import h5py
import hdf5plugin
import numcodecs
import numpy as np

from postmoore.compress.archive.encoding import zarr3_compressor
from postmoore.compress.archive.plan import LEVELS, LOSSY_FILTERS, OUR_CODECS, Entry
from postmoore.compress.arrays.field import Array, Field, Slab
from postmoore.compress.codecs.contract import Unsupported
from postmoore.compress.isolation import isolated, usual_time_limit_s
from postmoore.compress.library.hdf5 import hdf5

# SPERR overshoots its bound by about 1% on float32.
_SPERR_MARGIN = 0.97
_SPERR_SHORTEST_AXIS = 9
_MOST_STEPS = 2**50
_SHARD_BYTES = 2**27  # before compression


def _our_options(field: Field, entry: Entry) -> dict[str, Any]:
    fills = list(dict.fromkeys(float(value) for value in field.fill_values if np.isfinite(value)))
    return {"codec": entry.codec} | entry.limits | ({"fill": fills} if fills else {})


def netcdf_options(field: Field, entry: Entry, chunks: tuple[int, ...]) -> dict[str, Any]:
    """netCDF4 sets deflate only. Other filters are set afterwards, through h5py."""
    level = entry.usual_level if entry.codec == "deflate" else 1
    return {"chunksizes": chunks, "zlib": True, "complevel": level, "shuffle": entry.shuffle}


def hdf5_options(field: Field, entry: Entry, chunks: tuple[int, ...]) -> dict[str, Any]:
    if entry.codec in OUR_CODECS:
        return {"chunks": chunks, **hdf5(**_our_options(field, entry))}
    bound = entry.abs_tol or 0.0
    of_codec: Any = {
        "deflate": lambda: {"compression": "gzip", "compression_opts": entry.usual_level},
        "zstd": lambda: hdf5plugin.Zstd(entry.usual_level),
        "bzip2": lambda: hdf5plugin.BZip2(entry.usual_level),
        "zfp": lambda: hdf5plugin.Zfp(accuracy=bound),
        "sz3": lambda: hdf5plugin.SZ3(absolute=bound),
        "sperr": lambda: hdf5plugin.Sperr(absolute=_SPERR_MARGIN * bound, swap=True),
    }[entry.codec]()
    # Chunks at the edge are padded with the fill value, and a huge one would ruin its neighbours.
    return {"chunks": chunks, **of_codec} | ({"shuffle": entry.shuffle} if entry.codec in LEVELS else {"fillvalue": 0})


def zarr_options(field: Field, entry: Entry, chunks: tuple[int, ...]) -> dict[str, Any]:
    if entry.codec in OUR_CODECS:
        options = {"id": "postmoore"} | _our_options(field, entry)
        return {"chunks": chunks, "compressors": numcodecs.get_codec(options), "filters": None}
    kind = {"deflate": numcodecs.Zlib, "zstd": numcodecs.Zstd, "bzip2": numcodecs.BZ2}[entry.codec]
    shuffle = [numcodecs.Shuffle(field.raw_dtype.itemsize)] if entry.shuffle else None
    return {"chunks": chunks, "compressors": kind(entry.usual_level), "filters": shuffle}


def zarr3_options(field: Field, entry: Entry, chunks: tuple[int, ...]) -> dict[str, Any]:
    if entry.codec in OUR_CODECS:
        storage = {
            "serializer": {"name": "postmoore", "configuration": _our_options(field, entry)},
            "compressors": None,
        }
    else:
        storage = {"compressors": [zarr3_compressor(entry, field.raw_dtype.itemsize)]}  # type: ignore[dict-item]
    return {"chunks": chunks, "shards": shard_shape(field, chunks), **storage}


def shard_shape(field: Field, chunks: tuple[int, ...]) -> tuple[int, ...]:
    """Whole chunks, from the fastest axis up."""
    shards = list(chunks)
    for axis in reversed(range(len(shards))):
        fitting = _SHARD_BYTES // (math.prod(shards) * field.raw_dtype.itemsize)
        shards[axis] *= max(1, min(fitting, math.ceil(field.shape[axis] / chunks[axis])))
    return tuple(shards)


def require_suitable(field: Field, entry: Entry, chunks: tuple[int, ...], block: Slab) -> None:
    """Raises Unsupported where a codec that is lossy itself is known to crash, hang or damage values."""
    if entry.codec in LEVELS:
        return
    if field.is_packed or field.raw_dtype.name not in ("float32", "float64"):
        raise Unsupported(f"{entry.codec} takes only plain float32 and float64")
    if entry.codec not in LOSSY_FILTERS:
        return
    axes = [length for length in chunks if length > 1]
    if not field.stored_dtype.isnative:
        raise Unsupported(f"{entry.codec} misreads big-endian values")
    if block.missing.any():
        raise Unsupported(f"{entry.codec} does not keep missing values")
    if entry.codec == "sperr" and (len(axes) not in (2, 3) or min(axes) < _SPERR_SHORTEST_AXIS or len(chunks) > 4):
        raise Unsupported(f"sperr needs chunks with two or three axes of at least {_SPERR_SHORTEST_AXIS} points")
    if len(chunks) > 4 or math.prod(axes) < 64:
        raise Unsupported(f"{entry.codec} needs chunks of up to four axes and at least 64 points")
    if float(np.abs(block.values).max()) > _MOST_STEPS * (entry.abs_tol or 0):
        raise Unsupported(f"{entry.codec} overflows at this bound")


class Encoded(NamedTuple):
    size: int  # of the chunks, without their index
    returned: Array


def encode(field: Field, entry: Entry, chunks: tuple[int, ...], values: Array) -> Encoded:
    """Writes a block of whole chunks in memory, as `apply` would on disk. Raises Unsupported or RunError."""
    if entry.codec in LEVELS:
        return _through_hdf5(field, entry, chunks, values)  # these give the same bytes in Zarr
    require_suitable(field, entry, chunks, field.decode(values))
    if entry.codec in OUR_CODECS:
        return _through_hdf5(field, entry, chunks, values)
    return isolated(lambda: _through_hdf5(field, entry, chunks, values), usual_time_limit_s(values.nbytes))


def _through_hdf5(field: Field, entry: Entry, chunks: tuple[int, ...], values: Array) -> Encoded:
    # Without a cache, what is read has really been through the filter.
    with h5py.File(uuid.uuid4().hex, "w", driver="core", backing_store=False, rdcc_nbytes=0) as file:
        options = hdf5_options(field, entry, chunks)
        dataset = file.create_dataset("data", values.shape, values.dtype, maxshape=[None] * values.ndim, **options)
        dataset[...] = values
        return Encoded(dataset.id.get_storage_size(), values if entry.codec in LEVELS else dataset[...])
