"""Data that is not contiguous: sent with a derived datatype, packed by hand, and as a contiguous twin."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from mpi4py import MPI

from postmoore.collectives.ranks.steps import Array, Step, Workload, buffer_of, call, filled
from postmoore.collectives.ranks.workloads import partner_in, ping_pong

_WORD = 8


@dataclass(frozen=True)
class _Layout:
    """The same words twice: as MPI describes them, and as blocks (offset, length) that recur with a period."""

    datatype: MPI.Datatype
    count: int
    blocks: list[tuple[int, int]]
    period: int
    repeats: int

    def mask(self) -> Array:
        is_sent = np.zeros(self.period, bool)
        for offset, length in self.blocks:
            is_sent[offset : offset + length] = True
        return np.tile(is_sent, self.repeats)


def _vector(words: int) -> _Layout:
    """One of four interleaved fields."""
    return _Layout(MPI.DOUBLE.Create_vector(words, 1, 4), 1, [(0, 1)], 4, words)


def _subarray(words: int) -> _Layout:
    """A nearly square face of a 3-D array, without its halo."""
    width = max(n for n in range(1, math.isqrt(words) + 1) if words % n == 0)
    rows, padded = words // width, width + 2
    datatype = MPI.DOUBLE.Create_subarray([rows, 3, padded], [rows, 1, width], [0, 1, 1])
    return _Layout(datatype, 1, [(padded + 1, width)], 3 * padded, rows)


def _indexed(words: int) -> _Layout:
    """Blocks and gaps of one to four doubles, as at the edge of an unstructured mesh."""
    random = np.random.default_rng(0)
    ends = np.unique(np.minimum(np.cumsum(random.integers(1, 5, words)), words))
    lengths = np.diff(ends, prepend=0)
    offsets = ends - lengths + np.cumsum(random.integers(1, 5, len(ends)))
    blocks = list(zip(offsets.tolist(), lengths.tolist(), strict=True))
    return _Layout(MPI.DOUBLE.Create_indexed(lengths.tolist(), offsets.tolist()), 1, blocks, sum(blocks[-1]), 1)


def _struct(words: int) -> _Layout:
    """Three doubles and two integers of each 64-byte particle."""
    fields = MPI.Datatype.Create_struct([3, 2], [0, 6 * _WORD], [MPI.DOUBLE, MPI.INT32_T])
    datatype = fields.Create_resized(0, 8 * _WORD)
    fields.Free()
    return _Layout(datatype, words // 4, [(0, 3), (6, 1)], 8, words // 4)


_LAYOUTS = {"vector": _vector, "subarray": _subarray, "indexed": _indexed, "struct": _struct}


def build_each(name: str, comm: MPI.Comm, size: int) -> Iterator[tuple[str, Workload]]:
    """A ping-pong for each way of packing."""
    words, partner = size // _WORD, partner_in(comm)
    layout = _LAYOUTS[name](words)
    layout.datatype.Commit()

    def data(rank: int) -> Array:
        return np.arange(1.0, layout.period * layout.repeats + 1) * comm.size + rank

    source = filled(data(comm.rank))
    result, outgoing, incoming = buffer_of(len(source), float), filled(source[:words]), buffer_of(words, float)

    def copy(spread: Array, packed: Array, unpack: bool) -> Step:
        return Step.copy(layout.blocks, layout.period, layout.repeats, spread.ctypes.data, packed.ctypes.data, unpack)

    send, receive = (
        call(function, comm, buffer, count=words, datatype=MPI.DOUBLE, peer=partner)
        for function, buffer in (("Send", outgoing), ("Recv", incoming))
    )
    contiguous = ping_pong(comm, [send], [receive])
    contiguous.result, contiguous.expected = incoming, lambda: data(partner)[:words]
    yield "contiguous", contiguous

    manual = ping_pong(comm, [copy(source, outgoing, False), send], [receive, copy(result, incoming, True)])
    send, receive = (
        call(function, comm, buffer, count=layout.count, datatype=layout.datatype, peer=partner)
        for function, buffer in (("Send", source), ("Recv", result))
    )
    for packing, workload in (("manual", manual), ("datatype", ping_pong(comm, [send], [receive]))):
        workload.result, workload.expected = result, lambda: data(partner) * layout.mask()
        yield packing, workload
    layout.datatype.Free()
