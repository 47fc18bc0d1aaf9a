"""A stream is a signature and a row of frames. Each frame's checksum goes on from the last, which fixes their order."""

import json
import os
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from postmoore._native import codecs as native
from postmoore.compress.arrays.field import Array
from postmoore.core.errors import DamagedInput
from postmoore.core.records import check_version

MAGIC = b"\x89PMZ"
VERSION = 1
MAX_FRAME_BYTES = 2**28

_WORD = struct.Struct("<I")


def as_bytes(buffer: Any) -> Array:
    return np.frombuffer(buffer, np.uint8)


class FrameWriter:
    def __init__(self, write: Callable[[Any], object]) -> None:
        self._write, self._checksum, self.size = write, 0, 0
        self._put(MAGIC + bytes([VERSION]))

    def _put(self, piece: Any) -> None:
        self._checksum = native.crc32(as_bytes(piece), self._checksum)
        self.size += len(piece)
        self._write(piece)

    def frame(self, pieces: Sequence[Any] = ()) -> None:
        for piece in (_WORD.pack(sum(map(len, pieces))), *pieces):
            self._put(piece)
        self._write(_WORD.pack(self._checksum))
        self.size += _WORD.size

    def json(self, content: dict[str, Any]) -> None:
        self.frame([json.dumps(content, separators=(",", ":"), allow_nan=False).encode()])


class FrameReader:
    """Gives no byte of a frame before its checksum has been checked."""

    def __init__(self, source: BinaryIO | memoryview, path: Path | None = None) -> None:
        self._source, self.path, self.offset = source, path, 0
        head = self._take(len(MAGIC) + 1)
        if bytes(head[:-1]) != MAGIC:
            raise DamagedInput("is not something that `compress pack` wrote", file=path or "the data")
        check_version(int(head[-1]), VERSION, path or Path("the data"))
        self._checksum = native.crc32(head, 0)

    def damaged(self, cause: str) -> DamagedInput:
        return DamagedInput(f"is damaged before byte {self.offset:,}: {cause}", file=self.path or "the data")

    def may_hold(self, frames: int) -> bool:
        """Asked before memory is taken for what a header announces."""
        size = len(self._source) if isinstance(self._source, memoryview) else os.fstat(self._source.fileno()).st_size
        return not size or frames * 2 * _WORD.size <= size - self.offset  # a pipe has no size

    def _read(self, count: int) -> Array:
        source = self._source
        piece = as_bytes(source[self.offset :][:count] if isinstance(source, memoryview) else source.read(count))
        self.offset += piece.size
        return piece

    def _take(self, count: int) -> Array:
        if (piece := self._read(count)).size < count:
            raise self.damaged("it is cut short")
        return piece

    def frame(self) -> Array:
        head = self._take(_WORD.size)
        if (length := _WORD.unpack(head.data)[0]) > MAX_FRAME_BYTES:
            raise self.damaged("a frame is longer than any that is written")
        body = self._take(length)
        self._checksum = native.crc32(body, native.crc32(head, self._checksum))
        if _WORD.unpack(self._take(_WORD.size).data)[0] != self._checksum:
            raise self.damaged("a checksum is wrong")
        return body

    def json(self) -> dict[str, Any]:
        body = self.frame().tobytes()
        try:
            return dict(json.loads(body))
        except (ValueError, TypeError, RecursionError) as error:
            raise self.damaged("a header is not JSON") from error

    def end(self) -> None:
        if self._read(1).size:
            raise self.damaged("it goes on after its end")
