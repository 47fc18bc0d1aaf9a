"""Converts an OTF2 trace, such as Score-P's."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import _otf2
import numpy as np
import otf2

from postmoore.app.trace.format import EVENT, About, Events, Flag, Op, Run, Writer
from postmoore.core.errors import DamagedInput
from postmoore.core.ledger import Ledger

_PACKED = struct.Struct("<BBHiiIQIIff")
_ENVELOPE = struct.Struct("<iiI")  # the peer, tag and communicator, from an event's fifth byte
# OTF2 gives the bytes that a rank sent and received in all. By operation: our op, and whether that is one block.
_COLLECTIVES = {
    "BARRIER": (Op.BARRIER, True),
    "BCAST": (Op.BROADCAST, True),
    "REDUCE": (Op.REDUCE, True),
    "ALLREDUCE": (Op.ALLREDUCE, False),
    **dict.fromkeys(["GATHER", "GATHERV"], (Op.GATHER, True)),
    **dict.fromkeys(["SCATTER", "SCATTERV"], (Op.SCATTER, True)),
    **dict.fromkeys(["ALLGATHER", "ALLGATHERV"], (Op.ALLGATHER, False)),
    **dict.fromkeys(["ALLTOALL", "ALLTOALLV", "ALLTOALLW"], (Op.ALLTOALL, False)),
    **dict.fromkeys(["REDUCE_SCATTER", "REDUCE_SCATTER_BLOCK"], (Op.REDUCE_SCATTER, True)),
    **dict.fromkeys(["SCAN", "EXSCAN"], (Op.SCAN, False)),
}
_FOREIGN = re.compile(r"MPI_((File|Win|Fetch|Compare|I?neighbor)_.*|R?(put|get|accumulate|get_accumulate))", re.I)
# They say nothing of messages or of time.
_NEUTRAL = {"ProgramBegin", "ProgramEnd", "MpiCollectiveBegin", "MpiRequestTest", "CommCreate", "CommDestroy"}


@dataclass
class _Rank:
    events: bytearray = field(default_factory=bytearray)
    left: int | None = None  # when its last call ended
    call: tuple[str, int, int] | None = None  # the one that it is in: its name, its start, and its first event
    requests: dict[int, tuple[int, int]] = field(default_factory=dict)  # by OTF2's number: ours, and its event
    spare: list[int] = field(default_factory=list)
    is_off: bool = False
    has_ended: bool = False

    @property
    def count(self) -> int:
        return len(self.events) // EVENT.itemsize

    def add(self, op: Op, peer: int = 0, tag: int = 0, communicator: int = 0, size: int = 0, request: int = 0) -> None:
        self.events += _PACKED.pack(op, 0, 0, peer, tag, communicator, size, request, 0, 0, 0)

    def open(self, key: int) -> int:
        number = self.spare.pop() if self.spare else len(self.requests) + 2  # 1 is for a Sendrecv
        self.requests[key] = (number, self.count)
        return number

    def close(self, key: int) -> tuple[int, int]:
        number, position = self.requests.pop(key)
        self.spare.append(number)
        return number, position

    def amend(self, position: int, op: Op, peer: int = 0, tag: int = 0, communicator: int = 0, size: int = 0) -> None:
        start = position * EVENT.itemsize
        self.events[start] = op
        _ENVELOPE.pack_into(self.events, start + 4, peer, tag, communicator)
        struct.pack_into("<Q", self.events, start + 16, size)


def convert_otf2(path: Path, output: Path) -> None:
    try:
        with otf2.reader.open(str(path)) as reader:
            converter = _Converter(reader.definitions, path)
            for location, event in reader.events:
                converter.take(location, event)
    except (_otf2.Error, otf2.error.Error, otf2.error.TraceReaderError, KeyError, IndexError, ValueError) as error:
        if isinstance(error, DamagedInput):
            raise
        fix = f"It needs {path.stem}.def and the folder {path.stem} beside it, whole, as Score-P writes them."
        raise DamagedInput(f"cannot be read as OTF2: {error}", file=path, fix=fix) from error
    converter.write(output)


class _Converter:
    def __init__(self, definitions: Any, path: Path) -> None:
        self.path, self.tick = path, 1 / definitions.clock_properties.timer_resolution
        is_world = (otf2.GroupType.COMM_LOCATIONS, otf2.Paradigm.MPI)
        world = next((g.members for g in definitions.groups if (g.group_type, _paradigm(g)) == is_world), None)
        if not world:
            raise DamagedInput("holds no MPI ranks", file=path)
        self.number_of = {location: number for number, location in enumerate(world)}
        self.ranks = [_Rank() for _ in world]
        self.names: dict[str, int] = {}
        self.communicators: dict[Any, tuple[int, list[int]]] = {}
        self.left_out: Counter[str] = Counter()
        self.remarks: dict[str, None] = {}

    def take(self, location: Any, event: Any) -> None:
        kind, number = type(event).__name__, self.number_of.get(location)
        if number is None or self.ranks[number].has_ended:
            self.left_out[f"{kind} of another thread"] += number is None
            return
        rank = self.ranks[number]
        if rank.left is None:
            rank.left = event.time
        if kind in ("Enter", "Leave"):
            if event.region.name.startswith("MPI_"):
                (self._enter if kind == "Enter" else self._leave)(rank, event.region.name, event.time)
        elif kind == "MeasurementOnOff":
            rank.is_off, rank.left = event.measurement_mode == otf2.MeasurementMode.OFF, event.time
            self.remarks["its measurement was switched off for a part of the run, which is not in it"] = None
        elif kind not in _NEUTRAL and not (rank.call and self._communicate(number, kind, event)):
            self.left_out[kind] += 1

    def _enter(self, rank: _Rank, name: str, time: int) -> None:
        rank.call = rank.call or (name, time, rank.count)
        if name == "MPI_Finalize":
            rank.add(Op.END)
            self._leave(rank, name, time)
            rank.has_ended = True

    def _leave(self, rank: _Rank, name: str, time: int) -> None:
        if not rank.call or rank.call[0] != name:
            return
        (_, entered, first), left, rank.call, rank.left = rank.call, rank.left or 0, None, time
        if name in ("MPI_Init", "MPI_Init_thread"):
            rank.events.clear()
            return
        if rank.count == first:
            rank.add(Op.FOREIGN if _FOREIGN.fullmatch(name) else Op.LOCAL)
        elif name.startswith("MPI_Sendrecv") and rank.count == first + 2:
            struct.pack_into("<I", rank.events, first * EVENT.itemsize + 24, 1)
            rank.add(Op.WAIT, request=1)
        events = np.frombuffer(rank.events, EVENT, offset=first * EVENT.itemsize)
        events["call"] = self.names.setdefault(name, len(self.names))
        events["flags"] = Flag.SYNCHRONOUS * ("ssend" in name.lower()) + Flag.BUFFERED * ("bsend" in name.lower())
        events[["calls", "gap", "spent"]][0] = (1, max(entered - left, 0) * self.tick, (time - entered) * self.tick)

    def _communicate(self, number: int, kind: str, event: Any) -> bool:
        """Tells whether the event was understood."""
        rank = self.ranks[number]
        if kind in ("MpiSend", "MpiIsend"):
            request = rank.open(event.request_id) if kind == "MpiIsend" else 0
            rank.add(Op.SEND, *self._envelope(number, event, event.receiver), event.msg_length, request)
        elif kind == "MpiRecv":
            rank.add(Op.RECEIVE, *self._envelope(number, event, event.sender))
        elif kind in ("MpiIrecvRequest", "NonBlockingCollectiveRequest"):
            rank.add(Op.LOCAL, request=rank.open(event.request_id))
        elif kind == "MpiCollectiveEnd" and (collective := self._collective(number, event)):
            rank.add(*collective)
        elif getattr(event, "request_id", None) in rank.requests:
            return self._complete(number, kind, event)
        else:
            return kind == "MpiCollectiveEnd" and "HANDLE" in str(event.collective_op)
        return True

    def _complete(self, number: int, kind: str, event: Any) -> bool:
        rank = self.ranks[number]
        request, position = rank.close(event.request_id)
        if kind == "MpiIrecv":
            rank.amend(position, Op.RECEIVE, *self._envelope(number, event, event.sender))
        elif kind == "NonBlockingCollectiveComplete" and (collective := self._collective(number, event)):
            rank.amend(position, *collective)
        elif kind != "MpiIsendComplete":
            rank.amend(position, Op.LOCAL)
            return kind == "MpiRequestCancelled"
        rank.add(Op.WAIT, request=request)
        return True

    def _communicator(self, number: int, communicator: Any) -> tuple[int, list[int]]:
        is_self = communicator.group.group_type == otf2.GroupType.COMM_SELF
        if (key := (communicator, number if is_self else None)) not in self.communicators:
            members = [number] if is_self else [self.number_of[member] for member in communicator.group.members]
            self.communicators[key] = (len(self.communicators), members)
        return self.communicators[key]

    def _envelope(self, number: int, event: Any, peer: int) -> tuple[int, int, int]:
        communicator, members = self._communicator(number, event.communicator)
        return members[peer], event.msg_tag, communicator

    def _collective(self, number: int, event: Any) -> tuple[Op, int, int, int, int] | None:
        if (name := str(event.collective_op).rpartition(".")[2]) not in _COLLECTIVES:
            return None
        (op, is_one_block), (communicator, members) = _COLLECTIVES[name], self._communicator(number, event.communicator)
        size = event.size_received if op in (Op.BROADCAST, Op.SCATTER, Op.ALLGATHER) else event.size_sent
        if op == Op.SCAN:
            size = (size + event.size_received) // (len(members) + 1)
        elif not is_one_block:
            size = -(-size // len(members))
        if op != Op.BARRIER:
            self.remarks["OTF2 gives totals for collectives, from which their sizes are derived"] = None
        return op, event.root if 0 <= event.root < len(members) else 0, 0, communicator, size

    def write(self, output: Path) -> None:
        of_ranks = [np.frombuffer(rank.events, EVENT) for rank in self.ranks]
        _agree_on_sizes(of_ranks)
        unfinished = sum(not (rank.has_ended or rank.is_off) for rank in self.ranks)
        ledger = Ledger(self.path, [], "event")
        for kind, count in (+self.left_out).items():
            ledger.leave_out(f"{kind} ({count:,})", "not part of a replay")
        groups = list(dict.fromkeys(tuple(members) for _, members in self.communicators.values()))
        runs: list[list[Run]] = [[(member, 1, 1) for member in members] for members in groups]
        about = About(
            source=f"the OTF2 trace {self.path.name}",
            origin="imported",
            names=list(self.names),
            groups=runs,
            communicators=[groups.index(tuple(members)) for _, members in self.communicators.values()],
            partial=f"{unfinished:,} of {len(self.ranks):,} ranks did not reach MPI_Finalize" if unfinished else None,
            remarks=list(self.remarks),
            left_out=ledger.summary() or None,
        )
        with output.open("wb") as file:
            writer = Writer(file, len(self.ranks))
            for number, events in enumerate(of_ranks):
                writer.add(number, events)
            writer.finish(about)


def _paradigm(group: Any) -> Any:
    return getattr(group.paradigm, "paradigm", group.paradigm)


def _agree_on_sizes(of_ranks: list[Events]) -> None:
    """All ranks of a collective must pick the same algorithm, so each takes the largest size that any has."""

    def collectives(events: Events) -> Iterator[tuple[int, tuple[int, int]]]:
        started: Counter[int] = Counter()
        for place in np.flatnonzero(events["op"] >= Op.BARRIER).tolist():
            started[communicator := int(events["communicator"][place])] += 1
            yield place, (communicator, started[communicator])

    largest: dict[tuple[int, int], int] = {}
    for events in of_ranks:
        for place, key in collectives(events):
            largest[key] = max(largest.get(key, 0), events["bytes"][place])
    for events in of_ranks:
        for place, key in collectives(events):
            events["bytes"][place] = largest[key]
