"""Predictions in the report."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from postmoore.collectives.answers import answer, faster
from postmoore.collectives.curves import curves, describe, distinguishing
from postmoore.core.answers import bar_chart, counted, where_of
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, grouped
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_CHARTS = 12
_BANDS = "Bands are 95% intervals."
_NUMBERS = ("latency_s", "lower_bound_s", "upper_bound_s", "noise_s", "offload_speedup", "extrapolated", WARNING)


def section(results: Section) -> Iterator[Block]:
    calls = [record for record in results.records if "latency_s" in record.metrics]
    if wholes := [record for record in results.records if "application_speedup" in record.metrics]:
        where = where_of(describe(wholes[0], distinguishing(wholes, ["nodes"])))
        subject = f"the whole application on {counted(wholes[0].params['nodes'], 'node')}{where}"
        yield Answer(f"SHARP makes {subject} ", *faster(wholes[:1], "application_speedup"), ".")
        totals = [record for record in results.records if "application_s" in record.metrics]
        name = partial(describe, names=distinguishing(totals))
        yield bar_chart("The application's time", totals, "application_s", name, "run")
    else:
        yield from answer(calls)
    for group in grouped(results.records, ["target"]):
        yield from _findings(group)
    charts = (chart for group in grouped(calls, ["collective"]) for chart in _charts(group))
    yield from islice(charts, _MOST_CHARTS)
    if mixes := [record for record in results.records if "application_s" in record.metrics]:
        columns = ["application_s", "collective_fraction", "application_speedup", "extrapolated"]
        yield Table.of("The application", mixes, [*distinguishing(mixes), "mix", "compute", *columns])
    if summed := [record for record in calls if "rounding_error" in record.metrics]:
        names = [*distinguishing(summed, ["message_bytes", "algorithm", "offload", "ran_on"]), "algorithm_ran"]
        note = "The mean error over the sum of the terms' magnitudes, and the share of sums that a loop over the ranks "
        note += "would round otherwise. SHARP's order is fixed, but it is that of the tree, and so of the placement."
        firsts = [group[0] for group in grouped(summed, names)]
        yield Table.of("Order of summation", firsts, [*names, "rounding_error", "reordered_fraction"], note)
    names = ["target", *distinguishing(calls, ["ran_on"]), "message_bytes", "algorithm_ran"]
    yield Table.of("Every prediction", calls, [*names, *_NUMBERS], folded=len(calls) > 12)


def _findings(records: list[Record]) -> Iterator[Finding]:
    target = records[0].target
    if any(record.get("sharp_assumed") for record in records):
        text = f"SHARP was assumed on {target}, whose fabric does not mention it. Give it sharp: true or sharp: false."
        yield Finding(text, level="warning")
    for outside in (False, True):
        speedups = [r for r in records if "offload_speedup" in r.metrics and r.labels["extrapolated"] == outside]
        at = partial(_at, names=distinguishing(speedups, ["message_bytes", "nodes", "ranks"]))
        where = "By extrapolation" if outside else "Within the calibrated range"
        if len(speedups) == 1:
            figure = Value(speedups[0], "offload_speedup")
            yield Finding(f"{where}, SHARP's speed-up on {target} is ", figure, f"{at(speedups[0])}.")
        elif speedups:
            least, most = (pick(speedups, key=lambda record: record.metrics["offload_speedup"]) for pick in (min, max))
            yield Finding(
                *(f"{where}, SHARP's speed-up on {target} runs from ", Value(least, "offload_speedup"), at(least)),
                *(" to ", Value(most, "offload_speedup"), f"{at(most)}."),
            )
    if doubted := [record for record in records if record.labels["extrapolated"]]:
        text = f"{len(doubted)} of {len(records)} predictions for {target} meet no requirement. "
        yield Finding(f"{text}The first is {doubted[0].labels[WARNING]}.", level="warning")
    for reason in dict.fromkeys(filter(None, (record.get("offload_reason") for record in records))):
        yield Finding(f"On {target}, SHARP would fall back to the hosts: {reason}.", level="warning")


def _at(record: Record, names: list[str]) -> str:
    size, setting = record.params["message_bytes"], f" ({describe(record, names)})" if names else ""
    return f" for {show(size, 'B') if size else 'a barrier'} on {record.params['nodes']:,} nodes{setting}"


def _charts(records: list[Record]) -> Iterator[Chart]:
    name = describe(records[0], ["collective"])
    # A line through two sizes would show a curve that was never predicted.
    series = grouped(records, distinguishing(records, ["message_bytes", "ran_on"]))
    by_size = [record for curve in series if len(curve) > 2 for record in curve]
    smallest = min(record.params["message_bytes"] for record in records)
    at_smallest = [record for record in records if record.params["message_bytes"] == smallest]
    for metric, title in (("offload_speedup", f"SHARP's speed-up of {name}"), ("latency_s", f"Latency of {name}")):
        yield from curves(title, by_size, "message_bytes", metric, _BANDS)
        size = f", {show(smallest, 'B')}" if smallest else ""
        yield from curves(f"{title} against ranks{size}", at_smallest, "ranks", metric, _BANDS)
