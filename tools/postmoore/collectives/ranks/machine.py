"""Where the ranks run, and on which MPI and transport."""

import ctypes
import os
import re
import socket
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from mpi4py import MPI

from postmoore.collectives.ranks.steps import address_of
from postmoore.core.provenance import node_name

_DEVICES = {"/dev/infiniband/uverbs": "verbs", "/dev/hfi1": "Omni-Path", "/dev/cxi": "Slingshot"}
_THREAD_LEVELS = {
    getattr(MPI, f"THREAD_{name.upper()}"): name for name in ("single", "funneled", "serialized", "multiple")
}


class _Symbol(ctypes.Structure):
    _fields_ = [
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("at", ctypes.c_void_p),
    ]


def symbol_at(address: int) -> tuple[str, str]:
    """The library and the exported function that hold an address, as far as they are known."""
    symbol = _Symbol()
    ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(symbol))
    return os.fsdecode(symbol.file or b""), os.fsdecode(symbol.name or b"")


def library_path() -> Path:
    return Path(symbol_at(address_of("Get_version"))[0]).resolve()


def library_name() -> str:
    vendor, version = MPI.get_vendor()
    # Libraries that derive from MPICH often pass for it, but ignore its settings.
    banner = MPI.Get_library_version()
    derived = re.search(r"MVAPICH2?|CRAY MPICH|Intel\(R\) MPI", banner)
    number = re.search(r"\d+(\.\d+)+", banner[derived.end() :]) if derived else None
    return f"{derived[0]} {number[0]}" if derived and number else f"{vendor} {'.'.join(map(str, version))}"


def describe() -> dict[str, Any]:
    """Collective, and whole on rank 0 alone. It reduces nothing, so a trace shows only the benchmark's calls."""
    world = MPI.COMM_WORLD
    world.Barrier()
    mapped = Path("/proc/self/maps").read_text()
    ranks = world.gather((node_name(), socket.gethostname(), os.sched_getaffinity(0)))
    uses_tcp = _uses_tcp()
    if ranks is None:
        return {}
    per_machine = Counter(machine for _, machine, _ in ranks)
    cores: dict[str, set[int]] = {machine: set() for machine in per_machine}
    for _, machine, allowed in ranks:
        cores[machine] |= allowed
    transports = [name for device, name in _DEVICES.items() if device in mapped and len(per_machine) > 1]
    transports += ["TCP"] if uses_tcp else []
    is_shared = max(per_machine.values()) > 1 and re.search(r"/dev/shm/|/SYSV|sm_segment|vader_segment", mapped)
    # A library maps shared memory for its own bookkeeping too, even when it is told to send by TCP.
    transports += ["shared memory"] if is_shared and not (uses_tcp and len(per_machine) == 1) else []
    return {
        "type": "machine",
        "mpi": library_name(),
        "library": str(library_path()),
        "is_embedded": library_path().parent == Path(sys.prefix, "lib").resolve() and "MPICH" in library_name(),
        "nodes": [node for node, _, _ in ranks],
        "machines": len(per_machine),
        "is_oversubscribed": any(count > len(cores[machine]) for machine, count in per_machine.items()),
        "transport": " and ".join(transports) or "unknown",
        "thread_level": _THREAD_LEVELS[MPI.Query_thread()],
        "adapters": sorted(path.name for path in Path("/sys/class/infiniband").glob("*")),
        "loaded": sorted(set(re.findall(r"/lib(hcoll|ucc|sharp_coll)\.so", mapped))),
    }


def _uses_tcp() -> bool:
    """Whether rank 0 holds a connection to another rank, and not just to its launcher."""
    ends = set()
    with suppress(psutil.Error, OSError):
        ends = {(tuple(c.laddr), tuple(c.raddr)) for c in psutil.Process().net_connections("tcp") if c.raddr}
    first = MPI.COMM_WORLD.bcast(ends)
    is_connected = MPI.COMM_WORLD.rank > 0 and any((remote, local) in first for local, remote in ends)
    return any(MPI.COMM_WORLD.gather(is_connected) or [])
