"""Medians, their confidence intervals, and repeated timing."""

import math
import time
from collections.abc import Callable, Sequence
from statistics import NormalDist

CONFIDENCE = 0.95

# Below this, the clock's own cost and resolution would show in a sample.
_SHORTEST_SAMPLE_S = 1e-3


def median_interval(samples: Sequence[float]) -> tuple[float, float] | None:
    """A 95% interval of the median from order statistics, which assumes nothing about the distribution.

    None for fewer than six samples: even their whole range holds the median less often than that.
    """
    count, tail = len(samples), (1 - CONFIDENCE) / 2
    if count > 1000:
        rank = math.floor((count + 1 + NormalDist().inv_cdf(tail) * math.sqrt(count)) / 2)
    else:
        rank, ways = 0, 1
        while ways / 2**count <= tail:
            rank += 1
            ways += math.comb(count, rank)
    if rank == 0:
        return None
    ordered = sorted(samples)
    return ordered[rank - 1], ordered[-rank]


def interval_of(samples: Sequence[float]) -> tuple[float, float]:
    """That of the median, or the samples' range where they are too few."""
    return median_interval(samples) or (min(samples), max(samples))


def quantile_interval(ordered: Sequence[float], share: float) -> tuple[float, float]:
    """A 95% interval of a quantile of sorted samples. An end is infinite where they are too few to bound it."""
    from scipy.stats import binom  # slow to import

    below, tail = binom(len(ordered), share), (1 - CONFIDENCE) / 2
    low, high = int(below.ppf(tail)) - 1, int(below.isf(tail))
    return ordered[low] if low >= 0 else -math.inf, ordered[high] if high < len(ordered) else math.inf


def time_repeatedly(action: Callable[[], object], samples: int = 9, budget_s: float = 2.0) -> list[float]:
    """Seconds for each call, after a warm-up. Past the budget it stops early, but not before three samples."""
    calls = max(1, min(10_000, int(_SHORTEST_SAMPLE_S / max(_time(action, 1), 1e-9))))
    deadline = time.perf_counter() + budget_s
    seconds: list[float] = []
    while len(seconds) < samples and (len(seconds) < 3 or time.perf_counter() < deadline):
        seconds.append(_time(action, calls))
    return seconds


def _time(action: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        action()
    return (time.perf_counter() - start) / calls
