"""The four tests of Baker et al., on each time step."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from postmoore._native import similarity
from postmoore.compress.arrays.field import Array, Slab
from postmoore.compress.science.criteria import Thresholds
from postmoore.compress.science.steps import Timeline, with_gaps


@lru_cache(maxsize=8)
def _binomial_ratios(count: int) -> Array:
    """C(2n, n - j) / C(2n, n) for j from 1, as far as float64 can tell it from zero."""
    j = np.arange(min(count, int(40 * math.sqrt(count)) + 1))
    return np.cumprod((count - j) / (count + j + 1))


@lru_cache(maxsize=4096)
def ks_p_value(gap: int, count: int) -> float:
    """Exact for two samples of `count` points whose distribution functions lie `gap` points apart (Gnedenko)."""
    if gap <= 1:
        return 1.0
    terms = _binomial_ratios(count)[gap - 1 :: gap]
    return float(np.clip(2 * (terms[::2].sum() - terms[1::2].sum()), 0, 1))


class Steps:
    """The time steps of an original, ready to be compared with what any number of codecs return."""

    def __init__(self, timeline: Timeline, original: Slab, names: Sequence[str]) -> None:
        self.timeline, self.missing = timeline, original.missing
        self.values = np.ascontiguousarray(timeline.as_steps(with_gaps(*original)))
        self.counts = self._count(~np.isnan(self.values))
        self.names = [name for name, count in zip(names, self.counts, strict=True) if count]

    def like_original(self, returned: Array) -> Array:
        return np.ascontiguousarray(self.timeline.as_steps(with_gaps(returned, self.missing)))

    def scores(self, returned: Array, tests: Sequence[str], thresholds: Thresholds) -> dict[str, Array]:
        """Each test's figure for each step that has valid points. A step that lost one gets the worst there is."""
        after, kept = self.like_original(returned), self.counts > 0
        is_whole = self._count(np.isfinite(after)) == self.counts
        ways: dict[str, Callable[[], Sequence[float] | Array]] = {
            "pearson": lambda: similarity.pearson(self.values.reshape(-1), after.reshape(-1), after[0].size),
            "ks": lambda: self._ks(after),
            "spatial": lambda: self._spatial(after, thresholds.spatial_tol),
            "ssim": lambda: self._ssim(after),
        }
        with np.errstate(all="ignore"):
            figures = {test: np.asarray(ways[test]()) for test in tests}
        return {
            test: np.where(is_whole & np.isfinite(of_steps), of_steps, float(test == "spatial"))[kept]
            for test, of_steps in figures.items()
        }

    @staticmethod
    def _count(marks: Array) -> Array:
        return np.array([np.count_nonzero(step) for step in marks])

    @cached_property
    def _sorted(self) -> Array:
        return np.sort(self.values.reshape(len(self.values), -1)).reshape(-1)

    def _ks(self, after: Array) -> list[float]:
        ordered = np.sort(after.reshape(len(after), -1))
        gaps = similarity.distribution_gaps(self._sorted, ordered.reshape(-1), ordered.shape[1])
        return [ks_p_value(gap, count) for gap, count in zip(gaps, self.counts.tolist(), strict=True)]

    def _spatial(self, after: Array, tolerance: float) -> Array:
        errors = after - self.values
        np.divide(errors, self.values, out=errors, where=self.values != 0)
        shares: Array = self._count(np.abs(errors, out=errors) > tolerance) / self.counts
        return shares

    def _ssim(self, after: Array) -> Array:
        """A step is as good as its worst slice. One whose valid points all lie at the rim has nothing to fail."""
        rows, columns = after.shape[-2:]
        slices = np.array(similarity.ssim(self.values.reshape(-1), after.reshape(-1), rows, columns))
        worst: Array = np.fmin.reduce(slices.reshape(len(after), -1), axis=1, initial=1.0)
        return worst


@dataclass
class Verdicts:
    """Gathers the tests' figures over blocks of steps."""

    tests: Sequence[str]
    thresholds: Thresholds
    names: list[str] = field(default_factory=list)
    scores: list[dict[str, Array]] = field(default_factory=list)

    def add(self, steps: Steps, returned: Array) -> None:
        if self.tests and steps.names:
            self.names += steps.names
            self.scores.append(steps.scores(returned, self.tests, self.thresholds))

    def join(self, other: "Verdicts") -> None:
        self.names += other.names
        self.scores += other.scores

    def _figures(self) -> dict[str, Array]:
        return {
            test: np.concatenate([of_block[test] for of_block in self.scores]) for test in self.tests if self.scores
        }

    def _passes(self) -> dict[str, Array]:
        limits = self.thresholds
        least = {"pearson": limits.min_pearson, "ks": limits.ks_level, "ssim": limits.min_ssim}
        return {
            test: of_steps <= limits.spatial_share if test == "spatial" else of_steps >= least[test]
            for test, of_steps in self._figures().items()
        }

    def failed(self, pass_share: float = 1.0) -> list[str]:
        """The tests that some step fails, if fewer than `pass_share` of the steps pass them all."""
        passes = self._passes()
        if not passes or np.all(list(passes.values()), axis=0).mean() >= pass_share:
            return []
        return [test for test, step_passes in passes.items() if not step_passes.all()]

    def metrics(self) -> dict[str, float]:
        if not (passes := self._passes()):
            return {}
        found: dict[str, float] = {"steps": len(self.names)}
        found["steps_passed_percent"] = 100 * float(np.all(list(passes.values()), axis=0).mean())
        for test, of_steps in self._figures().items():
            name = {"ks": "ks_p_value", "spatial": "spatial_error_percent"}.get(test, test)
            found[name] = 100 * float(of_steps.max()) if test == "spatial" else float(of_steps.min())
            found[f"{test}_passed_percent"] = 100 * float(passes[test].mean())
        return found | ({"pearson_deficit": 1 - found["pearson"]} if "pearson" in found else {})

    def worst_steps(self) -> dict[str, str]:
        return {
            f"{test}_worst_step": self.names[of_steps.argmax() if test == "spatial" else of_steps.argmin()]
            for test, of_steps in self._figures().items()
        }
