"""What each rank runs for node.affinity."""

import ctypes
import os
import socket
from contextlib import suppress
from dataclasses import astuple

from postmoore.core.provenance import node_name
from postmoore.core.ranks import Task
from postmoore.node.topology import read_cpus

_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID")
# All three have GNU's entry point.
_RUNTIMES = ("libgomp.so.1", "libomp.so", "libomp.so.5", "libiomp5.so")


def thread_masks(count: int) -> tuple[str, list[list[int]]]:
    """The masks in a real parallel region, so that OMP_PLACES and OMP_PROC_BIND act as they would on a program."""
    inherited = sorted(os.sched_getaffinity(0))
    for name in _RUNTIMES:
        with suppress(OSError):
            return name, _in_parallel_region(ctypes.CDLL(name), count)
    return "", [inherited] * count


def _in_parallel_region(runtime: ctypes.CDLL, count: int) -> list[list[int]]:
    masks: dict[int, list[int]] = {}

    def note(_: object) -> None:
        masks[runtime.omp_get_thread_num()] = sorted(os.sched_getaffinity(0))

    runtime.GOMP_parallel(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(note), None, count, 0)
    return [masks[thread] for thread in sorted(masks)]


def main(task: Task) -> None:
    runtime, masks = thread_masks(task.job["threads"])
    task.answer(
        "masks",
        rank=next((int(os.environ[name]) for name in _RANK_VARIABLES if name in os.environ), None),
        node=node_name(),
        machine=socket.gethostname(),
        runtime=runtime,
        masks=masks,
        cpus=[astuple(cpu) for cpu in read_cpus()],
    )


if __name__ == "__main__":
    main(Task())
