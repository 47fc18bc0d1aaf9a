"""The parts of a report section that measured and imported collectives share."""

from collections.abc import Iterator, Sequence
from itertools import islice

from postmoore.collectives.curves import curves, describe, distinguishing
from postmoore.core.blocks import Block, Chart, Finding, Table, grouped
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_CHARTS = 16
_BANDS = "Bands are 95% intervals of the median, or the range where there are fewer than six values."
_SETTING = ("collective", "ranks", "nodes", "datatype", "op", "buffer", "statistic", "tool", "tool_version", "mpi")
_NUMBERS = (
    "latency_s",
    "min_s",
    "p99_s",
    "slowest_rank_s",
    "late_rank_s",
    "bus_bandwidth_bytes_per_s",
    "bandwidth_bytes_per_s",
    "overlap_fraction",
    "time_over_contiguous",
    "offload_speedup",
)


def tables(records: Sequence[Record]) -> Iterator[Table]:
    if judged := [record for record in records if record.get("offload_evidence") not in (None, "unknown")]:
        names = ["target", *distinguishing(judged, ["message_bytes", "ran_on"])]
        rows = [
            [describe(alike[0], names), _span(alike), alike[0].get("offload_evidence"), alike[0].get("offload_reason")]
            for alike in grouped(judged, [*names, "offload_evidence", "offload_reason"])
        ]
        yield Table("SHARP evidence", ["Run", "Sizes", "Evidence", "Why"], rows)
    yield setting_table(records)
    is_pooled = any(record.get("job") != record.get("run") for record in records)
    names = ["target", *distinguishing(records), "message_bytes"]
    names += ["repeat"] * any(record.repeat for record in records) + ["job"] * is_pooled
    yield Table.of("Every result", records, [*names, *_NUMBERS, "bit_identical", "note", WARNING], folded=True)


def doubts(records: Sequence[Record]) -> Iterator[Finding]:
    for group in grouped(records, ["target"]):
        target, total = group[0].target, len(group)
        if crowded := sum(record.get("oversubscribed") is True for record in group):
            text = f"{crowded} of {total} results on {target} ran on oversubscribed cores, and show the scheduler."
            yield Finding(text, level="warning")
        if busy := sum(record.get("busy_cores") is True and not record.get("oversubscribed") for record in group):
            yield Finding(f"{busy} of {total} results on {target} shared their cores with other work.", level="warning")
        if alone := sum(record.get("single_node") is True for record in group):
            share = "All" if alone == total else f"{alone} of {total}"
            yield Finding(
                f"{share} results on {target} come from one node, so they say nothing about its network.",
                level="warning",
            )


def setting_table(records: Sequence[Record]) -> Table:
    names = ["target", "file", *_SETTING, "transport", "node_list"]
    firsts = [alike[0] for alike in grouped(records, names)]
    return Table.of("What ran", firsts, names, folded=len(firsts) > 12)


def fallbacks(records: Sequence[Record]) -> Iterator[Finding]:
    fell_back = [record for record in records if record.get("offload_evidence") == "fell back"]
    for alike in grouped(fell_back, ["target", "offload_reason"]):
        target, reason = alike[0].target, alike[0].get("offload_reason")
        yield Finding(f"SHARP fell back to the hosts on {target} at {_span(alike)}: {reason}.", level="warning")


def charts(records: Sequence[Record]) -> Iterator[Block]:
    drawn = (chart for of_collective in grouped(records, ["collective", "layout"]) for chart in _charts(of_collective))
    yield from islice(drawn, _MOST_CHARTS)
    if next(drawn, None):
        yield Finding(f"Only the first {_MOST_CHARTS} charts are drawn. The last table has every result.")


def _charts(records: list[Record]) -> Iterator[Chart]:
    name = describe(records[0], ["collective", "layout"]) or "an unnamed collective"
    yield from curves(f"Latency of {name}", records, "message_bytes", "latency_s", _BANDS)
    has_bus = any("bus_bandwidth_bytes_per_s" in record.metrics for record in records)
    bandwidth = "bus_bandwidth_bytes_per_s" if has_bus else "bandwidth_bytes_per_s"
    yield from curves(f"Bandwidth of {name}", records, "message_bytes", bandwidth)
    yield from curves(f"Overlap of {name} with computation", records, "message_bytes", "overlap_fraction")
    sizes = sorted({record.params.get("message_bytes", 0) for record in records})
    for size, metric, word in ((sizes[0], "latency_s", "Latency"), (sizes[-1], bandwidth, "Bandwidth")):
        at_size = [record for record in records if record.params.get("message_bytes", 0) == size]
        yield from curves(
            f"{word} of {name} against ranks" + (f", {show(size, 'B')}" if size else ""), at_size, "ranks", metric
        )


def _span(records: list[Record]) -> str:
    sizes = sorted({record.params.get("message_bytes", 0) for record in records})
    return (
        show(sizes, "B")
        if len(sizes) < 5
        else f"{len(sizes)} sizes from {show(sizes[0], 'B')} to {show(sizes[-1], 'B')}"
    )
