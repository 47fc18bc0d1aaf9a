"""What late ranks and detours on the cores add to a collective."""

import math

import numpy as np
from scipy.special import chndtr, ndtr


def skew_delay(skew: float, ranks: int, collective: str) -> float:
    """The mean wait for one late rank. Nobody waits for the last rank of a broadcast."""
    return 0.0 if collective == "broadcast" else skew * (ranks - 1) / ranks


def noise_delay(rate: float, duration: float, window: float, cores: int) -> float:
    """The mean of the most time that any core loses to detours that start in `window` or are under way before it.

    Detours come at random and have exponential lengths, so a core's loss is a Poisson number of them.
    """
    expected = rate * (window + duration)
    if not expected or not duration:
        return 0.0
    # Where the loss of the unluckiest core can lie, in mean lengths.
    root, reach = math.sqrt(expected), math.sqrt(math.log(cores) + 20)
    loss = np.linspace(max(0, root - reach) ** 2, (root + reach) ** 2, 2000)
    exceeds = chndtr(2 * expected, 2, 2 * loss) if expected < 1e4 else ndtr(math.sqrt(2) * (root - np.sqrt(loss)))
    any_exceeds = -np.expm1(cores * np.log1p(-np.minimum(exceeds, 1 - 1e-16)))
    return duration * float(loss[0] + np.trapezoid(any_exceeds, loss))
