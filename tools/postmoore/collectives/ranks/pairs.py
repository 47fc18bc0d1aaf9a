"""Measures the links between nodes, with one rank on each."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mpi4py import MPI

from postmoore.collectives.ranks import links, workloads
from postmoore.collectives.ranks.job import Benchmark, PairTest
from postmoore.collectives.ranks.links import LATENCY_BYTES, Pair, Speed
from postmoore.collectives.ranks.sampling import sample
from postmoore.core.provenance import node_name


def test_links(test: PairTest, benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    world = MPI.COMM_WORLD
    if len(set(world.allgather(node_name()))) < world.size:
        return  # the host reports the placement
    speeds: dict[Pair, Speed] = {}

    def measure(pairs: list[Pair]) -> Iterator[dict[str, Any]]:
        for pair, latencies, bandwidths in _round(pairs, test, benchmark):
            latency, bandwidth = speeds.get(pair, (float("inf"), 0.0))
            speeds[pair] = min(latency, statistics.median(latencies)), max(bandwidth, statistics.median(bandwidths))
            yield {"type": "pair", "pair": pair, "latencies": latencies, "bandwidths": bandwidths}

    for pairs in links.schedule(world.size, test.partners):
        yield from measure(pairs)
    # One at a time, since pairs that run at once may have slowed each other on a shared uplink.
    for pair in sorted(links.diagnose(speeds, test).slow_pairs):
        yield from measure([pair])
    for pair in links.second_opinions(speeds, test):
        yield from measure([pair])


def _round(pairs: list[Pair], test: PairTest, benchmark: Benchmark) -> list[tuple[Pair, list[float], list[float]]]:
    world = MPI.COMM_WORLD
    my_pair = next((pair for pair in pairs if world.rank in pair), None)
    comm = world.Split(my_pair[0] if my_pair else MPI.UNDEFINED)
    found = None
    if my_pair:
        latencies = _seconds(replace(benchmark, collective="p2p_latency"), comm, LATENCY_BYTES)
        seconds = _seconds(replace(benchmark, collective="p2p_bandwidth"), comm, test.bandwidth_bytes)
        found = (my_pair, latencies, [test.bandwidth_bytes / each for each in seconds]) if comm.rank == 0 else None
        comm.Free()
    # Idle ranks sleep, where a barrier would spin on a core that a measuring rank may need.
    request = world.Ibarrier()
    while not request.Test():
        time.sleep(0.002)
    return [each for each in world.allgather(found) if each]


def _seconds(benchmark: Benchmark, comm: MPI.Comm, size: int) -> list[float]:
    workload = workloads.build(benchmark, comm, size)
    samples = sample(workload, benchmark, size, comm).samples
    if wrong := workload.wrong_value():
        raise RuntimeError(f"{node_name()} received wrong data: {wrong}")
    return samples
