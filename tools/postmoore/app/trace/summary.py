"""The totals of a trace, from one pass over it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postmoore.app.trace.format import Events, Flag, Op, Trace
from postmoore.core.records import LEFT_OUT, WARNING, Label

MATRIX_SIDE = 128
_OFFLOADABLE = (Op.BARRIER, Op.BROADCAST, Op.ALLREDUCE)


def _sums(keys: NDArray[Any], values: NDArray[Any], length: int) -> NDArray[np.int64]:
    """Exact, where bincount's floats would not be."""
    sums = np.zeros(length, np.int64)
    np.add.at(sums, keys, values.astype(np.int64))
    return sums


class Summary:
    def __init__(self, trace: Trace) -> None:
        self.trace, names, side = trace, len(trace.about.names), min(trace.ranks, MATRIX_SIDE)
        # By the call's number.
        self.calls, self.messages, self.sent_bytes, self.unreplayed_calls = np.zeros((4, names), np.int64)
        self.seconds, self.unreplayed_seconds = np.zeros((2, names))
        # By rank.
        self.computing, self.in_mpi = np.zeros((2, trace.ranks))
        # Of messages and of collectives, by the power of two that their size does not exceed.
        self.messages_by_size, self.bytes_by_size, self.collectives_by_size = np.zeros((3, 66), np.int64)
        self.matrix = np.zeros((side, side), np.int64)  # bytes from each block of ranks to each
        self.wildcards = self.failed_polls = self.threaded = 0
        self.offloadable: set[tuple[int, int, int]] = set()  # the group, op and bytes
        for ranks, events in trace.chunks():
            self._add_times(ranks, events)
            is_send = events["op"] == Op.SEND
            self._add_sends(ranks[is_send], events[is_send])
            self._add_collectives(events[events["op"] >= Op.BARRIER])

    def _add_times(self, ranks: NDArray[np.int64], events: Events) -> None:
        call, calls, spent, flags = (np.ascontiguousarray(events[name]) for name in ("call", "calls", "spent", "flags"))
        names, is_foreign = len(self.calls), events["op"] == Op.FOREIGN
        self.calls += _sums(call, calls, names)
        self.seconds += np.bincount(call, spent, names)
        self.unreplayed_calls += _sums(call[is_foreign], calls[is_foreign], names)
        self.unreplayed_seconds += np.bincount(call[is_foreign], spent[is_foreign], names)
        self.computing += np.bincount(ranks, events["gap"], len(self.computing))
        self.in_mpi += np.bincount(ranks, spent, len(self.in_mpi))
        self.wildcards += int(np.count_nonzero(events["op"][flags & Flag.WILDCARD.value > 0] == Op.RECEIVE))
        self.failed_polls += int(calls[flags & Flag.POLL.value > 0].sum())
        self.threaded += int(np.count_nonzero(flags & Flag.OTHER_THREAD.value))

    def _add_sends(self, ranks: NDArray[np.int64], sends: Events) -> None:
        sizes, side = sends["bytes"], len(self.matrix)
        self.messages += np.bincount(sends["call"], minlength=len(self.messages))
        self.sent_bytes += _sums(sends["call"], sizes, len(self.messages))
        self.messages_by_size += np.bincount(classes := _size_classes(sizes), minlength=len(self.messages_by_size))
        self.bytes_by_size += _sums(classes, sizes, len(self.bytes_by_size))
        rows, columns = (each.astype(np.int64) * side // self.trace.ranks for each in (ranks, sends["peer"]))
        self.matrix += _sums(rows * side + columns, sizes, side * side).reshape(side, side)

    def _add_collectives(self, events: Events) -> None:
        self.collectives_by_size += np.bincount(_size_classes(events["bytes"]), minlength=len(self.collectives_by_size))
        is_barred = events["flags"] & Flag.HOSTS_ONLY.value > 0
        events = events[np.isin(events["op"], _OFFLOADABLE) & ~is_barred]
        groups = np.array(self.trace.about.communicators, np.int64)[events["communicator"]]
        self.offloadable |= set(zip(groups.tolist(), events["op"].tolist(), events["bytes"].tolist(), strict=True))

    def totals(self) -> dict[str, float]:
        """Times are means over the ranks, except that of the whole run."""
        totals = {
            "ranks": self.trace.ranks,
            "calls": int(self.calls.sum()),
            "messages": int(self.messages.sum()),
            "sent_bytes": int(self.sent_bytes.sum()),
            "collectives": int(self.collectives_by_size.sum()),
            "compute_s": float(self.computing.mean()),
        }
        if self.trace.about.origin == "modelled":  # it never ran
            return totals
        whole = self.computing + self.in_mpi
        totals |= {"recorded_s": float(whole.max()), "mpi_s": float(self.in_mpi.mean())}
        totals |= {"mpi_percent": float(100 * self.in_mpi.sum() / (whole.sum() or 1))}
        totals |= {"wildcard_receives": self.wildcards, "failed_polls": self.failed_polls}
        return totals | self.unreplayed()

    def unreplayed(self) -> dict[str, float]:
        seconds = float(self.unreplayed_seconds.sum()) / self.trace.ranks
        return {"unreplayed_calls": int(self.unreplayed_calls.sum()), "unreplayed_s": seconds}

    def labels(self, warnings: Sequence[str] = (), notes: Sequence[str] = ()) -> dict[str, Label]:
        """What limits the trace, and so each result that comes from it."""
        about, counts = self.trace.about, self.unreplayed_calls
        foreign = ", ".join(f"{counts[call]:,} of {about.names[call]}" for call in np.flatnonzero(counts))
        doubts = [
            about.partial and f"the trace is partial: {about.partial}",
            foreign and f"some calls cannot be replayed, and keep their recorded time: {foreign}",
            self.threaded and "several threads called MPI, and their calls are taken in one order",
        ]
        texts = {
            WARNING: "; ".join(str(doubt) for doubt in [*doubts, *warnings] if doubt),
            "note": "; ".join([*about.remarks, *notes]),
            LEFT_OUT: about.left_out,
        }
        labels: dict[str, Label] = {"trace_of": about.source, "is_partial": bool(about.partial)}
        return labels | {name: text for name, text in texts.items() if text}


def _size_classes(sizes: NDArray[np.uint64]) -> NDArray[np.int64]:
    """0 for no bytes, and n + 1 for more than 2^(n-1) and up to 2^n."""
    return np.where(sizes > 0, np.frexp(np.maximum(sizes, 1) - 1.0)[1] + 1, 0).astype(np.int64)
