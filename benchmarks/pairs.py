"""Compares two things on a noisy machine: the median ratio of alternating pairs, with its 95% interval."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from postmoore.core.statistics import median_interval


@dataclass(frozen=True)
class Ratio:
    median: float
    low: float
    high: float
    top: float  # the median of each side
    bottom: float

    def __str__(self) -> str:
        return f"{self.median:.3g} ({self.low:.3g} to {self.high:.3g})"


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def ratio(top: Callable[[], float], bottom: Callable[[], float], pairs: int = 15) -> Ratio:
    """Each side returns a figure. After a warm-up they take turns to go first, so that drift cancels."""
    top(), bottom()
    figures = [(top(), bottom()) if turn % 2 else (bottom(), top())[::-1] for turn in range(pairs)]
    ratios = [above / below for above, below in figures]
    low, high = median_interval(ratios) or (min(ratios), max(ratios))
    return Ratio(statistics.median(ratios), low, high, *map(statistics.median, zip(*figures, strict=True)))


def speedup(ours: Callable[[], object], peer: Callable[[], object], pairs: int = 15) -> Ratio:
    """How many times faster `ours` is. `top` is then the peer's time and `bottom` ours."""
    return ratio(lambda: seconds(peer), lambda: seconds(ours), pairs)


def print_figures(rows: Iterable[tuple[str, object, str]]) -> None:
    """A script's whole output: what was measured, the figure and the target, as docs/figures.md shows them."""
    print("| What | Figure | Target |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
