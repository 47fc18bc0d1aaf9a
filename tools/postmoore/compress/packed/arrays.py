"""One array in a stream: a header, then its chunks, each coded by itself so that threads change no byte."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from postmoore.compress.arrays import field as fields
from postmoore.compress.arrays.field import Array, Index
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.packed.chunks import Finish, decode_chunk, encode_chunk
from postmoore.compress.packed.frames import FrameReader, FrameWriter
from postmoore.compress.packed.promise import promise_for, promise_on_grid
from postmoore.compress.packed.select import Choice, choose, read_speeds

CHUNK_POINTS = 2**21
_MOST_CHUNK_POINTS = 2**24

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Packing:
    quality: Quality
    codec: str = "auto"
    min_speed: float = 0.0
    speeds: dict[str, float] = field(default_factory=dict)
    threads: int = 1
    step: float | None = None  # where the values have been moved to a grid already: its step, or 0 if that varies


class Header(BaseModel):
    name: str | None = None
    dtype: str = Field(pattern=r"^[<>|](f[248]|[iu][1248])$")
    shape: list[Annotated[int, Field(ge=0)]] = Field(max_length=64)
    chunk: list[Annotated[int, Field(ge=1)]] | None = None  # without it, the whole array
    range: tuple[float, float] | None = None
    scaled: bool | None = None  # the values mean something only with the skeleton's scale and offset
    quality: dict[str, Any]

    def indices(self) -> Iterator[Index]:
        return fields.tiles(self.shape, self.chunk or self.shape)


def _in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Keeps only a few items in flight, so that memory does not grow with the file."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads + 1:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def write_array(writer: FrameWriter, source: fields.Field, packing: Packing, name: str | None = None) -> Choice:
    source = source.with_fills(packing.quality.fill)
    promise, finish = (
        promise_for(source, packing.quality) if packing.step is None else promise_on_grid(source, packing.step)
    )
    choice = Choice(packing.codec, "as asked")
    if packing.codec == "auto" and source.size:
        choice = choose(source, promise, packing.min_speed, packing.speeds or read_speeds())
    elif promise.is_exact and packing.codec.partition("+")[0] not in ("none", "pcodec", "zstd", "lz4", "blosc"):
        choice = Choice("pcodec", f"{packing.codec} was asked for, but this quality allows no change")
    first = next(replace(source, chunks=None).slabs(CHUNK_POINTS), ())
    chunk = [piece.stop for piece in first]
    header = Header(
        name=name,
        dtype=source.raw_dtype.newbyteorder(source.stored_dtype.byteorder).str,
        shape=list(source.shape),
        chunk=chunk if chunk and chunk != list(source.shape) else None,
        range=finish.range,
        scaled=source.is_packed or None,
        quality=packing.quality.model_dump(include=set(Quality.model_fields), exclude_defaults=True),
    )
    writer.json(header.model_dump(exclude_none=True))

    def encode(values: Array) -> list[Any]:
        pieces = encode_chunk(values, choice.chain, promise)
        # Its thread goes on to the next chunk before this one is written.
        return pieces if packing.threads == 1 else [bytes(piece) for piece in pieces]

    # Files are read by this thread alone, as their libraries are not safe for several.
    for pieces in _in_order(encode, map(source.read_stored, header.indices()), packing.threads):
        writer.frame(pieces)
    return choice


def parse_header(content: dict[str, Any], reader: FrameReader) -> Header:
    try:
        header = Header.model_validate(content)
    except ValidationError as error:
        raise reader.damaged("an array's header is not valid") from error
    steps = header.chunk or header.shape
    if len(steps) != len(header.shape) or math.prod(steps) > _MOST_CHUNK_POINTS:
        raise reader.damaged("an array's chunks are not valid")
    if math.prod(filter(None, header.shape)) > fields.MOST_POINTS:
        raise reader.damaged("an array is larger than any that is written")
    if not reader.may_hold(math.prod(-(-n // step) if n else 0 for n, step in zip(header.shape, steps, strict=True))):
        raise reader.damaged("it is cut short")
    return header


def read_chunks(
    reader: FrameReader, header: Header, threads: int, out: Array | None = None
) -> Iterator[tuple[Index, Array]]:
    """Each chunk with its place, in native byte order. With `out`, they are decoded into that."""
    dtype = np.dtype(header.dtype).newbyteorder("=")
    finish = Finish(header.range, dtype.kind != "f")

    def decode(item: tuple[Index, Array]) -> tuple[Index, Array]:
        index, frame = item
        place = out[index] if out is not None and index else out
        is_direct = place is not None and place.flags.c_contiguous and place.dtype == dtype
        values = (
            place if place is not None and is_direct else np.empty([piece.stop - piece.start for piece in index], dtype)
        )
        try:
            decode_chunk(frame, values, finish)
        except MemoryError:
            raise
        except Exception as error:  # each library has its own kinds
            raise reader.damaged(f"a chunk does not decode: {error}") from error
        if place is not None and not is_direct:
            place[...] = values
        return index, values

    return _in_order(decode, ((index, reader.frame()) for index in header.indices()), threads)
