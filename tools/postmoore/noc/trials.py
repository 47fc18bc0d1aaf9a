"""Simulations of variants of one system, and the search for the least bandwidth."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from postmoore.noc.engines.choice import Engine
from postmoore.noc.facet import Noc
from postmoore.noc.traffic.workloads import Workload


@dataclass
class Trials:
    """Simulates variants of a system, each only once."""

    engine: Engine
    noc: Noc
    workload: Workload
    times: dict[Noc, float] = field(default_factory=dict)

    def time_s(self, settings: dict[str, Any]) -> float:
        noc = self.noc.changed(settings)
        if noc not in self.times:
            self.times[noc] = self.engine(noc, self.workload).time_ps / 1e12
        return self.times[noc]


def least_bandwidth(is_enough: Callable[[float], bool], step: float, most: float) -> float | None:
    steps = range(1, int(most / step * (1 + 1e-12)) + 1)
    if not is_enough(steps[-1] * step):
        return None
    return steps[bisect_left(steps, True, key=lambda count: is_enough(count * step))] * step
