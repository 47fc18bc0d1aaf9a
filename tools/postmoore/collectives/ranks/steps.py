"""Steps for the native loop, which calls the very library that mpi4py loaded."""

import ctypes
import mmap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import DTypeLike, NDArray

from postmoore._native import collectives as native

Step = native.Step
Array = NDArray[Any]

_HANDLE_BYTES = MPI._sizeof(MPI.Comm)
_HANDLE_MASK = 256**_HANDLE_BYTES - 1


@cache
def address_of(name: str) -> int:
    """In the order of the dynamic linker, so that a preloaded profiler or wrapper is honoured."""
    function = getattr(ctypes.CDLL(None), f"MPI_{name}", None) or getattr(ctypes.CDLL(MPI.__file__), f"MPI_{name}")
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def buffer_of(count: int, dtype: DTypeLike) -> Array:
    """Page-aligned and touched, like a C benchmark's. NumPy's own would differ in both alignment and page size."""
    memory = mmap.mmap(-1, max(1, count * np.dtype(dtype).itemsize), flags=mmap.MAP_PRIVATE)
    array = np.frombuffer(memory, dtype, count)
    array.view(np.uint8).fill(0)
    return array


def filled(values: Array) -> Array:
    array = buffer_of(len(values), values.dtype)
    array[:] = values
    return array


def call(
    name: str,
    comm: MPI.Comm,
    buffer: Array | None = None,
    result: Array | None = None,
    count: int = 0,
    datatype: MPI.Datatype = MPI.BYTE,
    op: MPI.Op = MPI.OP_NULL,
    peer: int = 0,
    counts: Array | None = None,
) -> Step:
    """The step holds bare addresses: the arrays must be in its workload's `buffers`."""
    arrays = {"buffer": buffer, "result": result, "counts": counts}
    return Step.call(
        name,
        address_of(name),
        count=count,
        peer=peer,
        datatype=datatype.handle & _HANDLE_MASK,
        op=op.handle & _HANDLE_MASK,
        comm=comm.handle & _HANDLE_MASK,
        **{key: 0 if array is None else array.ctypes.data for key, array in arrays.items()},
    )


@dataclass
class Workload:
    """One rank's part in a benchmark of one size."""

    timed: list[Step]
    before: list[Step] = field(default_factory=list)
    buffers: list[Array] = field(default_factory=list)
    result: Array | None = None
    expected: Callable[[], Array] | None = None
    messages: int = 1  # a pass's time is divided by this
    counts: bool = True  # false on the passive side of a pair

    def run(self, passes: int) -> NDArray[np.float64]:
        try:
            seconds = native.time(address_of("Wtime"), _HANDLE_BYTES, self.before, self.timed, passes)
        except RuntimeError as error:
            raise MPI.Exception(error.args[0]) from None
        return seconds / self.messages

    def clear(self) -> None:
        if self.result is not None:
            self.result.view(np.uint8).fill(0)

    def wrong_value(self) -> str | None:
        if self.result is None or self.expected is None:
            return None
        expected = self.expected()
        wrong = np.flatnonzero(self.result != expected)
        if not wrong.size:
            return None
        return f"element {wrong[0]} is {self.result[wrong[0]]}, not {expected[wrong[0]]}"
