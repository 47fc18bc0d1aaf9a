"""One array in a stream: a header, then its chunks, each coded by itself so that threads change no byte."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from postmoore._native import packed as native
from postmoore.compress.arrays import field as fields
from postmoore.compress.arrays.field import Array, Index
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.packed import outside
from postmoore.compress.packed.frames import FrameReader, FrameWriter, bytes_of
from postmoore.compress.packed.promise import promise_for
from postmoore.compress.packed.select import CHOOSING, Choice, choose, read_speeds

CHUNK_POINTS = native.CHUNK_POINTS

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Packing:
    quality: Quality
    codec: str = "auto"
    min_speed: float = 0.0
    speeds: dict[str, float] = field(default_factory=dict)
    threads: int = 1


@dataclass(frozen=True)
class Header:
    dtype: str
    shape: list[int]
    quality: dict[str, Any]
    name: str | None = None
    chunk: list[int] | None = None  # without it, the whole array
    scaled: bool | None = None  # the values mean something only with the skeleton's scale and offset
    decoder: native.Header | None = None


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
    promise, choice = promise_for(source, packing.quality), Choice(packing.codec, "as asked")
    if packing.codec in CHOOSING:
        choice = choose(source, promise, packing.codec, packing.min_speed, packing.speeds or read_speeds())
    elif (instead := promise.chain_for(packing.codec)) != packing.codec:
        choice = Choice(instead, f"{packing.codec} was asked for, but this quality allows no change")
    header, chunk = promise.header(source.shape, CHUNK_POINTS, name, source.is_packed)
    writer.frame([header.encode()])

    def encode(values: Array) -> Any:
        return promise.encode(bytes_of(values), values.shape, choice.chain, outside)

    # Files are read by this thread alone, as their libraries are not safe for several.
    for pieces in _in_order(encode, map(source.read_stored, fields.tiles(source.shape, chunk)), packing.threads):
        writer.frame(pieces)
    return choice


def parse_header(content: dict[str, Any], reader: FrameReader) -> Header:
    try:
        decoder = native.Header(json.dumps(content), reader.room)
    except ValueError as error:
        raise reader.damaged(str(error)) from error
    optional = {key: content.get(key) for key in ("name", "chunk", "scaled")}
    return Header(content["dtype"], content["shape"], content["quality"], **optional, decoder=decoder)


def read_chunks(
    reader: FrameReader, header: Header, threads: int, out: Array | None = None
) -> Iterator[tuple[Index, Array]]:
    """Each chunk with its place, in native byte order. With `out`, they are decoded into that."""
    dtype = np.dtype(header.dtype).newbyteorder("=")
    assert header.decoder is not None
    decoder = header.decoder

    def decode(item: tuple[Index, Array]) -> tuple[Index, Array]:
        index, frame = item
        place = out[index] if out is not None and index else out
        is_direct = place is not None and place.flags.c_contiguous and place.dtype == dtype
        values = (
            place if place is not None and is_direct else np.empty([piece.stop - piece.start for piece in index], dtype)
        )
        try:
            decoder.decode(frame, values.shape, bytes_of(values), outside)
        except MemoryError:
            raise
        except Exception as error:  # each library has its own kinds
            raise reader.damaged(f"a chunk does not decode: {error}") from error
        if place is not None and not is_direct:
            place[...] = values
        return index, values

    indices = fields.tiles(header.shape, header.chunk or header.shape)
    return _in_order(decode, ((index, reader.frame()) for index in indices), threads)
