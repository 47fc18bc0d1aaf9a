"""The parameters that the experiments share: the engine, and what the cores do."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from postmoore.core.models import AnyCase, Bytes, BytesPerSecond, Count, InputFile, Params


class EngineParams(Params):
    engine: Annotated[Literal["fast", "sst"], AnyCase] = "fast"
    """Our own simulator, or the Structural Simulation Toolkit."""


class WorkloadParams(Params):
    workload: Annotated[
        Literal["stream", "uniform", "nearest", "farthest", "random", "trace", "open-hot", "open-uniform"], AnyCase
    ] = "stream"
    """STREAM on the hot module, over all modules, or on each core's nearest or farthest one; random updates; an
    address trace; or open-loop reads of the hot module or of all."""
    elements: Annotated[Count, Field(ge=1)] = 352
    """For each core: the length of STREAM's three arrays, or the number of updates or open-loop reads."""
    operand_size: Annotated[Bytes, Field(ge=1)] | None = None
    """Of one element of STREAM. Without it, a cache line."""
    table_size: Annotated[Bytes, Field(ge=4096, le=2**32)] = 2**24
    """Of each core's table for random updates."""
    offered_load: Annotated[BytesPerSecond, Field(ge=1e6)] | None = None
    """The data that all cores together ask for in open-loop traffic."""
    trace: InputFile | None = None
    """An address trace, with a core, R or W, and an address on each line. It implies that workload."""
    interleave: Annotated[Bytes, Field(ge=8, le=2**48)] = 4096
    """A trace's addresses go to the modules in turn, in stripes of this size."""
    seed: Annotated[Count, Field(ge=0)] = 1
    """For random updates and open-loop traffic."""

    @model_validator(mode="before")
    @classmethod
    def _trace_implies_its_workload(cls, data: object) -> object:
        return {"workload": "trace"} | data if isinstance(data, dict) and data.get("trace") else data

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if (self.workload == "trace") != (self.trace is not None):
            raise ValueError("the workload `trace` and a trace file go together")
        if self.workload.startswith("open") != (self.offered_load is not None):
            raise ValueError("an offered load and the workloads `open-hot` and `open-uniform` go together")
        return self


class SimulationParams(WorkloadParams, EngineParams):
    pass


DEFAULT_TARGET = "photonic-mesh"
# `host` may name SST's module or image.
FACETS = ("noc", "host")
FACET_OPTIONS = {
    "mesh": "noc.mesh",
    "link_bandwidth": "noc.link_bandwidth",
    "hop_latency": "noc.hop_latency",
    "switch": "noc.switch.policy",
    "responses_per_turn": "noc.switch.responses_per_turn",
    "dead_time": "noc.switch.dead_time",
}
