"""anneal.evolve in the report."""

import json
from collections.abc import Iterator
from typing import Any

from postmoore.core.answers import phrase, where_of
from postmoore.core.blocks import Answer, Block, Chart, Section, Table, Value, grouped, varying
from postmoore.core.records import Record
from postmoore.quantum.anneal.blocks import MOST_DRAWN, MOST_LINES, conventions, name_of


def section(results: Section) -> Iterator[Block]:
    records = results.records
    names = varying(records)
    others = [name for name in names if name != "anneal_time_s"]
    cases = grouped(records, others)
    if timed := [record for record in cases[0] if "ground_state_probability" in record.metrics]:
        yield _answer(timed, others)
    yield from conventions(records)
    if "anneal_time_s" in names and len(cases) <= MOST_LINES:
        rows = [
            {
                "ns": r.params["anneal_time_s"] * 1e9,
                "ground_state_probability": r.metrics["ground_state_probability"],
                "origin": r.origin,
                "case": name_of(r, others),
            }
            for r in records
        ]
        encoding = {
            "x": {"field": "ns", "type": "quantitative", "title": "Anneal time (ns)", "scale": {"type": "log"}},
            "y": {
                "field": "ground_state_probability",
                "type": "quantitative",
                "title": "Ground-state probability",
                "scale": {"domain": [0, 1]},
            },
        } | ({"color": {"field": "case", "type": "nominal", "title": None}} if others else {})
        spec = {"mark": {"type": "line", "point": True}, "encoding": encoding}
        yield Chart("Ground-state probability against anneal time", spec, records, rows)
    apart = [name for name in others if name not in ("dephasing_time", "pause", "pause_at", "repeat")]
    for record, *_ in grouped(records, apart)[:MOST_DRAWN]:
        if file := results.artifact(record, "spectrum"):
            yield _spectrum(record, json.loads(file), name_of(record, apart))
    columns = [*others, "anneal_time_s", "ground_state_probability", "mean_objective", "min_gap_hz", "min_gap_position"]
    yield Table.of("Every result", records, columns, folded=len(records) > 12)


def _answer(records: list[Record], others: list[str]) -> Answer:
    """The longest anneal against the shortest."""
    *shorter, longest = sorted(records, key=lambda record: record.params["anneal_time_s"])
    metric, time = "ground_state_probability", "anneal_time_s"
    return Answer(
        *("An anneal of ", Value(longest, time), where_of(name_of(longest, others))),
        *(" ends in the ground state with a probability of ", Value(longest, metric)),
        *(phrase(", against ", Value(shorter[0], metric), " for ", Value(shorter[0], time)) if shorter else []),
        ".",
    )


def _spectrum(record: Record, spectrum: dict[str, Any], case: str) -> Chart:
    rows = [
        {"s": s, "level": level, "ghz": energy}
        for s, energies in zip(spectrum["s"], spectrum["levels_ghz"], strict=True)
        for level, energy in enumerate(energies)
    ]
    encoding = {
        "x": {"field": "s", "type": "quantitative", "title": "Anneal fraction s"},
        "y": {"field": "ghz", "type": "quantitative", "title": "Energy above the ground state (GHz)"},
        "color": {"field": "level", "type": "nominal", "title": "Level"},
    }
    note = "Only the levels that are even under flipping all spins." if spectrum["even"] else ""
    return Chart(
        f"The spectrum{f': {case}' if case else ''}", {"mark": "line", "encoding": encoding}, [record], rows, note
    )
