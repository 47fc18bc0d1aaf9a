"""Measured, imported and predicted collectives in the report."""

from collections.abc import Iterator, Sequence
from itertools import islice

from postmoore.collectives.curves import curves, describe, distinguishing
from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, grouped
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


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    yield from doubts(records)
    yield from _findings(records)
    charts = (chart for own in grouped(records, ["collective", "layout"]) for chart in _charts(own))
    yield from islice(charts, _MOST_CHARTS)
    if next(charts, None):
        yield Finding(f"Only the first {_MOST_CHARTS} charts are drawn. The last table has every result.")
    yield from _offload(records)
    yield setting_table(records)
    names = ["target", *distinguishing(records), "message_bytes", *_repeat(records)]
    yield Table.of("Every result", records, [*names, *_NUMBERS, "bit_identical", "note", WARNING], folded=True)


def _repeat(records: Sequence[Record]) -> list[str]:
    is_pooled = any(record.get("job") != record.get("run") for record in records)
    return ["repeat"] * any(record.repeat for record in records) + ["job"] * is_pooled


def doubts(records: Sequence[Record]) -> Iterator[Finding]:
    for own in grouped(records, ["target"]):
        target = own[0].target
        if crowded := sum(record.get("oversubscribed") is True for record in own):
            text = f"{crowded} of {len(own)} results on {target} ran on oversubscribed cores, and show the scheduler."
            yield Finding(text, level="warning")
        if busy := sum(record.get("busy_cores") is True and not record.get("oversubscribed") for record in own):
            yield Finding(
                f"{busy} of {len(own)} results on {target} shared their cores with other work.", level="warning"
            )
        if alone := sum(record.get("single_node") is True for record in own):
            share = "All" if alone == len(own) else f"{alone} of {len(own)}"
            yield Finding(f"{share} results on {target} come from one node, so they say nothing about its network.")


def setting_table(records: Sequence[Record]) -> Table:
    names = ["target", "file", *_SETTING, "transport", "node_list"]
    firsts = [own[0] for own in grouped(records, names)]
    return Table.of("What ran", firsts, names, folded=len(firsts) > 12)


def _findings(records: list[Record]) -> Iterator[Finding]:
    for own in grouped((r for r in records if r.get("offload_evidence") == "fell back"), ["target", "offload_reason"]):
        reason = own[0].get("offload_reason")
        yield Finding(f"SHARP fell back to the hosts on {own[0].target} at {_span(own)}: {reason}.", level="warning")
    for own in grouped((record for record in records if "bit_identical" in record.labels), ["target"]):
        differing = sorted({record.params["message_bytes"] for record in own if not record.labels["bit_identical"]})
        if differing:
            text = f"Floating-point sums on {own[0].target} differ between runs or ranks at {show(differing, 'B')}."
            yield Finding(text, level="warning")
        else:
            # Two numbers have only one sum.
            caveat = ", as they must be on 2 ranks" if all(record.params["ranks"] == 2 for record in own) else ""
            yield Finding(f"Floating-point sums on {own[0].target} were bit-identical from run to run{caveat}.")


def _charts(records: list[Record]) -> Iterator[Chart]:
    name = describe(records[0], ["collective", "layout"]) or "an unnamed collective"
    yield from curves(f"Latency of {name}", records, "message_bytes", "latency_s", _BANDS)
    has_bus = any("bus_bandwidth_bytes_per_s" in record.metrics for record in records)
    bandwidth = "bus_bandwidth_bytes_per_s" if has_bus else "bandwidth_bytes_per_s"
    yield from curves(f"Bandwidth of {name}", records, "message_bytes", bandwidth)
    yield from curves(f"Overlap of {name} with computation", records, "message_bytes", "overlap_fraction")
    sizes = sorted({record.params.get("message_bytes", 0) for record in records})
    for size, metric, word in ((sizes[0], "latency_s", "Latency"), (sizes[-1], bandwidth, "Bandwidth")):
        own = [record for record in records if record.params.get("message_bytes", 0) == size]
        yield from curves(
            f"{word} of {name} against ranks" + (f", {show(size, 'B')}" if size else ""), own, "ranks", metric
        )


def _offload(records: list[Record]) -> Iterator[Block]:
    faster = [record for record in records if "offload_speedup" in record.metrics]
    for own in grouped(faster, ["target", "collective"]):
        least, most = (pick(own, key=lambda record: record.metrics["offload_speedup"]) for pick in (min, max))
        yield Finding(
            f"On {own[0].target}, SHARP's speed-up of {own[0].params['collective']} runs from ",
            Value(least, "offload_speedup"),
            f" at {show(least.params['message_bytes'], 'B')} to ",
            Value(most, "offload_speedup"),
            f" at {show(most.params['message_bytes'], 'B')}.",
        )
    note = "The time on the hosts over that with SHARP, in alternating launches. Only sizes with accepted evidence."
    yield from curves("Offload speed-up", faster, "message_bytes", "offload_speedup", note)
    if judged := [record for record in records if record.get("offload_evidence") not in (None, "unknown")]:
        names = ["target", *distinguishing(judged, ["message_bytes", "ran_on"])]
        rows = [
            [describe(own[0], names), _span(own), own[0].get("offload_evidence"), own[0].get("offload_reason")]
            for own in grouped(judged, [*names, "offload_evidence", "offload_reason"])
        ]
        yield Table("SHARP evidence", ["Run", "Sizes", "Evidence", "Why"], rows)


def _span(records: list[Record]) -> str:
    sizes = sorted({record.params.get("message_bytes", 0) for record in records})
    return (
        show(sizes, "B")
        if len(sizes) < 5
        else f"{len(sizes)} sizes from {show(sizes[0], 'B')} to {show(sizes[-1], 'B')}"
    )
