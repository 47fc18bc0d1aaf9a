"""How far a prediction can be trusted: its interval, and whether it lies in the calibrated range."""

import math
from collections.abc import Sequence

import numpy as np

from postmoore.core.files import digest_of
from postmoore.core.output import show
from postmoore.models.fabric.facet import PARAMETERS, Coverage, Fabric
from postmoore.models.fabric.latency import Clock, Floats
from postmoore.models.fabric.planning import Plan

# Of a parameter that no fit has seen: a factor of two is one standard deviation.
PRIOR_SPREAD = math.log(2)
UNKNOWN_ERROR = 0.35

_Z_95 = 1.96
_SAME_NODES = 0.02
_COUNTS_FOR_SCALING = 3
# A change to these shows in the call, or changes no quiet latency.
_NOT_FITTED_WITH = {"calibration", *Fabric.PRICES, "noise_rate", "noise_duration", "sharp", "osts", "total_osts"}
_NOT_FITTED_WITH |= {"device_copy_latency", "device_copy_bandwidth", "pinning_latency"}
_STREAMING = {"streaming_bandwidth", "streaming_latency", "streaming_from"}
_SETTINGS = ("ranks_per_node", "algorithm", "multicast", "channels", "fragment")
_RANGES = ("message_bytes", "communicators", "osts")


def fingerprint(fabric: Fabric) -> dict[str, str]:
    unused = set() if fabric.streaming_bandwidth else _STREAMING
    values = fabric.model_dump(exclude=_NOT_FITTED_WITH | unused) | {"file": fabric.file and digest_of(fabric.file)}
    return {name: f"{v:.6g}" if isinstance(v, float) else str(v or "unset") for name, v in values.items()}


def changed_since_fit(fabric: Fabric) -> list[str]:
    now, then = fingerprint(fabric), fabric.calibration.fabric if fabric.calibration else {}
    return [name for name, value in then.items() if now.get(name) != value]


def interval_factors(plans: Sequence[Plan], fabric: Fabric) -> Floats:
    """A 95% interval runs from the time over its factor to the time times it."""
    covariance, errors = np.eye(len(PARAMETERS)) * PRIOR_SPREAD**2, {}
    if calibration := fabric.calibration:
        fitted = [list(PARAMETERS).index(name) for name in calibration.fitted]
        covariance[np.ix_(fitted, fitted)], errors = calibration.covariance, calibration.errors
    slopes = Clock(plans).sensitivity(fabric)
    variance = np.maximum(np.einsum("ij,jk,ik->i", slopes, covariance, slopes), 0)
    return np.asarray(np.exp(_Z_95 * np.sqrt(variance + [errors.get(p.path, UNKNOWN_ERROR) ** 2 for p in plans])))


def coverage_of(plan: Plan) -> Coverage:
    """The range that holds this plan alone."""
    call, job, tree = plan.call, plan.job, plan.aggregation
    return Coverage(
        offload=plan.path,
        collective=call.collective,
        nodes=job.nodes,
        ranks_per_node=-(-job.ranks // job.nodes),
        switches=tree.switches if tree else max(step.switches for step in plan.steps),
        algorithm=None if tree and not tree.streams else plan.algorithm,
        multicast=tree and (call.multicast or "on"),
        channels=tree and (call.channels or 1),
        fragment=tree and tree.fragment,
        message_bytes=(call.message_bytes,) * 2,
        communicators=(job.communicators,) * 2,
        osts=tree and (tree.osts, tree.osts),
    )


def covering(plans: Sequence[Plan]) -> list[Coverage]:
    """The ranges of each kind of job among the plans."""
    kinds: dict[str, list[Coverage]] = {}
    for each in map(coverage_of, plans):
        kinds.setdefault(each.model_dump_json(exclude=set(_RANGES)), []).append(each)
    covers = []
    for alike in kinds.values():
        ends = {name: [end for each in alike for end in getattr(each, name) or ()] for name in _RANGES}
        covers.append(alike[0].model_copy(update={name: (min(v), max(v)) for name, v in ends.items() if v}))
    return covers


def why_extrapolated(plan: Plan, fabric: Fabric) -> str | None:
    if not (calibration := fabric.calibration):
        return "the fabric is fitted to no measurement"
    if changed := changed_since_fit(fabric):
        return f"{', '.join(changed)} changed since the fit"
    asked, where = coverage_of(plan), "with SHARP" if plan.path == "sharp" else "on the hosts"
    seen = [each for each in calibration.covers if (each.offload, each.collective) == (asked.offload, asked.collective)]
    if not seen:
        return f"the fit saw no {asked.collective} {where}"
    counts = sorted({each.nodes for each in seen if not _outside(asked, each)})
    # Two counts show no law of scaling.
    if len(counts) >= _COUNTS_FOR_SCALING and counts[0] <= asked.nodes <= counts[-1]:
        seen = [each for each in seen if not _outside(asked, each) and each.switches >= asked.switches]
        return None if seen else "the fit saw no job whose nodes lay as far apart"
    if not (near := [each for each in seen if abs(asked.nodes / each.nodes - 1) <= _SAME_NODES]):
        listed = " or ".join(f"{count:,}" for count in sorted({each.nodes for each in seen}))
        return f"the fit saw only {listed} nodes {where}"
    apart = ["nodes that lay closer together"]
    misses = min((_outside(asked, each) + apart * (asked.switches > each.switches) for each in near), key=len)
    return f"the fit saw only {' and '.join(misses)} {where}" if misses else None


def _outside(asked: Coverage, seen: Coverage) -> list[str]:
    """What the fit saw, for each thing in which the plan differs."""
    misses = []
    for name in _RANGES:
        if (span := getattr(seen, name)) and not span[0] <= getattr(asked, name)[0] <= span[1]:
            ends = " to ".join(dict.fromkeys(show(end, "B" if name == "message_bytes" else "") for end in span))
            misses.append(ends if name == "message_bytes" else f"{name} {ends}")
    differing = [name for name in _SETTINGS if getattr(asked, name) != getattr(seen, name)]
    return misses + [f"{name} {getattr(seen, name) or 'aggregation tree'}".replace("_", " ") for name in differing]
