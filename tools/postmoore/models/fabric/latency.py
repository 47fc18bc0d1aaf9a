"""The time of planned collectives on a quiet machine. docs/fabric.md has the same formulas."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from postmoore.models.fabric.facet import PARAMETERS, Fabric
from postmoore.models.fabric.planning import Aggregation, Call, Plan, Planner, Step

Floats = NDArray[np.float64]

_NUDGE = 1e-4


class Clock:
    """Times many plans at once, since a fit does so thousands of times."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._sizes = np.array([plan.call.message_bytes for plan in plans], float)
        self._owner = np.repeat(np.arange(len(plans)), [len(plan.steps) for plan in plans])
        self._steps = np.array([step for plan in plans for step in plan.steps], float).reshape(-1, len(Step._fields)).T
        self._offloaded = np.array([plan.aggregation is not None for plan in plans], bool)
        trees = [plan.aggregation for plan in plans if plan.aggregation]
        self._trees = np.array(trees, float).reshape(-1, len(Aggregation._fields)).T

    def seconds(self, fabric: Fabric) -> Floats:
        total = self._rounds(fabric)
        total[self._offloaded] += self.in_switches(fabric)
        return total

    def on_cores(self, fabric: Fabric) -> Floats:
        """The part during which a detour on a core holds the collective up."""
        return self._rounds(fabric) + np.where(self._offloaded, fabric.offload_latency, 0.0)

    def sensitivity(self, fabric: Fabric) -> Floats:
        """How the logarithm of each time follows that of each of `PARAMETERS`."""
        values = {name: getattr(fabric, name) for name in PARAMETERS}
        nudged = [fabric.model_copy(update={name: value and value * np.exp(_NUDGE)}) for name, value in values.items()]
        return np.log(np.column_stack([self.seconds(each) for each in nudged]) / self.seconds(fabric)[:, None]) / _NUDGE

    def _rounds(self, fabric: Fabric) -> Floats:
        share, repeats, combines, switches, sharing, is_local, crosses_sockets = self._steps
        size = share * self._sizes[self._owner]
        is_long = size > fabric.eager_limit
        # Filling a pipeline of the best segment size costs in proportion to the root of the message.
        ramped = size + is_long * np.sqrt(size * fabric.ramp_size)
        moving = ramped / np.where(is_long, fabric.stream_bandwidth, fabric.eager_bandwidth)
        moving = np.maximum(moving, size * sharing / (fabric.link_bandwidth or np.inf))
        remote = fabric.message_latency + switches * fabric.hop_latency + moving
        local = fabric.node_latency + crosses_sockets * fabric.socket_latency + ramped / fabric.node_bandwidth
        each = np.maximum(remote * (switches > 0), local * is_local) + is_long * fabric.rendezvous_latency
        each += combines * size / (fabric.reduce_bandwidth or np.inf)
        return np.bincount(self._owner, repeats * each, len(self._sizes)).astype(float)

    def in_switches(self, fabric: Fabric) -> Floats:
        """For each plan that is offloaded, from when the nodes' leaders send until they have the result."""
        fragments = self._fragments(fabric)
        if not fabric.streaming_bandwidth:
            return fragments
        switches, *_, communicators, streams = self._trees
        size = self._sizes[self._offloaded]
        # Each node sends its vector once while it takes in the result, however many nodes there are.
        moving = (size + np.sqrt(size * fabric.ramp_size)) / fabric.streaming_bandwidth
        moving = communicators * np.maximum(moving, size / (fabric.link_bandwidth or np.inf))
        latency = (fabric.streaming_latency or fabric.offload_latency) + switches * fabric.hop_latency
        return np.where(streams, latency + moving, fragments)

    def _fragments(self, fabric: Fabric) -> Floats:
        switches, fan_in, copies, osts, fragment, communicators, _ = self._trees
        size, cable = self._sizes[self._offloaded], fabric.link_bandwidth or np.inf
        first = np.minimum(size, fragment)
        per_byte = np.maximum(
            fan_in / fabric.aggregation_bandwidth, communicators / min(fabric.shared_bandwidth, cable)
        )
        stalls = np.maximum(np.ceil(size / (fragment * osts)) - 1, 0)
        seconds = (1 + stalls) * fabric.offload_latency + switches * fabric.hop_latency
        seconds += first / min(fabric.offload_bandwidth, cable) + (size - first) * per_byte
        # Without multicast a switch sends one copy after another. Later fragments wait only for the widest switch.
        sending = copies * first + (copies > 0) * fan_in * (size - first)
        return np.asarray(
            seconds + copies / fabric.message_rate + sending / (fabric.link_bandwidth or fabric.aggregation_bandwidth)
        )


def fastest_plan(planner: Planner, call: Call) -> Plan:
    plans = planner.plans(call)
    return plans[int(Clock(plans).seconds(planner.fabric).argmin())]
