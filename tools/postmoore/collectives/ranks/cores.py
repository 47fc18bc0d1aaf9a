"""Gives each rank a core, and notices when it did not have it to itself."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from mpi4py import MPI


def bind() -> None:
    """Collective. Where the launcher left ranks unbound, two may spin on one core, and each call then takes a tick."""
    world, allowed = MPI.COMM_WORLD, os.sched_getaffinity(0)
    places = world.allgather((socket.gethostname(), hash(frozenset(allowed))))
    rivals = [rank for rank, place in enumerate(places) if place == places[world.rank]]
    if 1 < len(rivals) <= len(allowed):
        # One thread of each core before any second one.
        cpus = sorted(allowed, key=lambda cpu: (_first_sibling(cpu) != cpu, cpu))
        os.sched_setaffinity(0, {cpus[rivals.index(world.rank)]})


def _first_sibling(cpu: int) -> int:
    with suppress(OSError, ValueError):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
        return int(siblings.replace("-", ",").split(",")[0])
    return cpu


def waited_s() -> float:
    """How long this thread has been ready to run but without a core, where the kernel counts that."""
    with suppress(OSError):
        return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    return 0.0
