"""A trace on a job's nodes, replayed by the engine at any speeds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from postmoore._native import app as engine
from postmoore.app.replay.speeds import Speeds, scaled, seen_sizes
from postmoore.app.replay.switches import Switches, plan_of
from postmoore.app.trace.format import Op, Trace
from postmoore.app.trace.summary import Summary
from postmoore.core.errors import DamagedInput, InputError
from postmoore.core.units import format_quantity
from postmoore.models.fabric.allocation import Allocation
from postmoore.models.fabric.facet import Fabric, Offload
from postmoore.models.fabric.planning import Plan, Planner
from postmoore.models.fabric.trust import interval_factors

_MOST_NAMED = 6
_SHORT = 8

Outcome = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """One replay. An error of -1 or 1 takes that part of the model to an end of its interval."""

    fabric: Fabric
    offload: Offload
    speed: float = 1.0
    host_error: int = 0
    switch_error: int = 0


class Simulation:
    def __init__(self, summary: Summary, job: Allocation, fabric: Fabric, buffers: str = "host") -> None:
        self.summary, self.job, self.fabric, self.buffers = summary, job, fabric, buffers
        self._seconds: dict[str, float] = {}  # of the cases that have run
        trace, network = summary.trace, job.network
        used, switch = np.unique(job.switch, return_inverse=True)
        hops = b"".join(network.hops(source, used).astype(np.uint8).tobytes() for source in used)
        self._replayer = engine.Replayer(
            (trace.path, trace.about.counts, [group.tolist() for group in trace.groups], trace.about.communicators),
            (job.node.tolist(), job.socket.tolist(), switch.tolist()),
            hops,
            [(tier.of_switch[used].tolist(), np.maximum(tier.exits, 1).tolist()) for tier in network.tiers],
        )

    @cached_property
    def switches(self) -> Switches:
        """What the switches would do if they had SHARP."""
        return Switches(self.summary, self.job, self.fabric.model_copy(update={"sharp": True}))

    @cached_property
    def typical_plan(self) -> Plan | None:
        """An allreduce on the hosts, of a size that the fit saw. It stands for all messages."""
        if self.job.ranks < 2:
            return None
        low, high = seen_sizes(self.fabric, "host")
        return plan_of(
            Planner(self.fabric, self.job), "allreduce", int(max(low, _SHORT) if low <= high else _SHORT), "host"
        )

    def run(self, case: Case, in_detail: bool = False) -> Outcome:
        factor = self._host_factor**case.host_error if case.host_error else 1.0
        speeds = Speeds.of(scaled(case.fabric, factor, 1 / factor), self.buffers, case.speed)
        # No change to the network reaches into a node.
        speeds = replace(speeds, node_rendezvous_latency=self.fabric.rendezvous_latency).with_slower_nodes(factor)
        offloads = self.switches.times(case.fabric, case.switch_error) if case.offload == "sharp" else []
        try:
            outcome = self._replayer.run(speeds, offloads, in_detail)
        except ValueError as error:
            raise DamagedInput(f"is damaged: {error}", file=self.summary.trace.path) from error
        if outcome["stuck"] and not self.summary.trace.about.partial:
            raise _deadlock(self.summary.trace, outcome["stuck"], speeds)
        self._seconds[repr(case)] = outcome["seconds"]
        return outcome

    def seconds(self, case: Case) -> float:
        key = repr(case)
        return self._seconds[key] if key in self._seconds else float(self.run(case)["seconds"])

    @cached_property
    def _host_factor(self) -> float:
        return float(interval_factors([self.typical_plan], self.fabric)[0]) if self.typical_plan else 1.0


def _deadlock(trace: Trace, stuck: list[tuple[int, int, int, tuple[int, ...]]], speeds: Speeds) -> InputError:
    # Those in a collective most often only wait for the others.
    stuck, names, places = sorted(stuck, key=lambda each: each[3][0] >= Op.BARRIER), trace.about.names, []
    for rank, calls, call, (op, started_by, peer, tag, size) in stuck[:_MOST_NAMED]:
        place = f"rank {rank} is in its call {calls:,}, {names[call]}" + f" for {names[started_by]}" * (
            call != started_by
        )
        if op == Op.SEND:
            place += f" of {format_quantity(size, 'B')} to rank {peer} with tag {tag}"
        elif op < Op.BARRIER:
            place += f" from rank {peer} with tag {tag}"
        places.append(place)
    places += [f"{len(stuck) - _MOST_NAMED:,} more wait"] * (len(stuck) > _MOST_NAMED)
    fix = ""
    if any(awaited[0] == Op.SEND for *_, awaited in stuck):
        limit = f"above `fabric.eager_limit`, {format_quantity(speeds.eager_limit, 'B')},"
        fix = f"A send {'from a device' if speeds.pinning else limit} waits for its receive."
    return InputError(f"{trace.about.source} would deadlock: {'; '.join(places)}", fix=fix)
