"""`postmoore.pack` and `postmoore.unpack`."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from postmoore.compress.arrays import field as fields
from postmoore.compress.arrays.field import Array
from postmoore.compress.arrays.quality import NO_QUALITY, Quality
from postmoore.compress.codecs import Chain
from postmoore.compress.packed.arrays import Packing, parse_header, read_chunks, write_array
from postmoore.compress.packed.frames import FrameReader, FrameWriter
from postmoore.compress.packed.select import CHOOSING, Choice, read_speeds, speed_asked
from postmoore.compress.readers.cf import is_numeric, unnamed_dimensions
from postmoore.core.errors import InputError
from postmoore.core.models import Count, InputFile, validate
from postmoore.core.targets import Target


class PackOptions(Quality):
    codec: Chain = "auto"
    """auto; ours, which chooses among those that need no Python; or a codec, which `+lz4` or `+zstd` may follow.
    Ours are predictive, predictive-fast, abstol, sigbits, delta and none. Others are sz3, zfp, sperr, bitround,
    pcodec, zstd, lz4 and blosc."""
    min_speed: str | float | None = None
    """For auto: the least speed on one thread, such as 500MB/s, or of the target's: `2x storage`, `network`."""
    speeds: InputFile | None = None
    """For auto: a table from `compress calibrate`. Without it, your own, or else the shipped one."""
    threads: Annotated[Count, Field(ge=1, le=1024)] = 1
    """They change no byte of the output."""

    @model_validator(mode="after")
    def _needs_quality(self) -> "PackOptions":
        if not self.is_stated:
            raise ValueError(NO_QUALITY)
        if self.min_speed is not None and self.codec not in CHOOSING:
            raise ValueError("min_speed guides the choice of `auto`, and a codec is named")
        return self

    def packing(self, target: Target | None = None) -> Packing:
        speeds = read_speeds(self.speeds) if self.codec in CHOOSING else {}
        return Packing(self, self.codec, speed_asked(self.min_speed, target), speeds, self.threads)


def field_of(array: Array) -> fields.Field:
    found = fields.Field(
        Path("the array"), "data", unnamed_dimensions(array.ndim), array.shape, array.dtype, array.__getitem__
    )
    if not is_numeric(found):
        raise InputError(
            f"an array of {array.dtype} cannot be packed", fix="It takes integers and floats of up to 64 bits."
        )
    return found


def pack_into(write: Callable[[Any], object], array: Array, packing: Packing) -> Choice:
    return write_array(FrameWriter(write), field_of(array), packing)


def pack(array: ArrayLike, **options: Any) -> bytes:
    """Compresses an array so that every value keeps the stated quality: `pack(a, abs_tol=0.01, keep_zeros=True)`.

    The options are those of `postmoore compress pack`. NaN, infinities and `fill` values come back bit for bit.
    """
    if np.ma.is_masked(array):
        raise InputError("a masked array would lose its mask", fix="Pack `array.filled(value)`, with `fill=value`.")
    if isinstance(options.get("fill"), np.ndarray):
        options["fill"] = options["fill"].tolist()
    packed = io.BytesIO()
    pack_into(packed.write, np.asarray(array), validate(PackOptions, options).packing())
    return packed.getvalue()


def unpack(data: Any, *, out: Array | None = None, threads: int = 1) -> Array:
    """The array that `pack` was given, with its shape and type, in `out` if that is given.

    Damaged data raises InputError.
    """
    reader = FrameReader(memoryview(data).cast("B"))
    content = reader.json()
    if "file" in content:
        raise InputError("the data holds a whole file", fix="Unpack it with `postmoore compress unpack`.")
    header = parse_header(content, reader)
    if out is None:
        out = np.empty(header.shape, header.dtype)
    elif list(out.shape) != header.shape or out.dtype != header.dtype:
        raise InputError(f"`out` must have the shape {tuple(header.shape)} and the type {header.dtype}")
    for _ in read_chunks(reader, header, threads, out):
        pass
    reader.end()
    return out
