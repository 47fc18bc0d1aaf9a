"""Judges a fit on points that it has not seen."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from postmoore.collectives.fit.observations import Observation
from postmoore.models.fabric.corrections import corrections_for, factors_from
from postmoore.models.fabric.facet import Correction, Fabric
from postmoore.models.fabric.latency import Clock

BETWEEN, SETTINGS, TOP, NODES = "sizes between", "settings", "top sizes", "node counts"

_FOLDS = 4
_LINE_POINTS = 3

Errors = list[tuple[int, float]]  # a point's number, and predicted over observed less one


def corrections_of(points: Sequence[Observation], fabric: Fabric) -> tuple[Correction, ...]:
    return corrections_for([point.plan for point in points], [point.seconds for point in points], fabric)


def errors_of(
    points: Sequence[Observation], numbers: Sequence[int], fabric: Fabric, corrections: Sequence[Correction] = ()
) -> Errors:
    plans = [points[number].plan for number in numbers]
    predicted = Clock(plans).seconds(fabric) * factors_from(corrections, plans)
    return [(n, float(value / points[n].seconds - 1)) for n, value in zip(numbers, predicted, strict=True)]


def left_out_errors(points: Sequence[Observation], fit: Callable[[list[Observation]], Fabric]) -> dict[str, Errors]:
    """For each way of leaving points out. Each fold is fitted anew, without knowledge of the whole fit."""
    found: dict[str, Errors] = {}
    for check, numbers in _folds(points):
        if numbers:
            rest = [point for number, point in enumerate(points) if number not in numbers]
            fabric = fit(rest)
            found.setdefault(check, []).extend(errors_of(points, numbers, fabric, corrections_of(rest, fabric)))
    return found


def _folds(points: Sequence[Observation]) -> Iterator[tuple[str, list[int]]]:
    curves = _curves(points)
    for fold in range(_FOLDS):
        yield BETWEEN, [number for curve in curves for number in curve[1:-1][fold::_FOLDS]]
    everything = range(len(points))
    for job in _split(everything, lambda n: (points[n].plan.path, points[n].params["nodes"])):
        settings: list[Callable[[int], Any]] = [
            lambda n: points[n].params["osts"],
            lambda n: points[n].plan.job.communicators,
            lambda n: points[n].plan.job.ranks if points[n].params["nodes"] else None,
        ]
        for setting in settings:
            yield from ((SETTINGS, part) for part in _split(job, setting) if len(part) < len(job))
    yield TOP, [number for curve in curves for number in _top(curve)]
    for path in _split(everything, lambda n: points[n].plan.path):
        yield from ((NODES, part) for part in _split(path, lambda n: points[n].plan.job.nodes) if len(part) < len(path))


def _split(numbers: Sequence[int], key: Callable[[int], Any]) -> list[list[int]]:
    parts: dict[Any, list[int]] = {}
    for number in numbers:
        parts.setdefault(key(number), []).append(number)
    return list(parts.values())


def _curves(points: Sequence[Observation]) -> list[list[int]]:
    """Points that differ only in size, by rising size."""
    rising = sorted(range(len(points)), key=lambda n: points[n].params["message_bytes"])
    return _split(rising, lambda n: (points[n].plan.job, *(points[n].params | {"message_bytes": 0}).values()))


def _top(curve: list[int]) -> list[int]:
    return curve[-((len(curve) + 2) // 4) :] if len(curve) >= 4 else []


def log_log_errors(points: Sequence[Observation]) -> Errors:
    """Of a straight line through the logarithms of the last three sizes below the top quarter."""
    errors = []
    for curve in filter(_top, _curves(points)):
        size, time = np.log([(points[n].params["message_bytes"], points[n].seconds) for n in curve]).T
        seen = slice(len(curve) - len(_top(curve)) - _LINE_POINTS, len(curve) - len(_top(curve)))
        off = np.expm1(np.polyval(np.polyfit(size[seen], time[seen], 1), size) - time)
        errors += list(zip(curve, off.tolist(), strict=True))[seen.stop :]
    return errors


def run_to_run_spread(points: Sequence[Observation]) -> float | None:
    """The median error of taking the other jobs' median for a job. No model can be expected to do better."""
    errors = [
        abs(statistics.median(point.jobs[:place] + point.jobs[place + 1 :]) / job - 1)
        for point in points
        if len(point.jobs) > 1
        for place, job in enumerate(point.jobs)
    ]
    return statistics.median(errors) if errors else None
