"""What a profile allows to be said of a run time: it has no order, so only bounds."""

from collections import defaultdict

import numpy as np

from postmoore.app.replay.speeds import Speeds
from postmoore.app.replay.switches import plan_of
from postmoore.app.trace.mpip import Profile, Site
from postmoore.models.fabric.allocation import Allocation
from postmoore.models.fabric.facet import Fabric, Offload
from postmoore.models.fabric.latency import Clock
from postmoore.models.fabric.planning import Planner

# No rank leaves these before all have come.
_SYNCHRONISING = ("Allreduce", "Barrier")
_WITH_BLOCKS = ("gather", "scatter", "allgather", "alltoall")


def bounds(profile: Profile, job: Allocation, fabric: Fabric, offload: Offload, speed: float) -> dict[str, float]:
    """At least the busiest rank alone, and at most all computation and all messages one after another.

    Every collective is taken to be among all ranks.
    """
    computing = np.array([profile.run_seconds[r] - profile.mpi_seconds[r] for r in range(profile.ranks)]) / speed
    blocked, sending = np.zeros((2, profile.ranks))
    planner, speeds, in_turn = Planner(fabric, job), Speeds.of(fabric), 0.0
    of_collectives: dict[int, float] = defaultdict(float)  # by site
    for site in profile.sites.values() if job.ranks > 1 else ():
        if site.is_send:
            fastest, slowest = _sends(site, job, speeds)
            sending[site.rank] += fastest
            in_turn += slowest
        elif site.collective:
            seconds = site.calls * _collective(site, planner, offload)
            blocked[site.rank] += seconds * (site.name in _SYNCHRONISING)
            of_collectives[site.number] = max(of_collectives[site.number], seconds)
    return {
        "lower_bound_s": float(np.maximum(computing + blocked, sending).max()),
        "upper_bound_s": float(computing.sum() + in_turn + sum(of_collectives.values())),
        "compute_s": float(computing.mean()),
    }


def _sends(site: Site, job: Allocation, speeds: Speeds) -> tuple[float, float]:
    """At the best rate that a message could have, and at the worst with the longest latency."""
    rates, latencies = [], []
    if job.nodes > 1:
        rates += [min(rate, speeds.link_bandwidth) for rate in (speeds.eager_bandwidth, speeds.stream_bandwidth)]
        # No two nodes are farther apart than by way of the first.
        switches = 1 + 2 * int(job.network.hops(job.switch[0], job.switch).max())
        latencies.append(speeds.message_latency + switches * speeds.hop_latency)
    if job.nodes < job.ranks:
        rates.append(speeds.node_bandwidth)
        latencies.append(speeds.node_latency + speeds.socket_latency)
    ramped = site.sent_bytes + (site.calls * site.sent_bytes * speeds.ramp_size) ** 0.5
    slowest = site.calls * (max(latencies) + speeds.rendezvous_latency) + ramped / min(rates)
    return site.sent_bytes / max(rates), slowest


def _collective(site: Site, planner: Planner, offload: Offload) -> float:
    """Those that the model lacks take at most an allreduce of all their data."""
    size = round(site.sent_bytes / max(site.calls, 1)) * (planner.job.ranks if site.collective in _WITH_BLOCKS else 1)
    paths: list[Offload] = ["host", offload] if site.collective in ("allreduce", "barrier", "bcast") else ["host"]
    return float(Clock([plan_of(planner, "allreduce", size, path) for path in paths]).seconds(planner.fabric).min())
