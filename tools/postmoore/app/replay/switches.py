"""Which of a trace's collectives run in the network, and how long the switches take, by the fabric model."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from postmoore.app.replay.speeds import seen_sizes
from postmoore.app.trace.format import Op
from postmoore.app.trace.summary import Summary
from postmoore.models.fabric.allocation import Allocation
from postmoore.models.fabric.facet import Fabric, Offload
from postmoore.models.fabric.latency import Clock, fastest_plan
from postmoore.models.fabric.planning import Call, Plan, Planner
from postmoore.models.fabric.trust import interval_factors

_COLLECTIVES = {Op.BARRIER: "barrier", Op.BROADCAST: "broadcast", Op.ALLREDUCE: "allreduce"}


class Switches:
    """As in a tuned MPI, a collective is offloaded where that is faster on a quiet fabric."""

    def __init__(self, summary: Summary, job: Allocation, fabric: Fabric) -> None:
        self.plans: dict[tuple[int, int, int], Plan] = {}  # by group, op and bytes
        self.fallbacks: dict[str, None] = {}
        for key, in_network, on_hosts in _choices(summary, job, fabric):
            if in_network.fallback:
                self.fallbacks[in_network.fallback] = None
            elif np.diff(Clock([in_network, on_hosts]).seconds(fabric)) > 0:
                self.plans[key] = in_network
        plans, (low, high) = list(self.plans.values()), seen_sizes(fabric, "sharp")
        self._clock = Clock(plans)
        self._factors = interval_factors(plans, fabric) if plans else np.zeros(0)
        self._is_unseen = [not low <= size <= high for *_, size in self.plans]

    def times(self, fabric: Fabric, error: int = 0) -> list[tuple[int, int, int, float, bool]]:
        """For the engine. An `error` of -1 or 1 gives the ends of their intervals."""
        seconds = (self._clock.in_switches(fabric) * self._factors**error).tolist()
        return [(*key, time, is_new) for key, time, is_new in zip(self.plans, seconds, self._is_unseen, strict=True)]


def _choices(summary: Summary, job: Allocation, fabric: Fabric) -> Iterator[tuple[tuple[int, int, int], Plan, Plan]]:
    calls = defaultdict(list)
    for group, op, size in sorted(summary.offloadable):
        calls[group].append((Op(op), size))
    members = {group: np.sort(summary.trace.groups[group]) for group in calls}
    # Communicators of one size that start on one node are taken to run at once, as the rows of a grid do.
    together = Counter((len(ranks), job.node[ranks[0]]) for ranks in members.values())
    for group, ranks in members.items():
        if len(ranks) < 2 or (job.node[ranks[0]] == job.node[ranks[-1]] and job.nodes > 1):
            continue
        count = together[len(ranks), job.node[ranks[0]]]
        planner = Planner(
            fabric, Allocation(job.network, job.node[ranks], job.socket[ranks], job.switch[ranks], count, count)
        )
        for op, size in calls[group]:
            name = _COLLECTIVES[op]
            yield (group, op, size), plan_of(planner, name, size, "sharp"), plan_of(planner, name, size, "host")


def plan_of(planner: Planner, collective: str, size: int, path: Offload) -> Plan:
    return fastest_plan(planner, Call(collective=collective, message_bytes=size, offload=path))
