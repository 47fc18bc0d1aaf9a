"""One number for a row that may have been run several times, with its uncertainty."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from postmoore.core.records import Record
from postmoore.core.statistics import CONFIDENCE, median_interval


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def estimate(repeats: Sequence[Record], metric: str) -> Estimate:
    """The median over the repeats. Samples from one process are not independent, so they count only alone."""
    values = [record.metrics[metric] for record in repeats]
    middle = statistics.median(values)
    if len(values) == 1:
        samples = repeats[0].samples.get(metric) or values
        low, high = median_interval(samples) or (min(samples), max(samples))
    elif interval := median_interval(values):
        low, high = interval
    else:
        from scipy.special import stdtrit  # slow to import

        spread = statistics.stdev(values) / math.sqrt(len(values))
        half = float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)) * spread
        low, high = statistics.mean(values) - half, statistics.mean(values) + half
    return Estimate(middle, min(low, middle), max(high, middle))
