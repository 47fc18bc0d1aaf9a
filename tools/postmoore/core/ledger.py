"""What became of each part of an input. Every reader keeps a ledger, so that nothing can be dropped in silence."""

from collections import defaultdict
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from postmoore.core.records import LEFT_OUT, Label

Item = int | str  # the number of a line or message, or a name
_MOST_NAMED = 12


class Ledger:
    """The parts of one file, each read or left out. A part that the reader never mentions counts as left out."""

    def __init__(self, file: str | PathLike[str], items: Iterable[Item], noun: str = "line") -> None:
        self.file, self.noun = Path(file), noun
        self.left_out: dict[Item, str] = dict.fromkeys(items, "not understood")  # each with its reason
        self.read: set[Item] = set()

    @classmethod
    def of_lines(cls, file: str | PathLike[str], lines: Iterable[tuple[int, str]]) -> "Ledger":
        """Blank lines hold nothing to account for."""
        return cls(file, (number for number, text in lines if text.strip()))

    def take(self, *items: Item) -> None:
        for item in items:
            if self.left_out.pop(item, None) is not None:
                self.read.add(item)

    def leave_out(self, item: Item, reason: str) -> None:
        self.read.discard(item)
        self.left_out[item] = reason

    def summary(self) -> str:
        """Such as `t.csv: lines 1 to 2 (above the table); line 9 (a total)`, or nothing where all was read."""
        by_reason = defaultdict(list)
        for item, reason in self.left_out.items():
            by_reason[reason].append(item)
        parts = [
            f"{self.noun}{'s' * (len(items) > 1)} {_listed(items)} ({reason})" for reason, items in by_reason.items()
        ]
        return f"{self.file.name}: {'; '.join(parts)}" if parts else ""

    def labels(self) -> dict[str, Label]:
        """For each result that comes from this input. The terminal and the report show the label."""
        return {LEFT_OUT: self.summary()} if self.left_out else {}


def _listed(items: list[Item]) -> str:
    runs: list[list[Item]] = []
    for item in sorted(items, key=lambda item: (isinstance(item, str), item)):
        if runs and isinstance(item, int) and runs[-1][-1] == item - 1:
            runs[-1].append(item)
        else:
            runs.append([item])
    names = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_NAMED]]
    unnamed = sum(map(len, runs[_MOST_NAMED:]))
    return ", ".join(names) + (f" and {unnamed:,} more" if unnamed else "")
