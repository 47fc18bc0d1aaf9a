"""Joins the files that the recorder leaves, one for each rank, into a trace."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from postmoore.app.limits import MAX_RANKS
from postmoore.app.trace.format import EVENT, WITH_PEER, About, Events, Op, Run, Writer, members_of
from postmoore.core.errors import DamagedInput
from postmoore.core.files import whole_file

# Written before the program starts, so that the folder can be read whatever ends the run.
ABOUT = "about.json"
_AGAIN = "again"
_EVENTS_AT_ONCE = 2**18


def world_sizes(folder: Path) -> set[int]:
    return {int(found[1]) for file in folder.iterdir() if (found := re.fullmatch(r"\d+-of-(\d+)\.events", file.name))}


def join_ranks(folder: Path, output: Path, problem: str | None = None) -> None:
    """`problem` says what ended the run early, where that is known."""
    try:
        about = About.model_validate_json((folder / ABOUT).read_bytes())
    except ValidationError as error:
        raise DamagedInput("is damaged", file=folder / ABOUT) from error
    sizes = world_sizes(folder)
    if not 0 < (ranks := max(sizes, default=0)) <= MAX_RANKS:
        raise DamagedInput("holds no rank's events", file=folder)
    if len(sizes) > 1 or (folder / _AGAIN).exists():
        about.left_out = "a further MPI job, which the program started"
    numbering, unfinished = _Numbering(), []
    with whole_file(output) as temporary, temporary.open("wb") as file:
        writer = Writer(file, ranks)
        for rank in range(ranks):
            events = _events_in(folder / f"{rank}-of-{ranks}.events")
            numbering.start_rank(events)
            for start in range(0, len(events), _EVENTS_AT_ONCE):
                writer.add(rank, numbering.translated(events[start : start + _EVENTS_AT_ONCE]))
            if not len(events) or events[-1]["op"] != Op.END:
                unfinished.append(rank)
        if unfinished:
            about.partial = f"{len(unfinished):,} of {ranks:,} ranks did not reach MPI_Finalize"
            about.partial += f", as {problem}" if problem else ""
        about.groups = [list(runs) for runs in numbering.groups]
        about.communicators = [group for group, _ in numbering.communicators]
        writer.finish(about)


def _events_in(path: Path) -> Events:
    """A rank that was killed leaves zeros after its last event."""
    count = path.stat().st_size // EVENT.itemsize if path.exists() else 0
    if not count:
        return np.zeros(0, EVENT)
    events = np.memmap(path, EVENT, "r", shape=count)
    return events[: np.count_nonzero(events["op"])]


class _Numbering:
    """Communicators with the same ranks are made in the same order on each, which tells them apart."""

    def __init__(self) -> None:
        self.groups: dict[tuple[Run, ...], int] = {}
        self.communicators: dict[tuple[int, int], int] = {}
        self._members, self._starts = np.zeros(0, np.int64), [0]  # of all groups, one after another
        self._numbers, self._first_members = np.zeros((2, 0), np.int64)  # by the current rank's own numbers

    def start_rank(self, events: Events) -> None:
        runs: dict[int, list[Run]] = {}
        for own, *run in events[events["op"] == Op.MEMBERS][["communicator", "peer", "tag", "bytes"]].tolist():
            runs.setdefault(own, []).append(tuple(run))
        seen: Counter[int] = Counter()
        known, numbers, firsts = len(self.groups), [], []
        for key in map(tuple, runs.values()):
            group = self.groups.setdefault(key, len(self.groups))
            if group + 1 == len(self._starts):
                self._starts.append(self._starts[-1] + sum(length for *_, length in key))
            seen[group] += 1
            numbers.append(self.communicators.setdefault((group, seen[group]), len(self.communicators)))
            firsts.append(self._starts[group])
        if len(self.groups) > known:
            self._members = np.concatenate([self._members, *map(members_of, list(self.groups)[known:])])
        self._numbers, self._first_members = np.array(numbers, np.int64), np.array(firsts, np.int64)

    def translated(self, events: Events) -> Events:
        """With the trace's numbers for communicators, and peers as ranks of the whole job."""
        events = np.array(events[events["op"] != Op.MEMBERS])
        own, has_peer = events["communicator"].copy(), np.isin(events["op"], WITH_PEER)
        events["peer"][has_peer] = self._members[self._first_members[own[has_peer]] + events["peer"][has_peer]]
        events["communicator"] = self._numbers[own]
        return events
