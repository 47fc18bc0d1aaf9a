"""Writes and reads a stream a frame at a time. The Rust crate says what stands around each frame's body."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from postmoore._native import packed as native
from postmoore.compress.arrays.field import Array
from postmoore.core.errors import DamagedInput
from postmoore.core.records import check_version

_WORD_BYTES = 4


def as_bytes(buffer: Any) -> Array:
    return np.frombuffer(buffer, np.uint8)


def bytes_of(values: Array) -> Array:
    """A view, unless they are scattered in memory."""
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


class FrameWriter:
    def __init__(self, write: Callable[[Any], object]) -> None:
        self._write, self._frames, self.size = write, native.Frames(), len(native.START)
        write(native.START)

    def frame(self, pieces: Sequence[Any] = ()) -> None:
        length, checksum = self._frames.seal(list(map(as_bytes, pieces)))
        for piece in (length, *pieces, checksum):
            self._write(piece)
            self.size += len(piece)

    def json(self, content: dict[str, Any]) -> None:
        self.frame([json.dumps(content, separators=(",", ":"), allow_nan=False).encode()])


class FrameReader:
    """Gives no byte of a frame before its checksum has been checked."""

    def __init__(self, source: BinaryIO | memoryview, path: Path | None = None) -> None:
        self._source, self.path, self.offset = source, path, 0
        head = self._take(len(native.START))
        if bytes(head[:-1]) != native.START[:-1]:
            raise DamagedInput("is not something that `compress pack` wrote", file=path or "the data")
        check_version(int(head[-1]), native.START[-1], path or Path("the data"))
        self._frames = native.Frames()

    def damaged(self, cause: str) -> DamagedInput:
        return DamagedInput(f"is damaged before byte {self.offset:,}: {cause}", file=self.path or "the data")

    @property
    def room(self) -> int | None:
        """How many bytes are left. A pipe does not tell."""
        size = len(self._source) if isinstance(self._source, memoryview) else os.fstat(self._source.fileno()).st_size
        return size - self.offset if size else None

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
        try:
            body = self._take(self._frames.length(self._take(_WORD_BYTES).tobytes()))
            self._frames.check(body, self._take(_WORD_BYTES).tobytes())
        except DamagedInput:
            raise
        except ValueError as error:
            raise self.damaged(str(error)) from error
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
