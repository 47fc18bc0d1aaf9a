"""collectives.model: its parameters and metrics."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from postmoore.collectives import family
from postmoore.collectives.family import SHARP_PAPER, Modelled, Sizes, collective_name, datatype_name, parse_sizes
from postmoore.collectives.model.section import section
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.facets import HostList
from postmoore.core.models import AnyCase, Bytes, Count, Params, Seconds
from postmoore.core.records import Metric
from postmoore.models.fabric.facet import Positive

MAX_RANKS = 2**23
_Datatype = Literal["float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint32", "uint64"]
_Algorithm = Literal["recursive_doubling", "ring", "rabenseifner", "tree", "hierarchical"]


def mix_entry(key: str) -> tuple[str, int]:
    """`allreduce:8B` is that collective and size."""
    name, _, size = key.partition(":")
    collective = collective_name(name)
    sizes = parse_sizes(size) if size.strip() else ()
    if collective not in family.MODELLED or len(sizes) != (collective != "barrier"):
        raise ValueError(f"'{key}' should be like allreduce:8B, broadcast:1KiB or barrier")
    return collective, sizes[0] if sizes else 0


def _mix(calls: dict[str, int]) -> dict[str, int]:
    if len(set(map(mix_entry, calls))) < len(calls):
        raise ValueError("names one collective and size twice")
    return calls


class ModelParams(Params):
    collective: Modelled = "allreduce"
    """A broadcast is timed until its last rank has the data."""
    sizes: Sizes = parse_sizes("4B..4KiB")
    """Sizes, or a range that doubles, such as 4B..4KiB."""
    offload: Annotated[Literal["sharp", "host", "both"], AnyCase] = "both"
    """In the network, on the hosts, or both with the speed-up."""
    nodes: Positive | None = None
    """Without it, what the ranks need, or else the largest job of the fit, or the whole fabric."""
    ranks: Annotated[Count, Field(ge=2, le=MAX_RANKS)] | None = None
    """Ranks in all. Without it, nodes times ranks per node."""
    ranks_per_node: Positive | None = None
    """Without it and --ranks, 1."""
    placement: Annotated[Literal["packed", "spread", "random"], AnyCase] = "packed"
    """The first nodes of the fabric, nodes at equal distances, or one fixed random draw."""
    node_list: HostList | None = None
    """The job's nodes in a site's fabric, such as n[1-16,33]."""
    datatype: Annotated[_Datatype, BeforeValidator(datatype_name)] | None = None
    """Without it, float32, or int32 for the bitwise operations."""
    op: Annotated[Literal["sum", "prod", "min", "max", "minloc", "maxloc", "and", "or", "xor"], AnyCase] = "sum"
    """The operation of an allreduce."""
    algorithm: Annotated[_Algorithm, BeforeValidator(lambda name: str(name).lower().replace("-", "_"))] | None = None
    """On the hosts. Without it, as an MPI would choose."""
    communicators: Positive = 1
    """Communicators that run at once. Rank r belongs to number r modulo this."""
    osts: Positive | None = None
    """SHARP operations that a communicator may have outstanding. Without it, the fabric's."""
    fragment: Annotated[Bytes, Field(ge=8)] | None = None
    """The payload of one SHARP operation. Without it, the fabric's."""
    multicast: Annotated[Literal["on", "off"], AnyCase] | None = None
    """Whether SHARP distributes results by multicast. Without it, on."""
    channels: Positive | None = None
    """SHARP channels: 1 for each node, or the number of sockets for one on each. Without it, 1."""
    skew: Annotated[Seconds, Field(ge=0)] = 0.0
    """How late the last rank of each communicator arrives."""
    noise: bool = True
    """Whether the fabric's system noise is added."""
    rounding: bool = False
    """Also executes each sum on floating-point values, for up to 1,024 ranks."""
    mix: Annotated[dict[str, Annotated[Count, Field(ge=1)]], AfterValidator(_mix)] | None = None
    """An application's calls, such as allreduce:8B=50000 or barrier=100, in place of --collective and --sizes."""
    compute: Annotated[Seconds, Field(gt=0)] | None = None
    """That application's time outside its collectives, on a quiet machine."""

    @property
    def chosen_datatype(self) -> str:
        return self.datatype or ("int32" if self.op in ("and", "or", "xor") else "float32")

    @property
    def calls(self) -> list[tuple[str, int]]:
        if self.mix:
            return [mix_entry(key) for key in self.mix]
        return [(self.collective, size) for size in ((0,) if self.collective == "barrier" else self.sizes)]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        collectives, datatype = {collective for collective, _ in self.calls}, self.chosen_datatype
        element = int(re.sub(r"\D", "", datatype)) // 8
        broken = next((size for _, size in self.calls if size % element), None)
        faults = {
            f"{broken} B is no whole number of {datatype} elements: change the sizes or the datatype": broken,
            f"{self.op} needs an integer datatype, not {datatype}": self.op in ("and", "or", "xor")
            and datatype.startswith("float"),
            f"a broadcast is by tree, ring or hierarchical, not {self.algorithm}": "broadcast" in collectives
            and self.algorithm in ("recursive_doubling", "rabenseifner"),
            "an application needs both mix and compute": bool(self.mix) != bool(self.compute),
            "an application's speed-up needs offload both": self.mix and self.offload != "both",
            "rounding is that of an allreduce that sums float32 or float64": self.rounding
            and (collectives != {"allreduce"} or self.op != "sum" or datatype not in ("float32", "float64")),
        }
        if fault := next((text for text, applies in faults.items() if applies), None):
            raise ValueError(fault)
        return self


EXPERIMENT = Experiment(
    title="Predicted latency of collectives with SHARP and on the hosts, for a fabric that need not exist",
    params=ModelParams,
    run="postmoore.collectives.model.run:run",
    origin="modelled",
    metrics={
        "latency_s": Metric(label="Latency", better="lower"),
        "lower_bound_s": Metric(label="95% from"),
        "upper_bound_s": Metric(label="95% to"),
        "noise_s": Metric(label="Noise", better="lower"),
        "offload_speedup": Metric(label="Offload speed-up", unit="×", better="higher"),
        "rounding_error": Metric(label="Rounding error", better="lower"),
        "reordered_fraction": Metric(label="Share unlike a serial sum"),
        "application_s": Metric(label="Application", better="lower"),
        "collective_fraction": Metric(label="Share in collectives", better="lower"),
        "application_speedup": Metric(label="Application speed-up", unit="×", better="higher"),
    },
    planning=Planning(check="postmoore.collectives.model.run:check", default_target="sharp-128"),
    needs=Needs(facets=("fabric",)),
    comparing=Comparing(coordinates=("message_bytes", "buffer", "statistic"), match=family.MATCH),
    reporting=Reporting(
        section=section,
        method=(
            "A model, untested on hardware. On the hosts, an algorithm is a schedule of rounds on the job's nodes, and "
            "each round takes as long as its slowest message. In the network, fragments are pipelined through the tree "
            "of switches above those nodes, and stall whenever the outstanding operations are used up. Skew and system "
            "noise are added to both. The 95% interval joins the fit's error on points that it had not seen with the "
            "uncertainty of its parameters; it does not cover a fault in the model's form. A prediction outside what "
            "the fit saw is marked as extrapolated, and meets no requirement. The target sharp-128 is fitted to the "
            "tables of Bloch et al., which establish no scaling with the number of nodes, no size above 4 KiB, and "
            "nothing about newer switches."
        ),
        citations=(SHARP_PAPER,),
    ),
    cli=CommandLine(
        columns=(
            *(
                "collective",
                "nodes",
                "ranks",
                "message_bytes",
                "offload",
                "algorithm_ran",
                "latency_s",
                "application_s",
            ),
            *("lower_bound_s", "upper_bound_s", "noise_s", "offload_speedup", "rounding_error", "reordered_fraction"),
            *("collective_fraction", "application_speedup", "extrapolated"),
        ),
        example="postmoore collectives model --target sharp-128 --sizes 4B..4KiB",
    ),
)
