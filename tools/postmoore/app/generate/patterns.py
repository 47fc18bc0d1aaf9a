"""One step of each pattern. A field of an event is one number for all ranks, or an array with one for each."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from postmoore.app.generate.experiment import GenerateParams
from postmoore.app.trace.format import Op, Run

_SIZE = {"halo": 2**16, "cg": 2**13, "fft": 2**22, "training": 100 * 2**20}
_COMPUTE = {"halo": 1e-3, "cg": 1e-4, "fft": 5e-3, "training": 0.1}
_BACKWARD = 2 / 3
_DOUBLE = 8


@dataclass
class Step:
    groups: list[list[Run]]  # one communicator each
    events: list[dict[str, Any]] = field(default_factory=list)
    names: dict[str, int] = field(default_factory=lambda: {"MPI_Finalize": 0})

    def add(self, name: str, op: Op, calls: int = 1, **fields: Any) -> None:
        self.events.append({"call": self.names.setdefault(f"MPI_{name}", len(self.names)), "op": op, "calls": calls})
        self.events[-1] |= fields

    def wait_for(self, requests: int) -> None:
        for request in range(1, requests + 1):
            self.add("Waitall", Op.WAIT, calls=int(request == 1), request=request)


def size_of(params: GenerateParams) -> int:
    return params.size or _SIZE[params.pattern]


def step_of(params: GenerateParams) -> Step:
    ranks, size = params.ranks, size_of(params)
    compute = _COMPUTE[params.pattern] if params.compute is None else params.compute
    step = Step([[(0, 1, ranks)]])
    if params.pattern == "halo":
        _halo(step, ranks, size, compute)
    elif params.pattern == "cg":
        _halo(step, ranks, size, compute / 3)
        for _ in range(2):
            step.add("Allreduce", Op.ALLREDUCE, bytes=_DOUBLE, gap=compute / 3)
    elif params.pattern == "fft":
        _fft(step, ranks, size, compute)
    else:
        starts = range(0, size, params.bucket)
        for number, start in enumerate(starts):
            piece, forward = min(params.bucket, size - start), (1 - _BACKWARD) * (number == 0)
            gap = compute * (forward + _BACKWARD * piece / size)
            step.add("Iallreduce", Op.ALLREDUCE, bytes=piece, request=number + 1, gap=gap)
        step.wait_for(len(starts))
    return step


def grid(ranks: int, dimensions: int) -> list[int]:
    """Sides that are as even as the factors allow, the shortest first."""
    if dimensions == 1:
        return [ranks]
    side = max(n for n in range(1, int(ranks ** (1 / dimensions) + 1e-9) + 1) if ranks % n == 0)
    return sorted([side, *grid(ranks // side, dimensions - 1)])


def _halo(step: Step, ranks: int, size: int, compute: float) -> None:
    cube = np.arange(ranks).reshape(grid(ranks, 3))
    ways = [(axis, way) for axis in range(3) for way in (1, -1) if cube.shape[axis] > 1]
    for tag, (axis, way) in enumerate(ways):
        peer = np.roll(cube, way, axis).ravel()
        step.add("Irecv", Op.RECEIVE, peer=peer, tag=tag, request=tag + 1, gap=compute * (tag == 0))
    for tag, (axis, way) in enumerate(ways):
        step.add(
            "Isend", Op.SEND, peer=np.roll(cube, -way, axis).ravel(), tag=tag, bytes=size, request=len(ways) + tag + 1
        )
    step.wait_for(2 * len(ways))


def _fft(step: Step, ranks: int, size: int, compute: float) -> None:
    rows, columns = grid(ranks, 2)
    step.groups += [[(row * columns, 1, columns)] for row in range(rows)]
    step.groups += [[(column, columns, rows)] for column in range(columns)]
    row, column = np.divmod(np.arange(ranks), columns)
    for communicator, members in ((1 + row, columns), (1 + rows + column, rows)):
        step.add("Alltoall", Op.ALLTOALL, communicator=communicator, bytes=math.ceil(size / members), gap=compute / 2)
