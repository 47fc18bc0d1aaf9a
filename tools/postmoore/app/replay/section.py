"""Replays in the report."""

import json
from collections.abc import Iterator
from typing import Any

from postmoore.app.replay.metrics import GAINS, SPLIT, TOLERANCES
from postmoore.app.trace.sentences import warnings
from postmoore.core.blocks import Answer, Block, Cell, Chart, Finding, Section, Table, Value, case_of, varying
from postmoore.core.output import show
from postmoore.core.records import Record
from postmoore.core.units import format_quantity, scale_for

_VERDICTS = {"worth it": "is worth", "not worth it": "is not worth", "undecided": "may or may not be worth"}
_STATES = {"field": "state", "type": "nominal", "title": None, "scale": {"domain": list(SPLIT.values())}}


def section(results: Section) -> Iterator[Block]:
    records, names = results.records, varying(results.records)
    timed = sorted((record for record in records if "time_s" in record.metrics), key=lambda r: r.metrics["time_s"])
    yield _answer(timed, names) if timed else _bounds(records[0])
    if timed:
        yield _split(timed, names)
    yield from warnings(records)
    if any(record.metrics.get("sharp_speedup", 1) != 1 or record.params["offload"] == "sharp" for record in timed):
        yield Finding("These are predictions, and SHARP's effect is untested on hardware.", level="warning")
    keys = list(dict.fromkeys(["target", *names, "ranks", "nodes", "offload"]))
    columns = ["time_s", *SPLIT, "lower_bound_s", "upper_bound_s", "unseen_sizes_percent", "unreplayed_s", "note"]
    yield Table.of("Where the time goes", records, [*keys, *columns], "The three parts are means over the ranks.")
    if gaining := [record for record in timed if "sharp_speedup" in record.metrics]:
        note = "Each speed-up is of one change alone. SHARP's is against the hosts, whichever the row used. The "
        note += "latency is added to each trip between nodes."
        yield Table.of(
            "What would help", gaining, [*keys, *GAINS, *TOLERANCES, "direct_from_bytes", "sharp_verdict"], note
        )
    for record in [*timed[:1], *timed[1:][-1:]]:
        if text := results.artifact(record, "timeline"):
            yield from _details(record, case_of(record, names), json.loads(text))


def _subject(record: Record, names: list[str]) -> str:
    others = [name for name in names if name not in ("target", "trace", "ranks", "nodes", "offload")]
    return f"{record.labels['trace_of']} with {record.params['ranks']:,} ranks on {case_of(record, others)}"


def _answer(timed: list[Record], names: list[str]) -> Answer:
    """Of the fastest replay, or where they are of several traces, of the one that SHARP helps most."""
    is_mixed = len({(record.labels["trace_of"], record.params["ranks"]) for record in timed}) > 1
    record = max(timed, key=lambda record: record.metrics.get("sharp_speedup", 0)) if is_mixed else timed[0]
    subject = _subject(record, names) + (
        ", the trace that it helps most" * (is_mixed and "sharp_speedup" in record.metrics)
    )
    doubt = " That is an extrapolation." if record.labels["extrapolated"] else ""
    doubt += " The trace is partial." if record.labels["is_partial"] else ""
    if verdict := record.labels.get("sharp_verdict"):
        low, high = (show(end, "%", 2 if end < 100 else 3) for end in record.interval("sharp_worth_percent"))
        others = {str(each.labels.get("sharp_verdict", verdict)) for each in timed} - {str(verdict)}
        return Answer(
            f"SHARP {_VERDICTS[str(verdict)]} its price for {subject}: it adds ",
            *(Value(record, "sharp_premium_percent"), " to the cost, and is predicted to get "),
            *(Value(record, "sharp_worth_percent"), " more work done"),
            f", or {low} to {high} at 95% confidence" * (low != high) + f".{doubt}",
            *(_elsewhere(other, timed, names) for other in sorted(others)),
        )
    if record.metrics.get("sharp_speedup", 1) > 1:
        return Answer(
            *(f"SHARP is predicted to speed up {subject} by ", Value(record, "sharp_speedup")),
            *(
                ", so it pays if it adds less than ",
                Value(record, "sharp_worth_percent"),
                f" to the system's cost.{doubt}",
            ),
        )
    start = _subject(record, names)
    end = ", and SHARP would not shorten it." if "sharp_speedup" in record.metrics else "."
    return Answer(f"{start[0].upper()}{start[1:]} is predicted to take ", Value(record, "time_s"), end + doubt)


def _elsewhere(verdict: str, timed: list[Record], names: list[str]) -> str:
    """The verdict of one replay must not pass for that of all."""
    settings = [name for name in names if name not in ("trace", "nodes", "offload")]
    cases = dict.fromkeys(
        f"{record.labels['trace_of']} on " * ("trace" in names) + case_of(record, settings)
        for record in timed
        if record.labels.get("sharp_verdict") == verdict
    )
    more = f", and {len(cases) - 1:,} more" * (len(cases) > 1)
    return f" It {_VERDICTS[verdict]} it for {next(iter(cases))}{more}."


def _bounds(record: Record) -> Answer:
    return Answer(
        *(f"A profile gives only bounds: {_subject(record, [])} would take between ", Value(record, "lower_bound_s")),
        *(" and ", Value(record, "upper_bound_s"), "."),
    )


def _split(records: list[Record], names: list[str]) -> Chart:
    factor, unit = scale_for(records[-1].metrics["time_s"], "s")
    rows = [
        {"case": case_of(record, names), "state": state, "_order": order, "part": record.metrics[metric] / factor}
        for record in records
        for order, (metric, state) in enumerate(SPLIT.items())
    ]
    encoding = {
        "y": {"field": "case", "type": "nominal", "sort": None, "title": None},
        "x": {"field": "part", "type": "quantitative", "title": f"Predicted time ({unit})"},
        "color": _STATES,
        "order": {"field": "_order", "type": "ordinal"},
    }
    return Chart("Run time, and where it goes", {"mark": "bar", "encoding": encoding}, records, rows)


def _details(record: Record, name: str, details: dict[str, Any]) -> Iterator[Block]:
    factor, unit = scale_for(details["time_s"], "s")
    rows = []
    for block in details["timeline"]:
        first, last = block["ranks"]
        ranks = f"{first} to {last}" if last > first else str(first)
        for number, seconds in enumerate(block["seconds"]):
            start, end = (min(edge * details["bin_s"], details["time_s"]) / factor for edge in (number, number + 1))
            height = (last + 1 - first) / (sum(seconds) or 1) * 0.94
            for place, state in enumerate(SPLIT.values()):
                low, high = (first + height * sum(seconds[:upto]) for upto in (place, place + 1))
                # Fields with an underscore only place the mark, and stay out of its tooltip.
                mark = {"start": start, "_end": end, "_bottom": low, "_top": high, "state": state, "block": ranks}
                rows += [mark | {"share": 100 * seconds[place] / (sum(seconds) or 1)}] * (high > low)
    encoding = {
        "x": {"field": "start", "type": "quantitative", "title": f"Time ({unit})", "scale": {"nice": False}},
        "x2": {"field": "_end", "title": f"Time ({unit})"},
        "y": {
            "field": "_bottom",
            "type": "quantitative",
            "title": "Rank",
            "scale": {"nice": False},
            "axis": {"format": "d"},
        },
        "y2": {"field": "_top", "title": "Rank"},
        "tooltip": [
            {"field": "block", "type": "nominal", "title": "Ranks"},
            {"field": "share", "type": "quantitative", "title": "Share of their time (%)"},
        ],
        "color": _STATES,
    }
    note = "Each band is a block of ranks, divided by the share of their time in each state."
    yield Chart(f"Timeline: {name}", {"mark": "rect", "encoding": encoding}, [record], rows, note)
    path = details["critical_path"]
    parts: list[list[Cell]] = [
        ["Computing", Value(record, "critical_compute_s")],
        ["All transfer", Value(record, "critical_transfer_s")],
    ]
    parts += [[f"of which {call}", format_quantity(seconds, "s")] for call, seconds in path["seconds_by_call"].items()]
    note = f"The simulated chain of computation and {path['hops']:,} messages or collectives "
    note += f"that ends on rank {path['last_rank']}."
    yield Table(f"Critical path: {name}", ["Part", "Time"], parts, note, folded=True)
