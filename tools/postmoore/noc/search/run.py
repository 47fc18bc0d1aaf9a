"""noc.search: the least bandwidth that meets a deadline, and the best turn length."""

import math
from collections.abc import Callable, Iterator

from postmoore.core.context import Context
from postmoore.core.records import Result
from postmoore.core.targets import Target
from postmoore.core.units import format_quantity
from postmoore.noc.engines.choice import check_simulation, engine_for, warning_about
from postmoore.noc.facet import Noc
from postmoore.noc.search.experiment import SearchParams
from postmoore.noc.traffic.workloads import build_workload
from postmoore.noc.trials import Trials, least_bandwidth

# Up to this many values of M are all tried, since the curve is ragged at its bottom.
_FINEST = 24


def best_turn(time_at: Callable[[int], float], most: int) -> int:
    def rank(turn: int) -> tuple[float, int]:
        return time_at(turn), -turn

    grid = sorted({min(most, round(2 ** (half / 2))) for half in range(2 * math.ceil(math.log2(most)) + 1)})
    while True:
        best = min(grid, key=rank)
        low, high = grid[max(grid.index(best) - 1, 0)], grid[min(grid.index(best) + 1, len(grid) - 1)]
        if high - low <= _FINEST:
            return min(range(low, high + 1), key=rank)
        grid = sorted({best, *(low + (high - low) * part // 8 for part in range(9))})


def check(params: SearchParams, target: Target) -> None:
    check_simulation(params, target)


def run(params: SearchParams, context: Context) -> Iterator[Result]:
    noc: Noc = context.target.facet("noc")
    trials = Trials(engine_for(params.engine, context), noc, build_workload(params, noc, context.seed or 0))
    metrics, note = _for_deadline(trials, params, params.deadline) if params.deadline else _for_turn(trials, params)
    labels = {"policy": noc.switch.policy_name} | warning_about(trials.workload, params.engine)
    yield Result(labels=labels | ({"note": note} if note else {}), metrics=metrics | {"simulations": len(trials.times)})


def _for_deadline(trials: Trials, params: SearchParams, deadline: float) -> tuple[dict[str, float], str]:
    def time_at(bandwidth: float) -> float:
        return trials.time_s({"link_bandwidth": bandwidth})

    # The engines count in picoseconds, and the facet refuses flits that are too short for that.
    most = max(min(params.max_bandwidth, trials.noc.flit_size / 50e-12), params.bandwidth_step)
    least = least_bandwidth(lambda bandwidth: time_at(bandwidth) <= deadline, params.bandwidth_step, most)
    if least is None:
        ((fastest, time),) = trials.times.items()
        tried = format_quantity(fastest.link_bandwidth, "B/s")
        return {}, f"misses the deadline even at {tried}, where it takes {format_quantity(time, 's')}"
    width = 8 * trials.noc.changed({"link_bandwidth": least}).link_width
    metrics = {"least_link_bytes_per_s": least, "link_width_bits": width, "simulated_time_s": time_at(least)}
    return metrics, "this is the least that was tried" if least == params.bandwidth_step else ""


def _for_turn(trials: Trials, params: SearchParams) -> tuple[dict[str, float], str]:
    def time_at(turn: int) -> float:
        return trials.time_s({"switch.responses_per_turn": turn})

    if trials.noc.switch.policy in ("fixed", "adaptive"):
        return {"best_time_s": trials.time_s({})}, "this policy has no M"
    best = best_turn(time_at, params.max_turn)
    note = "this is the largest M that was tried" if best == params.max_turn else ""
    return {"best_responses_per_turn": best, "best_time_s": time_at(best)}, note
