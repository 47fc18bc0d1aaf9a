"""node.memory: its parameters, metrics and section."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from postmoore.core.blocks import Block, Finding, Section, Table, Value, grouped, line_chart, varying
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Reporting
from postmoore.core.launch import Resources
from postmoore.core.models import Bytes, Count, OneOrMore, Params, Positive
from postmoore.core.records import PART, WARNING, observed, rate, timing
from postmoore.node.roofline.experiment import roofline_chart

# With the arrays that each moves, as STREAM counts them.
KERNELS = {"copy": 2, "scale": 2, "add": 3, "triad": 3}


class MemoryParams(Params):
    threads: Annotated[tuple[Positive, ...], OneOrMore] | None = None
    """The thread counts of the curve. Without it, the powers of two, every core and every hardware thread."""
    array_size: Annotated[Bytes, Field(ge=2**16)] | None = None
    """Of each of STREAM's three arrays. Without it, four times the last-level caches, and at least 128 MiB."""
    largest_set: Annotated[Bytes, Field(ge=4096)] | None = None
    """The largest working set for the latency. Without it, eight times a last-level cache, and at least 256 MiB."""
    samples: Annotated[Count, Field(ge=3, le=10_000)] = 9
    """Timed runs of each kernel."""
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0
    """For the order of the loads."""


def section(results: Section) -> Iterator[Block]:
    nodes, curve, latency = (
        [record for record in results.records if record.params[PART] == part] for part in ("node", "threads", "latency")
    )
    for first, *_ in grouped(nodes, ["target"]):
        yield Finding(
            f"With {first.labels['threads_used']} cores and {first.labels['vectors']}, {first.target} reaches ",
            Value(first, "triad_bytes_per_s"),
            " in triad and ",
            Value(first, "peak_flop_per_s"),
            ". Below ",
            Value(first, "balance"),
            " a program is bound by memory.",
        )
    for warned in grouped((record for record in results.records if WARNING in record.labels), ["target", WARNING]):
        yield Finding(f"On {warned[0].target}, {warned[0].labels[WARNING]}.", level="warning")
    if curve:
        yield line_chart("Triad bandwidth against threads", curve, "threads", "triad_bytes_per_s")
    if latency:
        yield line_chart("Latency against working set", latency, "working_set_bytes", "load_latency_s", log_y=True)
    if nodes:
        yield roofline_chart([own[0] for own in grouped(nodes, ["target"])], [])
    columns = ["target", *varying(curve), "threads", *list(EXPERIMENT.metrics)[:-1], "array_bytes"]
    yield Table.of("Bandwidth and peak rate", curve, columns)
    yield Table.of("Latency", latency, ["target", *varying(latency), "load_latency_s"], folded=True)


_METHOD = (
    "STREAM's kernels on pinned threads, spread over the sockets and NUMA nodes, each with arrays of its own. "
    "Bytes are counted as STREAM does, without the read that a write may cause, and copy is memcpy. The figure is "
    "the median, where STREAM prints the best. The part `node` has one thread on every core. Latency is that of "
    "one core's dependent loads in random order, with huge pages where the kernel grants them. The peak rate is "
    "of multiply-adds in registers, without matrix units or SVE."
)

EXPERIMENT = Experiment(
    title="Memory bandwidth and latency, and the peak floating-point rate",
    params=MemoryParams,
    run="postmoore.node.memory.run:run",
    origin="measured",
    metrics={
        **{f"{kernel}_bytes_per_s": rate(kernel.capitalize()) for kernel in reversed(KERNELS)},
        "peak_flop_per_s": rate("Peak rate in float64"),
        "balance": observed("Balance", "FLOP/B"),
        "load_latency_s": timing("Latency of a load"),
    },
    needs=Needs(timed=True, resources=lambda params: Resources(whole_node=True)),
    comparing=Comparing(
        headline=("triad_bytes_per_s", "peak_flop_per_s", "load_latency_s"),
        coordinates=(PART, "threads", "working_set_bytes"),
    ),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=(
            "McCalpin, Memory Bandwidth and Machine Balance in Current High Performance Computers, 1995",
            "Williams, Waterman and Patterson, Roofline: An Insightful Visual Performance Model, 2009",
        ),
    ),
    cli=CommandLine(example="postmoore node memory --threads 1,2"),
)
