"""What each improvement would give, and how much more latency the application bears."""

from collections.abc import Callable
from dataclasses import replace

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

    def speedup(error: int) -> float:
        on_hosts = replace(case, offload="host", host_error=error)
        return simulation.seconds(on_hosts) / simulation.seconds(
            replace(on_hosts, offload="sharp", switch_error=-error)
        )

    value, *ends = map(speedup, (0, -1, 1)) if simulation.switches.plans else (1.0,)
    low, high = min([value, *ends]), max([value, *ends])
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
    """The slowdown is nearly piecewise linear, so a line through the last two trials soon hits it. Adds to `known`."""
    for _ in range(_MOST_TRIALS):
        *_, (latency, found) = known.items()
        if abs(found - share) <= _CLOSE * share:
            return latency
        low = max(each for each, value in known.items() if value < share)
        high = min((each for each, value in known.items() if value > share and each > low), default=None)
        if high and high - low <= _CLOSE * high:
            return high
        if low >= _LONGEST_LATENCY:
            return None
        (x0, y0), (x1, y1) = list(known.items())[-2:] if len(known) > 1 else [(0.0, 0.0)] * 2
        guess = x1 + (share - y1) * (x1 - x0) / (y1 - y0) if y1 != y0 else 0.0
        if not low < guess < (high or 1000 * low):
            guess = (low + high) / 2 if high else 30 * low or first
        known[guess] = slowdown(guess)
    return None
