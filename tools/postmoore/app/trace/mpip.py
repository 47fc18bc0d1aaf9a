"""Reads an mpiP report. It has totals for each rank and call site, and neither order nor peers."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from postmoore.app.limits import MAX_RANKS
from postmoore.core.errors import DamagedInput, InputError
from postmoore.core.ledger import Ledger
from postmoore.core.text import numbered_lines

_RANKS, _TIMES, _SIZES = "MPI Time (seconds)", "Callsite Time statistics", "Callsite Message Sent statistics"
# These repeat what the three above hold.
_SUMMARIES = ("Callsites", "Aggregate", "End of Report")
_SENDS = re.compile(r"I?[bsr]?send(recv(_replace)?)?", re.IGNORECASE)
_COLLECTIVES = re.compile(
    r"I?(barrier|bcast|(all)?reduce|(all)?gather|scatter|alltoall|reduce_scatter|(ex)?scan)([vw]|_block)?",
    re.IGNORECASE,
)


@dataclass
class Site:
    """One rank's calls from one place in the program."""

    name: str
    number: int
    rank: int
    calls: int
    seconds: float = 0.0
    sent_bytes: float = 0.0

    @property
    def is_send(self) -> bool:
        return bool(_SENDS.fullmatch(self.name))

    @property
    def collective(self) -> str | None:
        found = _COLLECTIVES.fullmatch(self.name)
        return found[1].lower() if found else None


@dataclass
class Profile:
    ledger: Ledger
    run_seconds: dict[int, float] = field(default_factory=dict)  # by rank
    mpi_seconds: dict[int, float] = field(default_factory=dict)
    sites: dict[tuple[int, int], Site] = field(default_factory=dict)  # by their number and rank

    @property
    def ranks(self) -> int:
        return len(self.run_seconds)


def read_profile(path: Path) -> Profile:
    lines = [(number, " ".join(line.split())) for number, line in numbered_lines(path)]
    if not any(line.startswith("@ mpiP") for _, line in lines):
        fix = "Give a file of `app record` or `app generate`, an OTF2 anchor file (.otf2), or an mpiP report."
        raise InputError("is no trace and no mpiP report", file=path, fix=fix)
    profile, title, titles = Profile(Ledger.of_lines(path, lines)), "", []
    for number, line in lines:
        if line.startswith("@---"):
            title = line.strip("@- ")
            if title in titles:
                raise InputError("holds a second report", file=path, line=number, fix="Keep each in its own file.")
            titles.append(title)
        words = line.split()
        is_frame = not line.strip("-") or line.startswith("@") or words[0] in ("Task", "Name") or "*" in words
        if is_frame or (title.startswith(_SUMMARIES) and not title.startswith("End")):
            profile.ledger.take(number)
        elif title.startswith((_RANKS, _TIMES, _SIZES)):
            try:
                _take_row(profile, title, words)
            except ValueError:
                raise DamagedInput(f"'{line}' is no row of '{title}'", file=path, line=number) from None
            profile.ledger.take(number)
    if not title.startswith("End of Report"):
        raise DamagedInput("is cut short: 'End of Report' is missing", file=path)
    ranks = set(profile.run_seconds)
    if not profile.sites or ranks != set(range(len(ranks))) or not {s.rank for s in profile.sites.values()} <= ranks:
        raise InputError("lacks the figures of some ranks", file=path, fix="Run mpiP without its concise format, -c.")
    return profile


def _take_row(profile: Profile, title: str, words: list[str]) -> None:
    if title.startswith(_RANKS):
        rank, run, mpi, _ = _numbers(words)
        if rank >= MAX_RANKS:
            raise ValueError(rank)
        profile.run_seconds[int(rank)], profile.mpi_seconds[int(rank)] = run, min(mpi, run)
        return
    number, rank, calls, _, mean, _, *rest = _numbers(words[1:])
    site = profile.sites.setdefault((int(number), int(rank)), Site(words[0], int(number), int(rank), int(calls)))
    if title.startswith(_TIMES):
        _, _ = rest
        site.seconds = calls * mean / 1000
    else:
        (site.sent_bytes,) = rest


def _numbers(words: list[str]) -> list[float]:
    numbers = [float(word) for word in words]
    if not all(0 <= number < math.inf for number in numbers):
        raise ValueError(words)
    return numbers
