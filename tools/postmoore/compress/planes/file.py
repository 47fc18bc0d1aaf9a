"""The byte-plane file. docs/byte-planes.md specifies it."""

import io
import itertools
import math
import os
import struct
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from postmoore._native import codecs as native
from postmoore.compress.arrays import field as fields
from postmoore.compress.arrays.field import Array
from postmoore.compress.packed.api import field_of
from postmoore.compress.planes import levels
from postmoore.core.errors import DamagedInput, InputError
from postmoore.core.files import whole_file
from postmoore.core.records import check_version

VERSION = 1
_MAGIC = b"PMPLANES"
_HEAD = struct.Struct("<8sIIQ")  # magic, version, the directory's checksum and its place
_PIECE_POINTS = 2**18


class Directory(BaseModel):
    dtype: Literal["float32", "float64"]
    shape: list[Annotated[int, Field(ge=0)]] = Field(max_length=64)
    split: list[int]
    fills: list[float]
    checksums: list[int]  # of each plane, and last of the patches


def write_field(path: Path, field: fields.Field, split: Sequence[int] | None) -> Directory:
    split = levels.checked_split(split, field.dtype)
    widths, patches, done = levels.widths_of(split, sum(split)), bytearray(), 0
    sums, aboves = [0] * len(widths), list(itertools.accumulate(widths, initial=0))
    with whole_file(path) as temporary, temporary.open("wb") as file:
        for index in replace(field, chunks=None).slabs():
            values, missing = field.read(index)
            planes, patch = levels.split_values(values, missing, widths, done)
            for number, width in enumerate(widths):
                plane = planes[aboves[number] * values.size :][: width * values.size]
                file.seek(_HEAD.size + aboves[number] * field.size + width * done)
                file.write(plane.data)
                sums[number] = native.crc32(plane, sums[number])
            patches += patch
            done += values.size
        fills = [] if field.is_packed else [float(fill) for fill in field.fill_values if np.isfinite(fill)]
        directory = Directory.model_validate(
            {"dtype": field.dtype.name, "shape": field.shape, "split": split, "fills": fills}
            | {"checksums": [*sums, zlib.crc32(patches)]}
        )
        text, end = directory.model_dump_json().encode(), _HEAD.size + field.size * sum(split)
        file.seek(end)
        file.write(patches + text)
        file.seek(0)
        file.write(_HEAD.pack(_MAGIC, VERSION, zlib.crc32(text), end + len(patches)))
    return directory


def write_planes(
    path: str | os.PathLike[str], array: ArrayLike, *, split: Sequence[int] | None = None, fill: ArrayLike = ()
) -> None:
    """Stores a float32 or float64 array as byte planes: `write_planes("t.pmp", t, split=(2, 1, 1, 4))`.

    Without a split, each level from two bytes up can be read. `fill` values come back whole at every level.
    """
    if np.ma.is_masked(array):
        raise InputError("a masked array would lose its mask", fix="Store `array.filled(value)`, with `fill=value`.")
    write_field(Path(path), replace(field_of(np.asarray(array)), implied_fills=tuple(np.ravel(fill))), split)


def _damaged(path: Path, cause: str) -> DamagedInput:
    return DamagedInput(f"is damaged: {cause}", file=path, fix="Was it copied whole?")


def _read_into(file: io.FileIO, offset: int, out: Array) -> Array:
    file.seek(offset)
    filled = 0
    while filled < out.size:
        if not (count := file.readinto(out[filled:].data)):
            raise _damaged(Path(str(file.name)), "it ends early")
        filled += count
    return out


def _read_directory(file: io.FileIO, path: Path) -> tuple[Directory, int]:
    head, size = file.read(_HEAD.size), path.stat().st_size
    if len(head) < _HEAD.size or not head.startswith(_MAGIC):
        raise InputError("is not a byte-plane file", file=path, fix="`postmoore compress split` writes one.")
    _, version, checksum, place = _HEAD.unpack(head)
    check_version(version, VERSION, path)
    text = _read_into(file, place, np.empty(size - place, np.uint8)).tobytes() if place < size else b""
    if not text or zlib.crc32(text) != checksum:
        raise _damaged(path, "its directory is missing or changed")
    try:
        directory = Directory.model_validate_json(text)
        split = levels.checked_split(directory.split, np.dtype(directory.dtype))
    except ValueError as error:
        raise _damaged(path, "its directory is not valid") from error
    if math.prod(filter(None, directory.shape)) > fields.MOST_POINTS:
        raise _damaged(path, "its directory is not valid")
    if _HEAD.size + math.prod(directory.shape) * sum(split) > place:
        raise _damaged(path, "its planes are too short")
    return directory, place


def read_planes(path: str | os.PathLike[str], *, bytes: int | None = None) -> Array:
    """The array from the first `bytes` of each value, or from all. The other planes are not read from the file.

    The relative error is at most 2^-(8 bytes - 11) in float64, and 2^-(8 bytes - 8) in float32.
    """
    path = Path(path)
    with io.FileIO(path) as file:  # without a buffer, which would read ahead
        directory, place = _read_directory(file, path)
        out, offered = np.empty(directory.shape, directory.dtype), levels.levels_of(directory.split)
        kept, flat = out.itemsize if bytes is None else bytes, out.reshape(-1)
        if kept not in offered:
            fix = f"Its split allows {', '.join(map(str, offered))}."
            raise InputError(f"cannot be read to {kept} byte{'s' * (kept != 1)}", file=path, fix=fix)
        widths = levels.widths_of(directory.split, kept)
        sums, buffer = [0] * len(widths), np.empty(min(flat.size, _PIECE_POINTS) * kept, np.uint8)
        for start in range(0, flat.size, _PIECE_POINTS):
            piece, above = flat[start : start + _PIECE_POINTS], 0
            for number, width in enumerate(widths):
                plane = buffer[above * piece.size :][: width * piece.size]
                _read_into(file, _HEAD.size + above * flat.size + width * start, plane)
                sums[number], above = native.crc32(plane, sums[number]), above + width
            levels.join_values(buffer[: kept * piece.size], widths, directory.fills, piece)
        end = _HEAD.size + out.nbytes
        patches = _read_into(file, end, np.empty(place - end, np.uint8)).tobytes()
    if [*sums, zlib.crc32(patches)] != directory.checksums[: len(sums)] + directory.checksums[-1:]:
        raise _damaged(path, "a checksum is wrong")
    try:
        levels.apply_patches(patches, out)
    except (ValueError, IndexError, struct.error, zlib.error) as error:
        raise _damaged(path, "its special values are not valid") from error
    return out
