"""Each collective and point-to-point pattern as steps, with the result that it must give."""

from collections.abc import Sequence

import numpy as np
from mpi4py import MPI

from postmoore.collectives.ranks import elements
from postmoore.collectives.ranks.elements import repeated
from postmoore.collectives.ranks.job import Benchmark
from postmoore.collectives.ranks.steps import Array, Step, Workload, buffer_of, call, filled

# Messages in flight in the bandwidth test, as in osu_bw.
WINDOW = 64

_OPS = {"sum": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX, "minloc": MPI.MINLOC, "maxloc": MPI.MAXLOC}
_OPS |= {"and": MPI.BAND, "or": MPI.BOR, "xor": MPI.BXOR}
_TYPES = {"float32": MPI.FLOAT, "float64": MPI.DOUBLE, "int8": MPI.SIGNED_CHAR, "int32": MPI.INT}
_TYPES |= {"int64": MPI.INT64_T, "uint32": MPI.UNSIGNED, "uint64": MPI.UINT64_T}
_PAIR_TYPES = {"float32": MPI.FLOAT_INT, "float64": MPI.DOUBLE_INT, "int32": MPI.TWOINT, "int64": MPI.LONG_INT}


def mpi_type(benchmark: Benchmark) -> MPI.Datatype:
    return (_PAIR_TYPES if benchmark.op in elements.LOCATING else _TYPES)[benchmark.datatype]


def build(benchmark: Benchmark, comm: MPI.Comm, size: int) -> Workload:
    count = size // elements.element_type(benchmark).itemsize
    rows = elements.contributions(benchmark, comm.size)
    if benchmark.collective.startswith("p2p"):
        return _point_to_point(benchmark, comm, rows, count)
    if benchmark.collective == "barrier":
        workload = Workload([call("Barrier", comm)])
    elif benchmark.collective in ("broadcast", "allgather", "alltoall"):
        workload = _movement(benchmark, comm, rows, count)
    else:
        workload = _reduction(benchmark, comm, rows, count)
    # The barrier spans all communicators, so that they run at once.
    workload.before = [call("Barrier", MPI.COMM_WORLD)]
    if benchmark.skew_s and comm.rank == comm.size - 1:
        workload.before.append(Step.spin(benchmark.skew_s))
    return workload


def _reduction(benchmark: Benchmark, comm: MPI.Comm, rows: Array, count: int) -> Workload:
    counts = np.array([count // comm.size + (rank < count % comm.size) for rank in range(comm.size)], np.intc)
    share = slice(0, count)
    if benchmark.collective == "reduce_scatter":
        share = slice(counts[: comm.rank].sum(), counts[: comm.rank + 1].sum())
    send, result = filled(repeated(rows[comm.rank], count)), buffer_of(count, rows.dtype)
    name = benchmark.collective.capitalize()
    timed = [call(name, comm, send, result, count, mpi_type(benchmark), _OPS[benchmark.op], counts=counts)]
    if benchmark.collective == "iallreduce":
        timed.append(call("Waitall", comm))
    has_result = benchmark.collective != "reduce" or comm.rank == 0
    return Workload(
        timed,
        buffers=[send, result, counts],
        result=result[: share.stop - share.start] if has_result else None,
        expected=lambda: repeated(elements.reduced(rows, benchmark.op), count)[share],
    )


def _movement(benchmark: Benchmark, comm: MPI.Comm, rows: Array, count: int) -> Workload:
    datatype, rank = mpi_type(benchmark), comm.rank
    if benchmark.collective == "broadcast":
        data = filled(repeated(rows[rank], count))
        step = call("Bcast", comm, data, count=count, datatype=datatype)
        return Workload([step], [], [data], data if rank else None, lambda: repeated(rows[0], count))

    def block(source: int, destination: int) -> Array:
        return repeated(np.roll(rows[source], destination if benchmark.collective == "alltoall" else 0), count)

    destinations = range(comm.size if benchmark.collective == "alltoall" else 1)
    send = filled(np.concatenate([block(rank, destination) for destination in destinations]))
    result = buffer_of(count * comm.size, rows.dtype)
    step = call(benchmark.collective.capitalize(), comm, send, result, count, datatype)
    return Workload(
        [step], [], [send, result], result, lambda: np.concatenate([block(r, rank) for r in range(comm.size)])
    )


def partner_in(comm: MPI.Comm) -> int:
    """The lower half is paired with the upper, which crosses the network when there are several nodes."""
    return (comm.rank + comm.size // 2) % comm.size


def ping_pong(comm: MPI.Comm, send: Sequence[Step], receive: Sequence[Step]) -> Workload:
    starts = comm.rank < partner_in(comm)
    return Workload([*send, *receive] if starts else [*receive, *send], messages=2, counts=starts)


def _point_to_point(benchmark: Benchmark, comm: MPI.Comm, rows: Array, count: int) -> Workload:
    partner, datatype = partner_in(comm), mpi_type(benchmark)
    send, result = filled(repeated(rows[comm.rank], count)), buffer_of(count, rows.dtype)

    def transfer(name: str, buffer: Array, count: int = count) -> Step:
        return call(name, comm, buffer, count=count, datatype=datatype, peer=partner)

    if benchmark.collective == "p2p_latency":
        workload = ping_pong(comm, [transfer("Send", send)], [transfer("Recv", result)])
        workload.result = result
    elif comm.rank < partner:
        timed = [*[transfer("Isend", send)] * WINDOW, call("Waitall", comm), transfer("Recv", result, 1)]
        workload = Workload(timed, messages=WINDOW)
    else:
        timed = [*[transfer("Irecv", result)] * WINDOW, call("Waitall", comm), transfer("Send", send, 1)]
        workload = Workload(timed, result=result, counts=False)
    workload.buffers, workload.expected = [send, result], lambda: repeated(rows[partner], count)
    return workload
