"""One number for a row that may have been run several times, and whether two such numbers really differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

from postmoore.core.records import Metric, Record
from postmoore.core.statistics import CONFIDENCE, median_interval

# "Within noise" promises something only if a change of this size would have been seen, this often.
_TELLING_CHANGE = 0.10
_POWER = 0.8

Outcome = Literal["better", "worse", "different", "same", "within noise", "too few repeats"]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def _t_quantile(freedom: float, probability: float) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(freedom, probability))


def _mean_and_variance(values: Sequence[float]) -> tuple[float, float]:
    """The variance is that of the mean."""
    mean = math.fsum(values) / len(values)
    return mean, math.fsum((value - mean) * (value - mean) for value in values) / (len(values) - 1) / len(values)


def estimate(jobs: Sequence[Record], metric: str) -> Estimate:
    """The median over the jobs. Samples from one process are not independent, so they count only alone."""
    values = [record.metrics[metric] for record in jobs]
    if len(values) == 1:
        low, high = jobs[0].interval(metric)
    elif min(values) == max(values):
        low, high = jobs[0].intervals.get(metric, (values[0], values[0]))  # repeating a model narrows nothing
    elif interval := median_interval(values):
        low, high = interval
    else:
        is_positive = min(values) > 0
        mean, variance = _mean_and_variance([math.log(value) for value in values] if is_positive else values)
        half = _t_quantile(len(values) - 1, (1 + CONFIDENCE) / 2) * math.sqrt(variance)
        low, high = (_exp(mean - half), _exp(mean + half)) if is_positive else (mean - half, mean + half)
    middle = median(values)
    return Estimate(middle, min(low, middle), max(high, middle))


def _exp(power: float) -> float:
    return math.exp(min(power, 700))


@dataclass(frozen=True)
class Difference:
    """Of one metric between two rows."""

    value: float
    reference: float
    better: Literal["lower", "higher"] | None
    is_exact: bool = False
    p_value: float | None = None  # None where either side has a single job
    interval: tuple[float, float] | None = None  # of the ratio
    visible_change: float | None = None  # the smallest share that would have been seen
    is_real: bool = False

    @property
    def ratio(self) -> float | None:
        return self.value / self.reference if self.value > 0 and self.reference > 0 else None

    @property
    def gain(self) -> float | None:
        """The ratio, turned so that above one is better."""
        if self.better and self.value == self.reference:
            return 1.0
        return None if self.ratio is None or not self.better else self.ratio ** (1 if self.better == "higher" else -1)

    @property
    def outcome(self) -> Outcome:
        if self.is_real and self.value != self.reference:
            is_better = (self.value > self.reference) == (self.better == "higher")
            return "different" if self.better is None else "better" if is_better else "worse"
        if self.is_exact:
            return "same"
        is_telling = self.p_value is not None and (self.visible_change or math.inf) <= _TELLING_CHANGE
        return "within noise" if is_telling else "too few repeats"

    @property
    def verdict(self) -> str:
        if self.outcome not in ("within noise", "too few repeats"):
            return self.outcome
        if self.visible_change is None:
            return f"{self.outcome} (one job shows no change for certain)" if self.p_value is None else self.outcome
        size = f"{self.visible_change:.1%}" if self.visible_change < 1 else f"a factor of {1 + self.visible_change:.3g}"
        if self.p_value is None:
            return f"{self.outcome} (one job; its own samples would hide a change of {size})"
        return f"{self.outcome} (a change under {size} could be missed)"


def difference(
    jobs: Sequence[Record], others: Sequence[Record], name: str, metric: Metric, rows: int = 1
) -> Difference:
    """Welch's test on the logarithms of the jobs' values. `rows` is the size of the table that it is part of."""
    sides = [[record.metrics[name] for record in side] for side in (jobs, others)]
    found = Difference(median(sides[0]), median(sides[1]), metric.better)
    if not metric.is_noisy and all(min(side) == max(side) for side in sides):
        return replace(found, is_exact=True, is_real=not math.isclose(found.value, found.reference, rel_tol=1e-9))
    if min(map(len, sides)) < 2:
        first, other = estimate(jobs, name), estimate(others, name)
        if min(first.low, other.low) <= 0:
            return found
        low, high = first.low / other.high, first.high / other.low
        return replace(found, interval=(low, high), visible_change=math.sqrt(high / low) - 1 or None)
    is_positive = min(map(min, sides)) > 0
    (mean, variance), (other_mean, other_variance) = (
        _mean_and_variance([math.log(value) for value in side] if is_positive else side) for side in sides
    )
    error = math.sqrt(variance + other_variance)
    if error == 0:
        return replace(found, is_exact=True, is_real=found.value != found.reference)
    share = variance / (variance + other_variance)
    freedom = 1 / (share**2 / (len(jobs) - 1) + (1 - share) ** 2 / (len(others) - 1))
    from scipy.special import stdtr

    p_value = 2 * float(stdtr(freedom, -abs(mean - other_mean) / error))
    if not is_positive:
        return replace(found, p_value=p_value)
    half = _t_quantile(freedom, (1 + CONFIDENCE) / 2) * error
    ratio = found.value / found.reference
    interval = min(ratio, _exp(mean - other_mean - half)), max(ratio, _exp(mean - other_mean + half))
    needed = _t_quantile(freedom, 1 - (1 - CONFIDENCE) / 2 / rows) + _t_quantile(freedom, _POWER)
    return replace(found, p_value=p_value, interval=interval, visible_change=_exp(needed * error) - 1)


def judged_together(differences: Sequence[Difference]) -> list[Difference]:
    """Holm's method: a whole table of unchanged rows calls any of them real at most 5% of the time."""
    judged = list(differences)
    tested = sorted((each.p_value, index) for index, each in enumerate(judged) if each.p_value is not None)
    for rank, (p_value, index) in enumerate(tested):
        if p_value > (1 - CONFIDENCE) / (len(tested) - rank):
            break
        judged[index] = replace(judged[index], is_real=True)
    return judged
