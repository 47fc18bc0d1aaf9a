"""What each improvement would give, and how much more latency the application bears."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from postmoore.app.replay.metrics import TOLERANCES
from postmoore.app.replay.simulation import Case, Simulation
from postmoore.app.replay.speeds import delayed, scaled
from postmoore.core.records import Result

_CLOSE = 0.005  # of the added time that is looked for
_MOST_TRIALS = 30
_LONGEST_LATENCY = 100.0


def add_gains(result: Result, simulation: Simulation, case: Case) -> None:
    changes = {
        "half_latency_speedup": replace(case, fabric=scaled(case.fabric, latency=0.5)),
        "double_bandwidth_speedup": replace(case, fabric=scaled(case.fabric, bandwidth=2)),
        "faster_nodes_speedup": replace(case, speed=2 * case.speed),
    }
    seconds = result.metrics["time_s"]
    result.metrics |= {name: seconds / simulation.seconds(changed) for name, changed in changes.items()}
    known = {0.0: 0.0}
    for name, share in TOLERANCES.items() if simulation.job.nodes > 1 else ():

        def slowdown(latency: float) -> float:
            return simulation.seconds(replace(case, fabric=delayed(case.fabric, latency))) / seconds - 1

        if latency := _latency_for(share, slowdown, known, first=case.fabric.message_latency):
            result.metrics[name] = latency


def add_sharp(result: Result, simulation: Simulation, case: Case, premium: float | None) -> None:
    """SHARP against the hosts, whichever of them this replay used. Both suffer the same error in their messages."""

    def speedup(host_error: int = 0, switch_error: int = 0) -> float:
        on_hosts = replace(case, offload="host", host_error=host_error)
        in_network = replace(on_hosts, offload="sharp", switch_error=switch_error)
        return simulation.seconds(on_hosts) / simulation.seconds(in_network)

    low = value = high = speedup() if simulation.switches.plans else 1.0
    if simulation.switches.plans:
        # The errors of the hosts and of the switches are independent, so their effects add as squares.
        effects = np.log([[speedup(host_error=end), speedup(switch_error=end)] for end in (-1, 1)]) - np.log(value)
        low = value / float(np.exp(np.hypot(*effects.min(axis=0, initial=0))))
        high = value * float(np.exp(np.hypot(*effects.max(axis=0, initial=0))))
    # A system that is so much faster does the same work for the same money if it costs so much more.
    result.metrics |= {"sharp_speedup": value, "sharp_worth_percent": 100 * (value - 1)}
    result.intervals |= {"sharp_speedup": (low, high), "sharp_worth_percent": (100 * (low - 1), 100 * (high - 1))}
    if premium is not None:
        result.metrics["sharp_premium_percent"] = 100 * premium
        verdict = "worth it" if low > 1 + premium else "not worth it" if high <= 1 + premium else "undecided"
        result.labels["sharp_verdict"] = verdict


def _latency_for(
    share: float, slowdown: Callable[[float], float], known: dict[float, float], first: float
) -> float | None:
    """The slowdown is flat while overlap hides the latency, and then nearly a line. Adds its trials to `known`."""
    for _ in range(_MOST_TRIALS):
        if close := [latency for latency, found in known.items() if abs(found - share) <= _CLOSE * share]:
            return close[0]
        above = sorted(latency for latency, found in known.items() if found > share)
        below = sorted(latency for latency in known if not above or latency < above[0])
        low, high = below[-1], above[0] if above else _LONGEST_LATENCY
        if high - low <= _CLOSE * high:
            return high if above else None
        rising = [latency for latency in below[-2:] if known[latency] > 0 or not latency]
        guess = 0.0
        if len(line := above[:2] if len(above) > 1 else [*rising, *above][-2:]) == 2:
            (near, far), rise = line, known[line[1]] - known[line[0]]
            guess = near + (share - known[near]) * (far - near) / rise if rise > 0 else 0.0
        if not low < guess < high:
            guess = (low + high) / 2 if above else min(30 * low or first, high)
        known[guess] = slowdown(guess)
    return None
