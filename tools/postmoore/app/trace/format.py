"""The trace file: each rank's events in turn, and then an index. docs/formats.md specifies it."""

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError, model_validator

from postmoore.app.limits import MAX_RANKS
from postmoore.core.errors import DamagedInput, InputError
from postmoore.core.records import Origin

MAGIC, VERSION = b"PMTRACE\0", 1
_HEAD = struct.Struct("<8sQ")
_TAIL = struct.Struct("<QI8s")  # the index's length and checksum, and the magic again
_EVENTS_AT_ONCE = 2**18

EVENT = np.dtype(
    [
        *[("op", "u1"), ("flags", "u1"), ("call", "<u2"), ("peer", "<i4"), ("tag", "<i4"), ("communicator", "<u4")],
        *[("bytes", "<u8"), ("request", "<u4"), ("calls", "<u4"), ("gap", "<f4"), ("spent", "<f4")],
    ]
)
Events = NDArray[np.void]


class Op(IntEnum):
    LOCAL, FOREIGN, END, SEND, RECEIVE, PROBE, WAIT, PART = range(1, 9)
    MEMBERS = 9  # only in the recorder's own files
    BARRIER, BROADCAST, REDUCE, ALLREDUCE, GATHER, SCATTER = range(10, 16)
    ALLGATHER, ALLTOALL, REDUCE_SCATTER, SCAN, EXCHANGE = range(16, 21)


class Flag(IntFlag):
    SYNCHRONOUS = 1
    BUFFERED = 2
    INCOMING = 4
    HOSTS_ONLY = 8
    WILDCARD = 16
    OTHER_THREAD = 32
    POLL = 64


WITH_PEER = (Op.SEND, Op.RECEIVE, Op.PROBE)

Run = tuple[int, int, Annotated[int, Field(ge=1, le=MAX_RANKS)]]  # a first rank, a stride and a length


class About(BaseModel):
    """What a trace says of itself."""

    source: str
    origin: Origin
    names: list[str]  # of the calls, by their numbers
    groups: list[list[Run]]
    communicators: list[Annotated[int, Field(ge=0)]]  # the group of each
    partial: str | None = None  # why it stops before the program's end
    remarks: list[str] = []
    left_out: str | None = None


class _Index(About):
    counts: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=MAX_RANKS)
    checksum: int

    @model_validator(mode="after")
    def _names_what_it_has(self) -> Self:
        ends = [end for runs in self.groups for first, stride, n in runs for end in (first, first + stride * (n - 1))]
        sizes = [sum(length for *_, length in runs) for runs in self.groups]
        if not all(0 <= end < len(self.counts) for end in ends) or not all(0 < n <= len(self.counts) for n in sizes):
            raise ValueError("a group has ranks that the trace lacks")
        if max(self.communicators, default=-1) >= len(self.groups):
            raise ValueError("a communicator has no group")
        return self


def members_of(runs: Sequence[Run]) -> NDArray[np.int64]:
    return np.concatenate([first + stride * np.arange(length) for first, stride, length in runs])


class Writer:
    """Takes the events of each rank in turn."""

    def __init__(self, file: BinaryIO, ranks: int) -> None:
        self._file, self._counts, self._checksum = file, np.zeros(ranks, np.int64), 0
        file.write(_HEAD.pack(MAGIC, VERSION))

    def add(self, rank: int, events: Events) -> None:
        """More events of one rank, or a row for each of several ranks from this one."""
        rows = np.atleast_2d(np.ascontiguousarray(events))
        self._counts[rank : rank + len(rows)] += rows.shape[1]
        data = rows.reshape(-1).view(np.uint8).data
        self._checksum = zlib.crc32(data, self._checksum)
        self._file.write(data)

    def finish(self, about: About) -> None:
        index = _Index(**dict(about), counts=self._counts.tolist(), checksum=self._checksum).model_dump_json().encode()
        self._file.write(index + _TAIL.pack(len(index), zlib.crc32(index), MAGIC))


@dataclass(frozen=True)
class Trace:
    path: Path
    about: _Index

    @classmethod
    def open(cls, path: Path) -> "Trace":
        size = path.stat().st_size
        cut = DamagedInput("is cut short or damaged", file=path, fix="Copy it again, as a binary file.")
        if size < _HEAD.size + _TAIL.size:
            raise cut
        with path.open("rb") as file:
            if (version := _HEAD.unpack(file.read(_HEAD.size))[1]) != VERSION:
                cause = f"has format version {version}, and this release reads up to {VERSION}"
                raise InputError(cause, file=path, fix="Upgrade postmoore.")
            file.seek(size - _TAIL.size)
            length, checksum, magic = _TAIL.unpack(file.read())
            if magic != MAGIC or (event_bytes := size - _HEAD.size - _TAIL.size - length) < 0:
                raise cut
            file.seek(_HEAD.size + event_bytes)
            if zlib.crc32(text := file.read(length)) != checksum:
                raise cut
        try:
            index = _Index.model_validate(json.loads(text))
        except (ValidationError, ValueError) as error:
            raise DamagedInput("has a damaged index", file=path) from error
        if sum(index.counts) * EVENT.itemsize != event_bytes:
            raise cut
        return cls(path, index)

    @property
    def ranks(self) -> int:
        return len(self.about.counts)

    @cached_property
    def groups(self) -> list[NDArray[np.int64]]:
        return [members_of(runs) for runs in self.about.groups]

    def chunks(self) -> Iterator[tuple[NDArray[np.int64], Events]]:
        """All events, a few at a time, with the rank of each. Damage shows at the latest after the last."""
        ends, checksum = np.cumsum(self.about.counts), 0
        with self.path.open("rb") as file:
            file.seek(_HEAD.size)
            for start in range(0, int(ends[-1]), _EVENTS_AT_ONCE):
                events = np.fromfile(file, EVENT, min(_EVENTS_AT_ONCE, ends[-1] - start))
                checksum = zlib.crc32(events.view(np.uint8).data, checksum)
                self._check(events)
                counts = np.diff(np.clip(ends, start, start + len(events)), prepend=start)
                yield np.repeat(np.arange(self.ranks), counts), events
        if checksum != self.about.checksum:
            raise DamagedInput("is damaged: its events do not match their checksum", file=self.path)

    def _check(self, events: Events) -> None:
        op = events["op"]
        has_peer = (op >= Op.SEND) & (op <= Op.PROBE)
        faults: list[Any] = [
            (op < Op.LOCAL) | (op > Op.EXCHANGE) | (op == Op.MEMBERS),
            events["call"] >= len(self.about.names),
            has_peer & (events["peer"].view("<u4") >= self.ranks),
            (has_peer | (op >= Op.BARRIER)) & (events["communicator"] >= len(self.about.communicators)),
            *(~((events[name] >= 0) & (events[name] < np.inf)) for name in ("gap", "spent")),
        ]
        if any(fault.any() for fault in faults):
            raise DamagedInput("is damaged: it holds an event that cannot be", file=self.path)
