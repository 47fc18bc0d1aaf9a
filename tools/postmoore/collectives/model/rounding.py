"""How an algorithm's order of summation changes a floating-point result."""

import math

import numpy as np

from postmoore.collectives.ranks.elements import order_sensitive
from postmoore.models.fabric.planning import Plan
from postmoore.models.fabric.schedules import execute

_ELEMENTS = 256


def rounding_of(plan: Plan, datatype: str) -> dict[str, float]:
    """On the values with which `collectives run` tests whether sums repeat."""
    values = np.array([order_sensitive(datatype, rank, _ELEMENTS) for rank in range(plan.job.ranks)])
    result = execute(plan.rounds(), values, np.add)[0]
    # One exact sum of the terms and the result leaves the error itself, even for float64.
    errors = [abs(math.fsum([*terms, -got])) for terms, got in zip(values.T.tolist(), result.tolist(), strict=True)]
    return {
        "rounding_error": float(np.mean(errors / np.abs(values).sum(axis=0, dtype=float))),
        "reordered_fraction": float(np.mean(result != np.add.accumulate(values)[-1])),
    }
