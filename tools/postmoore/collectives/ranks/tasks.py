"""Carries out a job. Every rank runs this, and rank 0's answers are kept."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from mpi4py import MPI

from postmoore.collectives.ranks import cores, introspection, layouts, machine, pairs, workloads
from postmoore.collectives.ranks.elements import order_sensitive
from postmoore.collectives.ranks.job import Benchmark, Job
from postmoore.collectives.ranks.sampling import sample
from postmoore.collectives.ranks.steps import Step, Workload
from postmoore.core.ranks import Answer

WORLD = MPI.COMM_WORLD

# MVAPICH builds its SHARP group only after several calls.
_TRACED_CALLS = 32
_SUMS = 3


def perform(job: Job, path: Path) -> Iterator[Answer]:
    benchmark = job.benchmark
    yield machine.describe()
    if job.may_bind:
        cores.bind()
    if job.task == "describe" and WORLD.rank == 0:
        yield {"type": "selection", "tree": introspection.built_in_selection()}
    if job.pair_test:
        yield from pairs.test_links(job.pair_test, benchmark)
    comm = WORLD if benchmark.communicators == 1 else WORLD.Split(WORLD.rank % benchmark.communicators)
    for size in job.sizes:
        if job.task == "trace":
            workloads.build(benchmark, comm, size).run(_TRACED_CALLS)
        elif job.task == "digest":
            yield {"type": "size", "size": size} | _sum_digest(benchmark, comm, size)
        elif benchmark.layout:
            for packing, workload in layouts.build_each(benchmark.layout, comm, size):
                times = path.with_suffix(f".{size}-{packing}.npy")
                yield {"packing": packing} | _measure(job, workload, comm, size, times)
        else:
            yield _measure(job, workloads.build(benchmark, comm, size), comm, size, path.with_suffix(f".{size}.npy"))
    yield {"type": "done"}


def _measure(job: Job, workload: Workload, comm: MPI.Comm, size: int, times: Path) -> Answer:
    benchmark = job.benchmark
    answer: Answer = {"type": "size", "size": size}
    workload.clear()
    refusal = None
    try:
        workload.run(1)
    except MPI.Exception as error:
        refusal = error.Get_error_string().strip().splitlines()[-1]
    if refusal := _any_rank(refusal):
        return answer | {"refused": refusal}
    wrong = workload.wrong_value()
    workload.clear()
    start, waited = time.monotonic(), cores.waited_s()
    sampled = sample(workload, benchmark, size, WORLD)
    answer["waiting_share"] = max(WORLD.gather((cores.waited_s() - waited) / (time.monotonic() - start)) or [0])
    if wrong := _any_rank(wrong or workload.wrong_value()):
        return answer | {"wrong": wrong}
    if WORLD.rank == 0:
        np.save(times, sampled.calls)
    answer |= {"samples": sampled.samples, "times": times.name, "rank_means": sampled.rank_means}
    if benchmark.collective == "iallreduce":
        answer |= _overlap(workload, benchmark, size, WORLD.bcast(float(np.median(sampled.samples))))
        if wrong := _any_rank(workload.wrong_value()):
            return answer | {"wrong": wrong}
    if job.finds_algorithm:
        answer["algorithm"] = introspection.open_mpi_algorithm(benchmark, comm, size)
    if benchmark.collective == "allreduce" and benchmark.op == "sum" and benchmark.datatype.startswith("float"):
        answer |= _sum_digest(benchmark, comm, size)
    return answer


def _any_rank(problem: str | None) -> str | None:
    return next((f"rank {rank}: {text}" for rank, text in enumerate(WORLD.allgather(problem)) if text), None)


def _overlap(workload: Workload, benchmark: Benchmark, size: int, alone_s: float) -> Answer:
    """Computes between start and wait for as long as the call takes alone. What that does not add was hidden."""
    start, wait = workload.timed
    workload.clear()
    both = sample(replace(workload, timed=[start, Step.spin(alone_s), wait]), benchmark, size, WORLD)
    # A spin overshoots by a reading of the clock, which matters below a microsecond.
    compute_s = float(np.median(Workload([Step.spin(alone_s)]).run(5)))
    return {"overlaps": [min(1.0, max(0.0, 1 - (seconds - compute_s) / alone_s)) for seconds in both.samples]}


def _sum_digest(benchmark: Benchmark, comm: MPI.Comm, size: int) -> Answer:
    """A digest of a float sum, and whether all ranks got those bits each time while they took turns to be late."""
    values = order_sensitive(benchmark.datatype, comm.rank, size // np.dtype(benchmark.datatype).itemsize)
    result, digests = np.empty_like(values), set()
    for turn in range(_SUMS):
        if comm.rank % _SUMS == turn:
            time.sleep(0.001)
        comm.Allreduce([values, workloads.mpi_type(benchmark)], [result, workloads.mpi_type(benchmark)])
        digests.add(hashlib.sha256(result.data).hexdigest()[:16])
    ranks = WORLD.gather(digests) or []
    groups = [set().union(*ranks[first :: benchmark.communicators]) for first in range(benchmark.communicators)]
    return {"digest": min(digests), "is_steady": all(len(group) == 1 for group in groups)}
