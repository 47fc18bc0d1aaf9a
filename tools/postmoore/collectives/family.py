"""What all `collectives.*` kinds share, so that their records stand in the same tables and charts."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, WithJsonSchema

from postmoore.core import placement
from postmoore.core.errors import InputError
from postmoore.core.models import Unit
from postmoore.core.records import WARNING, Label, Metric, rate, timing
from postmoore.core.units import parse_whole

SHARP_PAPER = (
    "G. Bloch, D. Bureddy, R. L. Graham, G. Shainer and B. Smith, Towards A Data Centric System Architecture: SHARP, "
    "Supercomputing Frontiers and Innovations 4(4), 2017"
)

# Rows are compared only where all of these agree, or are absent on both sides.
MATCH = (
    "collective",
    "ranks",
    "nodes",
    "message_bytes",
    "datatype",
    "op",
    "buffer",
    "statistic",
    "mode",
    "offload",
    "osts",
    "fragment",
    "multicast",
    "channels",
    "communicators",
    "skew",
    "layout",
    "packing",
    "algorithm",
    "pair",
)


METRICS = {
    "latency_s": timing("Latency"),
    "min_s": timing("Minimum"),
    "mean_s": timing("Mean"),
    "p99_s": timing("99th percentile"),
    "slowest_rank_s": timing("Slowest rank"),
    "bus_bandwidth_bytes_per_s": rate("Bus bandwidth"),
    "calls": Metric(label="Calls timed", deterministic=False),
}

REDUCTIONS = ("allreduce", "iallreduce", "reduce", "reduce_scatter")
POINT_TO_POINT = ("p2p_latency", "p2p_bandwidth")

_SPELLINGS = {
    "bcast": "broadcast",
    "all_reduce": "allreduce",
    "all_gather": "allgather",
    "all_to_all": "alltoall",
    "reducescatter": "reduce_scatter",
    "non_blocking_allreduce": "iallreduce",
    "latency": "p2p_latency",
    "pingpong": "p2p_latency",
    "bandwidth": "p2p_bandwidth",
    "bw": "p2p_bandwidth",
}


def collective_name(written: Any) -> Any:
    """`MPI_Bcast`, `bcast` and `broadcast` are one."""
    if not isinstance(written, str):
        return written
    name = re.sub(r"[-\s]+", "_", written.strip().lower()).removeprefix("mpi_")
    return _SPELLINGS.get(name, name)


Collective = Annotated[
    Literal[
        "allreduce",
        "iallreduce",
        "barrier",
        "broadcast",
        "reduce",
        "allgather",
        "alltoall",
        "reduce_scatter",
        "p2p_latency",
        "p2p_bandwidth",
    ],
    BeforeValidator(collective_name),
]

MODELLED = ("allreduce", "barrier", "broadcast")
Modelled = Annotated[Literal["allreduce", "barrier", "broadcast"], BeforeValidator(collective_name)]

_TYPE_SPELLINGS = {"char": "int8", "int": "int32", "long": "int64", "float": "float32", "double": "float64"}
_TYPE_SPELLINGS |= {"half": "float16", "f32": "float32", "f64": "float64", "i32": "int32", "i64": "int64"}


def datatype_name(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    name = written.strip().lower().removeprefix("mpi_")
    return _TYPE_SPELLINGS.get(name, name)


Datatype = Annotated[
    Literal["float32", "float64", "int8", "int32", "int64", "uint32", "uint64"], BeforeValidator(datatype_name)
]

# MPI counts elements in a C int.
_LARGEST_BYTES = 2**30


def parse_sizes(written: Any) -> tuple[int, ...]:
    """Sizes, and ranges such as `4B..4KiB`, which double from their start and include their end."""
    sizes: set[int] = set()
    for item in written if isinstance(written, list | tuple) else [written]:
        if re.search(r"\d,\d{3}(?!\d)", str(item)):
            raise InputError(f"'{item}' has a comma inside a number", fix="Write 1024, and a list as [8, 1024].")
        for part in str(item).split(","):
            ends = [parse_whole(end, "B") for end in part.split("..", 1)]
            if not 1 <= ends[0] <= ends[-1] <= _LARGEST_BYTES:
                raise InputError(f"'{part}' is not a size or a rising range within 1B..1GiB")
            sizes |= {ends[0] << step for step in range((ends[-1] // ends[0]).bit_length())} | {ends[-1]}
    if not sizes:
        raise InputError("no size is given")
    return tuple(sorted(sizes))


Sizes = Annotated[
    tuple[int, ...], BeforeValidator(parse_sizes), Unit("B"), WithJsonSchema({"type": ["number", "string", "array"]})
]


class Placement(placement.Placement):
    fewest_ranks: ClassVar[int] = 2


def bus_bandwidth(collective: str, ranks: int, message_bytes: int, seconds: float) -> float:
    """The rate that each rank's link would carry under the best host-based algorithm, as nccl-tests defines it.

    The size is as in OSU: one rank's share for allgather and alltoall, and the whole vector for the others.
    """
    others = ranks - 1
    factors = {"allreduce": 2 * others / ranks, "iallreduce": 2 * others / ranks, "reduce_scatter": others / ranks}
    factors |= {"allgather": others, "alltoall": others}
    return message_bytes * factors.get(collective, 1) / seconds


def add_remark(labels: dict[str, Label], text: str, kind: str = WARNING) -> None:
    labels[kind] = f"{labels[kind]}; {text}" if kind in labels else text
