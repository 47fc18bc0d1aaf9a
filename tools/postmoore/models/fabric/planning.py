"""What a collective does on a fabric: its path, its algorithm, and the load of each round. No time is in it yet."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from postmoore.core.errors import InputError
from postmoore.models.fabric import schedules
from postmoore.models.fabric.allocation import Allocation
from postmoore.models.fabric.facet import Fabric, Offload
from postmoore.models.fabric.schedules import Round

# What the switch of Bloch et al. can reduce.
_SHARP_TYPES = ("float32", "float64", "int32", "int64", "uint32", "uint64")
_SHARP_OPS = ("sum", "min", "max", "minloc", "maxloc", "and", "or", "xor")

STREAMING = "streaming aggregation"
STREAMING_FROM = 16 * 1024


@dataclass(frozen=True, kw_only=True)
class Call:
    collective: str
    message_bytes: int
    offload: Offload
    datatype: str | None = None
    op: str | None = None
    algorithm: str | None = None
    osts: int | None = None
    fragment: int | None = None
    multicast: str | None = None
    channels: int | None = None


class Step(NamedTuple):
    """A round as its slowest messages see it."""

    share: float  # of the vector, in one message
    repeats: int
    combines: bool
    switches: int  # on the longest path; 0 if all messages stay within nodes
    sharing: float  # the most messages on one cable
    is_local: bool  # some message stays within a node
    crosses_sockets: bool


class Aggregation(NamedTuple):
    switches: int  # up to the root and back
    fan_in: int  # the most children of one switch
    copies: int  # that the result waits for on its way down, without multicast
    osts: int
    fragment: int
    communicators: int
    streams: bool


@dataclass(frozen=True)
class Plan:
    call: Call
    job: Allocation
    path: Offload
    algorithm: str
    steps: list[Step]  # of the hosts
    aggregation: Aggregation | None = None
    fallback: str | None = None  # why SHARP was asked for and is not used

    def rounds(self) -> list[Round]:
        is_broadcast = self.call.collective == "broadcast"
        if self.path == "sharp":
            return schedules.in_network(self.job, self.call.channels or 1, is_broadcast)
        return _host_rounds(self.job, self.algorithm, is_broadcast)


def _host_rounds(job: Allocation, algorithm: str, is_broadcast: bool) -> list[Round]:
    return schedules.on_hosts(job, algorithm.removeprefix("hierarchical "), " " in algorithm, is_broadcast)


class Planner:
    """Keeps what does not depend on the size, which is nearly all of the work."""

    def __init__(self, fabric: Fabric, job: Allocation) -> None:
        self.fabric, self.job = fabric, job
        self._steps: dict[tuple[str, bool], list[Step]] = {}
        self._trees: dict[tuple[int, bool], tuple[list[Step], int, int]] = {}

    def plans(self, call: Call) -> list[Plan]:
        """One, or several of which the MPI is taken to pick the fastest."""
        fallback = self._why_no_sharp(call) if call.offload == "sharp" else None
        if call.offload == "sharp" and not fallback:
            return [self._in_network(call)]
        plans, is_broadcast = [], call.collective == "broadcast"
        for algorithm in self._algorithms(call):
            if (key := (algorithm, is_broadcast)) not in self._steps:
                self._steps[key] = [_step(each, self.job) for each in _host_rounds(self.job, *key)]
            plans.append(Plan(call, self.job, "host", algorithm, self._steps[key], fallback=fallback))
        return plans

    def _algorithms(self, call: Call) -> list[str]:
        if call.algorithm not in (None, "hierarchical"):
            return [str(call.algorithm)]
        usual = "rabenseifner" if call.message_bytes >= self.fabric.long_message else "recursive_doubling"
        names = list(schedules.BROADCASTS) if call.collective == "broadcast" else [usual]
        is_hierarchical = call.algorithm or 1 < self.job.nodes < self.job.ranks
        return [f"hierarchical {name}" for name in names] if is_hierarchical else names

    def _osts(self, call: Call) -> int:
        # The paper's one failed case gave out all operations, so a share is kept back.
        return min(call.osts or self.fabric.osts, self.fabric.total_osts // (self.job.communicators + 1))

    def _why_no_sharp(self, call: Call) -> str | None:
        shortage = f"{self.fabric.total_osts} outstanding operations are too few for {self.job.communicators}"
        reasons = {
            "the switches do not aggregate": self.fabric.sharp is False,
            "the job is on one node": self.job.nodes == 1,
            f"SHARP has no {call.op}": call.op and call.op not in _SHARP_OPS,
            f"SHARP cannot reduce {call.datatype}": call.op and call.datatype and call.datatype not in _SHARP_TYPES,
            f"{shortage} communicator{'s' * (self.job.communicators > 1)}": self._osts(call) < 1,
        }
        return next((reason for reason, applies in reasons.items() if applies), None)

    def _in_network(self, call: Call) -> Plan:
        job, channels, is_broadcast = self.job, call.channels or 1, call.collective == "broadcast"
        if channels not in (1, self.fabric.sockets):
            cause = f"{channels} channels need {channels} sockets, and a node has {self.fabric.sockets}"
            raise InputError(cause, fix="Set `fabric.sockets`.")
        depth, parent = job.tree.depth, job.tree.parent
        if (channels, is_broadcast) not in self._trees:
            up, leaders = schedules.within_nodes(job, channels)
            children = np.bincount(np.concatenate([job.switch[leaders], parent[depth > 0]]), minlength=len(depth))
            copies = sum(int(children[depth == level].max()) for level in range(int(depth.max()) + 1))
            steps = [_step(each, job) for each in schedules.around([], up, is_broadcast)]
            self._trees[channels, is_broadcast] = steps, int(children.max()), copies
        steps, fan_in, copies = self._trees[channels, is_broadcast]
        is_long = call.message_bytes >= (self.fabric.streaming_from or STREAMING_FROM)
        aggregation = Aggregation(
            switches=2 * int(depth.max()) + 1,
            fan_in=fan_in,
            copies=copies if call.multicast == "off" else 0,
            osts=self._osts(call),
            fragment=call.fragment or self.fabric.fragment,
            communicators=job.communicators,
            streams=is_long and self.fabric.streaming_bandwidth is not None,
        )
        return Plan(call, job, "sharp", STREAMING if aggregation.streams else "aggregation tree", steps, aggregation)


def _step(messages: Round, job: Allocation) -> Step:
    sources, destinations = messages.sources, messages.destinations
    is_remote = job.node[sources] != job.node[destinations]
    crosses = bool((~is_remote & (job.socket[sources] != job.socket[destinations])).any())
    switches, sharing = 0, 0.0
    if is_remote.any():
        start, end = job.switch[sources[is_remote]], job.switch[destinations[is_remote]]
        switches = 1 + int(job.network.hops(start, end).max())
        sharing = float(np.bincount(job.node[sources[is_remote]]).max() * job.communicators_on_a_node)
        # Routing is taken to spread what leaves a leaf, pod or group evenly over its cables.
        for tier in job.network.tiers:
            home = tier.of_switch[start]
            leaving = np.bincount(home[home != tier.of_switch[end]], minlength=len(tier.exits))
            sharing = max(sharing, float((leaving / np.maximum(tier.exits, 1)).max()) * job.communicators)
    share = messages.count / messages.blocks
    return Step(share, messages.repeats, messages.combines, switches, sharing, not is_remote.all(), crosses)
