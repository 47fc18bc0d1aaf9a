"""Asks the loaded library how it chooses its allreduce algorithm."""

import ctypes
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from mpi4py import MPI

from postmoore.collectives.ranks.job import MPICH_FALLBACK, Benchmark
from postmoore.collectives.ranks.machine import library_name, library_path, symbol_at
from postmoore.collectives.ranks.steps import address_of
from postmoore.collectives.ranks.workloads import mpi_type

_FUNCTION = "ompi_coll_base_allreduce_intra_"
_SPELLINGS = {"recursivedoubling": "recursive_doubling", "ring_segmented": "segmented_ring"}
_SPELLINGS |= {"redscat_allgather": "rabenseifner"}


def open_mpi_algorithm(benchmark: Benchmark, comm: MPI.Comm, size: int) -> str | None:
    """Reads the algorithm off the call stack, from inside the operation of one more allreduce.

    Open MPI chooses by ranks, size and commutativity alone, so a commutative operation of ours takes the path of the
    timed one. An algorithm that hands over to another calls it, so the innermost is the one that ran.
    """
    seen: set[str | None] = set()

    def look(*_: object) -> None:
        frames = (ctypes.c_void_p * 64)()
        names = [symbol_at(address or 0)[1] for address in frames[: ctypes.CDLL(None).backtrace(frames, len(frames))]]
        seen.add(next((name.removeprefix(_FUNCTION) for name in names if name.startswith(_FUNCTION)), None))

    op = MPI.Op.Create(look, commute=True)
    comm.Allreduce([np.zeros(size, np.uint8), mpi_type(benchmark)], [np.zeros(size, np.uint8), mpi_type(benchmark)], op)
    op.Free()
    names = set().union(*comm.allgather(seen))
    name = names.pop() if len(names) == 1 else None
    return name and _SPELLINGS.get(name, name)


@contextmanager
def fallback_as_error() -> Iterator[None]:
    """Sets MPICH's variable through the MPI tool interface, where its first choice, 0, is `error`."""

    def tool(name: str, *arguments: object) -> None:
        if ctypes.CFUNCTYPE(ctypes.c_int)(address_of(f"T_{name}"))(*arguments):
            raise RuntimeError(f"MPI_T_{name} failed, so fallback cannot be made an error")

    number, handle, before, ignored = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_int(), ctypes.byref(ctypes.c_int())
    tool("init_thread", MPI.THREAD_SINGLE, ignored)
    tool("cvar_get_index", MPICH_FALLBACK.encode(), ctypes.byref(number))
    tool("cvar_handle_alloc", number, None, ctypes.byref(handle), ignored)
    tool("cvar_read", handle, ctypes.byref(before))
    tool("cvar_write", handle, ctypes.byref(ctypes.c_int(0)))
    yield
    tool("cvar_write", handle, ctypes.byref(before))
    tool("cvar_handle_free", ctypes.byref(handle))
    tool("finalize")


def built_in_selection() -> Any:
    """MPICH's own selection tree. A selection file replaces all of it, so ours starts from this release's."""
    if not library_name().startswith("MPICH"):
        return None
    for text in re.findall(rb'\{\s*"collective=[^\0]*', library_path().read_bytes()):
        if b"algorithm=MPIR_Allreduce_intra" in text:
            return json.loads(text)
    return None
