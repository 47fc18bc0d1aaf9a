"""compress.breakeven: its parameters and metrics."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from postmoore.compress.breakeven.section import section
from postmoore.compress.science.criteria import share_metric
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import Bytes, BytesPerSecond, Count, InputRecords, Number, Params
from postmoore.core.records import Metric

Positive = Annotated[Count, Field(ge=1)]


class BreakEvenParams(Params):
    records: InputRecords | None = None
    """Records of compress.eval, which give each codec's factor and its speeds on one thread."""
    factor: Annotated[Number, Field(gt=0)] | None = None
    """Instead of records: a compression factor."""
    speed: Annotated[BytesPerSecond, Field(gt=0)] | None = None
    """Instead of records: the speed of compression on one thread."""
    size: Annotated[Bytes, Field(gt=0)] = 4 * 2**30
    """What each node writes or reads, before compression."""
    nodes: Positive | None = None
    """How many nodes do so at once. Without it, the target's storage.nodes, or one."""
    threads: Positive | None = None
    """The threads that compress on each node. Without it, the target's storage.node_cores, or one."""
    thread_efficiency: Annotated[Number, Field(gt=0, le=1)] = 1.0
    """What each further thread adds, as a share of the first one's speed."""

    @model_validator(mode="after")
    def _has_codecs(self) -> Self:
        if [self.factor is None, self.speed is None] != [self.records is not None] * 2:
            raise ValueError("give either the records of compress.eval, or both a factor and a speed")
        return self


def _direction(way: str, codec: str) -> dict[str, Metric]:
    return {
        f"{codec}_bytes_per_s": Metric(label=f"{codec.capitalize()}ion speed of a node", deterministic=False),
        f"{way}_break_even_bytes_per_s": Metric(label=f"Break-even speed, {way}", better="lower"),
        f"plain_{way}_s": Metric(label=f"Plain {way}", better="lower"),
        f"{way}_s": Metric(label=f"Compressed {way}", better="lower", deterministic=False),
        f"{way}_speedup": Metric(label=f"{way.capitalize()} speed-up", unit="×", better="higher", deterministic=False),
        f"{way}_pays_from_nodes": Metric(label=f"Nodes from which {way} pays", better="lower", deterministic=False),
        f"{way}_pays_from_threads": Metric(label=f"Threads from which {way} pays", better="lower", deterministic=False),
    }


_METHOD = (
    "A plain write takes S/T_memcpy + S/T_FS, and a compressed one S/T_C + fS/T_FS, where S is a node's data, f "
    "the size fraction, T_C the codec's speed on all its threads and T_FS a node's share of the file system. "
    "Reading is the same with the speed of decompression. Nothing overlaps. Codec speeds are those measured on one "
    "thread of the machine that ran compress.eval, not on the target, times the threads and at most T_memcpy. "
    "Variables are pooled by size, and a codec that broke its bound on one of them is marked."
)

EXPERIMENT = Experiment(
    title="Whether compressing makes writing and reading faster on a target's storage",
    params=BreakEvenParams,
    run="postmoore.compress.breakeven.run:run",
    origin="modelled",
    metrics={
        "compression_factor": Metric(label="Compression factor", unit="×", better="higher"),
        **_direction("write", "compress"),
        **_direction("read", "decompress"),
        "saving_percent": share_metric("Storage saved"),
        "saved_bytes": Metric(label="Saved on each output", better="higher"),
        "effective_capacity_bytes": Metric(label="Data that the storage then holds", better="higher"),
        "storage_bytes_per_s": Metric(label="Write bandwidth of a node"),
    },
    planning=Planning(check="postmoore.compress.breakeven.run:check", default_target="titan"),
    needs=Needs(facets=("storage",)),
    comparing=Comparing(headline=("write_speedup",), coordinates=("codec", "quality", "measured_on")),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=(
            "Huebl et al., On the Scalability of Data Reduction Techniques in Current and Upcoming HPC Systems "
            "from an Application Perspective, 2017",
        ),
    ),
    cli=CommandLine(
        argument="records",
        columns=(
            *(
                "nodes",
                "threads",
                "codec",
                "quality",
                "compression_factor",
                "compress_bytes_per_s",
                "write_break_even_bytes_per_s",
            ),
            *("plain_write_s", "write_s", "write_pays_from_nodes", "write_pays_from_threads", "plain_read_s", "read_s"),
            "saving_percent",
        ),
        example="postmoore compress breakeven results/codecs --target titan --target hypnos",
    ),
)
