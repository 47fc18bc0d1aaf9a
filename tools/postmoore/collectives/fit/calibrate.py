"""Finds the parameters with which the model comes closest to some observations."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.optimize import least_squares

from postmoore.collectives.fit.observations import Observation
from postmoore.models.fabric.facet import PARAMETERS, Fabric
from postmoore.models.fabric.latency import Clock, Floats
from postmoore.models.fabric.planning import STREAMING

# A slight pull towards the target's own values settles what the points leave open.
_PULL = 0.01
# Larger errors count by their size and not its square, so that a few wild points do not decide the fit.
_WILD = 0.1
_FEWEST_LONG_SIZES = 3
_LARGEST_EAGER_LIMIT = 2**18
_FEWEST_SIZES_FOR_RAMP = 5
_FIRST_RAMP = 2**14
_LIMITS = {"s": (1e-10, 1.0), "B": (1, 2**40), "B/s": (1e4, 1e15)}


def calibrate(points: Sequence[Observation], start: Fabric, keep: Collection[str]) -> Fabric:
    clock, observed = Clock([point.plan for point in points]), np.log([point.seconds for point in points])
    sizes = sorted({point.params["message_bytes"] for point in points if point.plan.steps} - {0})
    limits = [] if "eager_limit" in keep else [s for s in sizes[1:-_FEWEST_LONG_SIZES] if s <= _LARGEST_EAGER_LIMIT]
    trials = []
    if streamed := [point.seconds for point in points if point.plan.algorithm == STREAMING]:
        start = start.model_copy(update={"streaming_latency": start.streaming_latency or min(streamed) / 2})
    for limit in dict.fromkeys([start.eager_limit, *limits]):
        has_ramp = "ramp_size" not in keep and sum(size > limit for size in sizes) >= _FEWEST_SIZES_FOR_RAMP
        changes = {"eager_limit": limit, "ramp_size": start.ramp_size or has_ramp * _FIRST_RAMP}
        trials.append(_solve(clock, observed, start.model_copy(update=changes), keep))
    return min(trials, key=lambda trial: round(trial[0], 6))[1]


def free_parameters(clock: Clock, fabric: Fabric, keep: Collection[str]) -> list[str]:
    """Those that bear on some point, or would if a rate that now limits it were higher."""
    fast = fabric.model_copy(update={"link_bandwidth": None})
    trials = [fast.model_copy(update={name: 1e15}) for name in ("aggregation_bandwidth", "shared_bandwidth")]
    bears = np.any([clock.sensitivity(each).any(axis=0) for each in trials], axis=0)
    return [name for name, does in zip(PARAMETERS, bears, strict=True) if does and name not in keep]


def _solve(clock: Clock, observed: Floats, start: Fabric, keep: Collection[str]) -> tuple[float, Fabric]:
    names = free_parameters(clock, start, keep)
    low, high = np.log([_LIMITS[PARAMETERS[name]] for name in names]).reshape(-1, 2).T
    first = np.clip(np.log([getattr(start, name) for name in names]), low, high)

    def fabric_at(logs: Floats) -> Fabric:
        return start.model_copy(update=dict(zip(names, np.exp(logs).tolist(), strict=True)))

    def residuals(logs: Floats) -> Floats:
        return np.concatenate([np.log(clock.seconds(fabric_at(logs))) - observed, _PULL * (logs - first)])

    if not names:
        return float(np.square(residuals(first)).sum()), start
    found = least_squares(residuals, first, bounds=(low, high), loss="soft_l1", f_scale=_WILD, ftol=1e-5)
    return float(found.cost), fabric_at(found.x)
