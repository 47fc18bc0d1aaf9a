"""node.memory in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Finding, Section, Table, Value, grouped, line_chart, varying
from postmoore.core.records import PART, WARNING
from postmoore.node.memory.metrics import METRICS
from postmoore.node.roof import roofline_chart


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
        yield roofline_chart([of_target[0] for of_target in grouped(nodes, ["target"])], [])
    columns = ["target", *varying(curve), "threads", *list(METRICS)[:-1], "array_bytes"]
    yield Table.of("Bandwidth and peak rate", curve, columns)
    yield Table.of("Latency", latency, ["target", *varying(latency), "load_latency_s"], folded=True)
