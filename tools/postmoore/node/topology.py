"""The node's CPUs, cores, sockets, NUMA nodes and caches, as the kernel lists them."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from postmoore.core.hostlist import expand_cpus

SYSTEM = Path("/sys/devices/system")


@dataclass(frozen=True, order=True)
class Cpu:
    """A hardware thread. Sorting gives the order in which they lie in the machine."""

    socket: int
    numa: int
    core: int  # the lowest CPU of its core, so it is unique in the node
    number: int


@dataclass(frozen=True)
class Cache:
    level: int
    size: int
    cpus: frozenset[int]


def text_of(path: Path) -> str:
    """Empty where the kernel has no such file, or keeps it from us."""
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""


def read_cpus(system: Path = SYSTEM) -> list[Cpu]:
    numa = {
        number: int(node.name.removeprefix("node"))
        for node in system.glob("node/node[0-9]*")
        for number in expand_cpus(text_of(node / "cpulist"))
    }
    cpus = []
    for number in expand_cpus(text_of(system / "cpu/online")) or os.sched_getaffinity(0):
        folder = system / f"cpu/cpu{number}/topology"
        core = min(expand_cpus(text_of(folder / "thread_siblings_list")), default=number)
        cpus.append(Cpu(max(0, int(text_of(folder / "physical_package_id") or 0)), numa.get(number, 0), core, number))
    return sorted(cpus)


def read_caches(system: Path = SYSTEM) -> set[Cache]:
    """Each cache that holds data, once."""
    return {
        Cache(int(text_of(index / "level")), int(size.removesuffix("K")) * 1024, frozenset(expand_cpus(shared)))
        for index in system.glob("cpu/cpu[0-9]*/cache/index*")
        if (size := text_of(index / "size")) and text_of(index / "type") != "Instruction"
        if (shared := text_of(index / "shared_cpu_list"))
    }


def allowed_cpus() -> list[Cpu]:
    allowed = os.sched_getaffinity(0)
    return [cpu for cpu in read_cpus() if cpu.number in allowed]


def spread(cpus: Iterable[Cpu], caches: Iterable[Cache] = ()) -> list[int]:
    """The order in which to add threads: over the sockets, NUMA nodes and last-level caches in turn, and onto a
    core's second CPU only after every core has one."""
    last_level = {number: min(cache.cpus) for cache in sorted(caches, key=lambda c: c.level) for number in cache.cpus}
    order = sorted(cpus)
    turns: Counter[object] = Counter()

    def turn(*group: object) -> int:
        turns[group] += 1
        return turns[group]

    sibling = {cpu: turn("core", cpu.core) for cpu in order}
    # Each sort is stable, and so keeps the spreading of the one before within its own groups.
    for level, place in enumerate((lambda c: last_level.get(c.number), lambda c: c.numa, lambda c: c.socket)):
        order.sort(key=lambda cpu: (sibling[cpu], turn(level, sibling[cpu], cpu.socket, place(cpu))))
    return [cpu.number for cpu in order]


def confinement() -> str | None:
    """Why what is measured here is not the whole node's."""
    allowed, total = len(os.sched_getaffinity(0)), len(read_cpus())
    return f"the job may use only {allowed} of the node's {total} CPUs" if allowed < total else None
