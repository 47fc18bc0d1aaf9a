"""collectives.run: its parameters and metrics."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from postmoore.collectives import family
from postmoore.collectives.family import Collective, Datatype, Placement, Sizes, parse_sizes
from postmoore.collectives.run.section import section
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import AnyCase, Bytes, Number, Params, Positive, Seconds
from postmoore.core.records import rate, timing

_BITWISE = ("and", "or", "xor")
_KNOBS = ("stack", "osts", "fragment", "multicast", "channels")


class _Offload(Params):
    offload: Annotated[Literal["sharp", "host", "both"], AnyCase] | None = None
    """Turns SHARP on or off, or alternates the two. Without it, the site's settings stand."""
    require_offload: bool = False
    """Fail each size at which SHARP is not shown to have run. It implies --offload sharp."""
    stack: Annotated[Literal["hcoll", "ucc", "mvapich"], AnyCase] | None = None
    """The way to SHARP. Without it, the one that the MPI has, and UCC before HCOLL."""
    osts: Positive | None = None
    """SHARP operations that a communicator may have outstanding."""
    fragment: Annotated[Bytes, Field(ge=1)] | None = None
    """The payload of one SHARP operation."""
    multicast: Annotated[Literal["on", "off"], AnyCase] | None = None
    """Whether SHARP distributes results by multicast."""
    channels: Annotated[Positive, Field(le=2)] | None = None
    """SHARP channels: 1 for each node, or 2 for one on each socket."""
    launches: Positive | None = None
    """Launches among which the budget is shared. Without it, 6 of each side for --offload both, and else 1."""


class _Subject(Params):
    collective: Collective | None = None
    """Without it, allreduce, or p2p_latency with --layout."""
    sizes: Sizes = parse_sizes("4B..1MiB")
    """Sizes, or a range that doubles, such as 4B..4KiB."""
    datatype: Datatype | None = None
    """Without it, float32; int32 for the bitwise operations; float64 with --layout."""
    op: Annotated[Literal["sum", "min", "max", "minloc", "maxloc", "and", "or", "xor"], AnyCase] = "sum"
    """The operation of a reduction. and, or and xor are bitwise."""
    communicators: Positive = 1
    """Communicators that run at once. Rank r belongs to number r modulo this."""
    skew: Annotated[Seconds, Field(ge=0)] = 0.0
    """How late the last rank of each communicator arrives."""
    layout: Annotated[Literal["vector", "subarray", "indexed", "struct"], AnyCase] | None = None
    """A derived datatype, to be compared with packing by hand and with a contiguous send."""
    method: Annotated[Literal["median", "osu"], AnyCase] = "median"
    """osu takes OSU's numbers of calls and its mean."""
    precision: Annotated[Number, Field(gt=0, lt=1)] = 0.02
    """A size ends when the 95% interval of its median is within this fraction on either side."""
    budget: Annotated[Seconds, Field(ge=0)] = 1.0
    """The time after which a size ends all the same."""


class RunParams(_Offload, _Subject, Placement):
    @property
    def chosen_collective(self) -> str:
        return self.collective or ("p2p_latency" if self.layout else "allreduce")

    @property
    def chosen_op(self) -> str:
        return self.op if self.chosen_collective in family.REDUCTIONS else "sum"

    @property
    def chosen_datatype(self) -> str:
        return self.datatype or ("float64" if self.layout else "int32" if self.chosen_op in _BITWISE else "float32")

    @property
    def chosen_offload(self) -> str | None:
        return self.offload or ("sharp" if self.require_offload else None)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        op, datatype, offload = self.chosen_op, self.chosen_datatype, self.chosen_offload
        is_pairwise = self.chosen_collective in family.POINT_TO_POINT
        each, left_over = divmod(self.rank_count, self.communicators)
        knob = next((name for name in _KNOBS if getattr(self, name) is not None), None)
        faults = {
            f"{op} needs an integer datatype, not {datatype}": op in _BITWISE and datatype.startswith("float"),
            f"MPI has no {op} for {datatype}": op.endswith("loc") and datatype in ("int8", "uint32", "uint64"),
            f"{self.rank_count} ranks do not split into {self.communicators} equal communicators of at least 2": (
                left_over or each < 2
            ),
            f"{self.chosen_collective} pairs the ranks, so it needs an even number": is_pairwise and each % 2,
            "a layout is measured with p2p_latency and float64": (
                self.layout and (self.chosen_collective, datatype) != ("p2p_latency", "float64")
            ),
            "skew and offload apply to collectives, not to point-to-point": is_pairwise and (self.skew or offload),
            "require_offload contradicts offload host": self.require_offload and offload == "host",
            f"{knob} has no effect without offload": knob and not offload,
            "MVAPICH has no setting for channels": self.channels and self.stack == "mvapich",
        }
        if fault := next((text for text, applies in faults.items() if applies), None):
            raise ValueError(fault)
        return self


_METHOD = (
    "A native loop calls the MPI library and times each call on each rank with MPI_Wtime, after an untimed "
    "barrier. A call's time is the mean over the ranks. The latency is the median of the medians of batches of "
    "calls, after a warm-up; the minimum and 99th percentile are over all calls, and the slowest rank is the "
    "median of each call's longest time. With the statistic `mean`, each sample is one pass of OSU's procedure, "
    "and the slowest rank is OSU's maximum. Point-to-point latency is half a round trip. Buffers are reused, so "
    "small ones stay in the cache. Results are checked on every rank, before and after the timing. SHARP "
    "evidence comes from a separate traced launch for each size, and has been tested on logs, not on hardware."
)

EXPERIMENT = Experiment(
    title="Latency and bandwidth of MPI collectives, with proof of SHARP offload",
    params=RunParams,
    run="postmoore.collectives.run.run:run",
    origin="measured",
    metrics=family.METRICS
    | {
        "late_rank_s": timing("Mean of the late rank"),
        "overlap_fraction": rate("Overlap"),
        "offload_speedup": rate("Offload speed-up", "×"),
        "time_over_contiguous": timing("Time over contiguous").model_copy(update={"unit": "×"}),
    },
    planning=Planning(check="postmoore.collectives.run.run:check"),
    needs=Needs(timed=True, launches=True, resources=RunParams.resources, packages=("mpi4py",), extra="mpi"),
    comparing=Comparing(coordinates=("message_bytes", "packing", "buffer", "statistic"), match=family.MATCH),
    reporting=Reporting(
        section=section,
        method=_METHOD,
    ),
    cli=CommandLine(
        columns=(
            "collective",
            "nodes",
            "ranks",
            "message_bytes",
            "packing",
            "latency_s",
            "min_s",
            "p99_s",
            "slowest_rank_s",
            "bus_bandwidth_bytes_per_s",
            "late_rank_s",
            "overlap_fraction",
            "time_over_contiguous",
            "bit_identical",
            "offload_evidence",
            "offload_speedup",
        ),
        example="postmoore collectives run --ranks 2 --collective allreduce --sizes 4B..4KiB",
    ),
)
