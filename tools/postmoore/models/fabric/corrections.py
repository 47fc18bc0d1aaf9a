"""Real curves jump where an MPI changes its algorithm or protocol. Where the formulas miss that, the data count."""

from collections.abc import Sequence

import numpy as np

from postmoore.models.fabric.facet import Correction, Coverage, Fabric
from postmoore.models.fabric.latency import Clock, Floats
from postmoore.models.fabric.planning import Plan
from postmoore.models.fabric.trust import changed_since_fit, coverage_of

# With a smaller mean residual, a correction would mostly copy the noise.
_WORTH_CORRECTING = 0.05
# Between sizes that are farther apart, the formulas say more than the neighbours do.
_WIDEST_GAP = 4


def _job_of(plan: Plan) -> Coverage:
    """The same along a curve, whichever algorithm is picked for a size."""
    return coverage_of(plan).model_copy(update={"algorithm": plan.call.algorithm, "message_bytes": (0, 0)})


def corrections_for(plans: Sequence[Plan], observed: Sequence[float], fabric: Fabric) -> tuple[Correction, ...]:
    curves: dict[Coverage, dict[int, list[float]]] = {}
    for plan, factor in zip(plans, np.divide(observed, Clock(plans).seconds(fabric)), strict=True):
        if size := plan.call.message_bytes:
            curves.setdefault(_job_of(plan), {}).setdefault(size, []).append(factor)
    corrections = []
    for job, curve in curves.items():
        factors = {size: float(f"{np.median(curve[size]):.4g}") for size in sorted(curve)}
        if len(factors) > 1 and np.mean(np.abs(np.log(list(factors.values())))) > _WORTH_CORRECTING:
            job = job.model_copy(update={"message_bytes": (min(factors), max(factors))})
            corrections.append(Correction(job=job, factors=factors))
    return tuple(corrections)


def factors_from(corrections: Sequence[Correction], plans: Sequence[Plan]) -> Floats:
    """Along straight lines between logarithms, and 1 for every other job or size."""
    curves = {each.job.model_copy(update={"message_bytes": (0, 0)}): each.factors for each in corrections}
    found = np.ones(len(plans))
    for number, plan in enumerate(plans if curves else ()):
        factors, size = curves.get(_job_of(plan), {}), plan.call.message_bytes
        below, above = [seen for seen in factors if 0 < seen <= size], [seen for seen in factors if seen >= size]
        if below and above and min(above) <= _WIDEST_GAP * max(below):
            ends = [max(below), min(above)]
            found[number] = np.exp(np.interp(np.log(size), np.log(ends), np.log([factors[end] for end in ends])))
    return found


def correction_factors(plans: Sequence[Plan], fabric: Fabric) -> Floats:
    """They hold only for the fabric as it was fitted."""
    corrections = fabric.calibration and fabric.calibration.corrections
    return factors_from(corrections if corrections and not changed_since_fit(fabric) else (), plans)
