"""Times a workload in batches, until the median is known well enough or the budget ends."""

import time
from dataclasses import dataclass

import numpy as np
from mpi4py import MPI

from postmoore.collectives.ranks.job import Benchmark
from postmoore.collectives.ranks.steps import Array, Workload
from postmoore.core.statistics import median_interval

_BATCH_S = 0.005
_LONGEST_BATCH = 4096
_FEWEST_BATCHES, _ENOUGH_BATCHES, _MOST_BATCHES = 3, 10, 300
_WARM_UP_CALLS = 100

# OSU's warm-up and timed calls, up to 8 KiB and above.
_OSU_SMALL_BYTES = 8192
_OSU_COLLECTIVE = ((100, 1000), (10, 100))
_OSU_CALLS = {"p2p_latency": ((100, 10_000), (10, 1000)), "p2p_bandwidth": ((10, 100), (2, 20))}


@dataclass(frozen=True)
class Sampled:
    """Whole on rank 0 alone."""

    samples: list[float]  # one for each batch
    calls: Array  # for each call, the mean over the ranks and the slowest rank
    rank_means: list[float]


def sample(workload: Workload, benchmark: Benchmark, size: int, comm: MPI.Comm) -> Sampled:
    """Collective over `comm`. It uses no allreduce itself, since a forced algorithm may refuse a small one."""
    start, is_osu = time.monotonic(), benchmark.method == "osu"
    if is_osu:
        skipped, passes = _OSU_CALLS.get(benchmark.collective, _OSU_COLLECTIVE)[size > _OSU_SMALL_BYTES]
    else:
        skipped, passes = 1, _warm_up(workload, benchmark.budget_s / 5, comm)
    counted = sum(comm.allgather(workload.counts))
    samples: list[float] = []
    batches, sum_of_means, is_done = [], 0.0, False
    while not is_done:
        comm.Barrier()
        seconds = workload.run(skipped + passes)[skipped:] * workload.counts
        comm.Barrier()
        sum_of_means += seconds.mean()
        batch = np.zeros((2, passes))
        comm.Reduce(seconds / counted, batch[0], MPI.SUM)
        comm.Reduce(seconds, batch[1], MPI.MAX)
        batches.append(batch)
        samples.append(float(batch[0].mean() if is_osu else np.median(batch[0])))
        is_done = comm.bcast(comm.rank == 0 and _is_enough(samples, benchmark, time.monotonic() - start))
    return Sampled(samples, np.concatenate(batches, axis=1), comm.gather(sum_of_means / len(samples)) or [])


def _warm_up(workload: Workload, budget_s: float, comm: MPI.Comm) -> int:
    """Returns how many calls make a batch."""
    start, passes = time.monotonic(), 1
    while True:
        began = time.monotonic()
        workload.run(passes)
        now = time.monotonic()
        fitting = max(1, min(_LONGEST_BATCH, int(passes * _BATCH_S / max(now - began, 1e-9))))
        is_warm = (passes >= _WARM_UP_CALLS and fitting <= passes) or (passes > 1 and now - start > budget_s)
        if agreed := comm.bcast(fitting if is_warm else 0):
            return int(agreed)
        passes *= 2


def _is_enough(samples: list[float], benchmark: Benchmark, spent_s: float) -> bool:
    if len(samples) >= _MOST_BATCHES or spent_s >= benchmark.budget_s:
        return benchmark.method == "osu" or len(samples) >= _FEWEST_BATCHES
    # A few milliseconds can look steady by chance.
    if len(samples) < _ENOUGH_BATCHES or spent_s < benchmark.budget_s / 10:
        return False
    low, high = median_interval(samples) or (0, np.inf)
    return bool(high - low <= 2 * benchmark.precision * np.median(samples))
