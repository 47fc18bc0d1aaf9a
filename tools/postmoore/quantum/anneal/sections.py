"""The annealing experiments in the report."""

import json
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_DRAWN = 4
_MOST_LINES = 10
_STREAM = ("physical_qubits", "mean_chain_length", "max_chain_length", "scale_factor", "instruction_bytes")
_LOSSES = ("lost_couplings", "lost_biases", "objective_error_bound")
_ANSWERS = (
    "best_objective",
    "reference_objective",
    "optimum_is",
    "success_probability",
    "success_at_least",
    "success_at_most",
)


def _name(record: Record, names: Sequence[str]) -> str:
    """What tells the record from the others."""
    values = ((name, record.get(name)) for name in names)
    parts = [
        PurePath(value).name
        if isinstance(value, str)
        else f"{name.replace('_', ' ')} {show(value, 's' * ('time' in name))}"
        for name, value in values
        if value is not None
    ]
    return ", ".join(parts)


def _conventions(records: Sequence[Record]) -> Iterator[Block]:
    for group in grouped([record for record in records if "convention" in record.labels], ["convention"]):
        yield Finding("Objectives are in the convention of ", Value(group[0], "convention"), ".")


def emit_section(results: Section) -> Iterator[Block]:
    records = results.records
    yield from _conventions(records)
    yield Table.of(
        "The streams", records, [*varying(records), "variables", *_STREAM, "stream_bytes", *_LOSSES, WARNING]
    )
    yield from _maps(results, records)


def solve_section(results: Section) -> Iterator[Block]:
    records = [record for record in results.records if "part" not in record.params]
    modelled = [record for record in results.records if "part" in record.params]
    names, streamed = varying(records), [record for record in records if "instructions" in record.metrics]
    others = [name for name in names if name != "value_bits"]
    yield from _conventions(records)
    for record in [record for record in records if "fewest_value_bits" in record.metrics][:_MOST_LINES]:
        yield Finding(
            f"{_name(record, others)}: the" if others else "The",
            " ground state is kept with ",
            Value(record, "fewest_value_bits"),
            " value bits and every width above that was tried, by ",
            Value(record, "ground_state_evidence"),
            ".",
        )
    if "value_bits" in names and len(grouped(streamed, others)) <= _MOST_LINES:
        yield _against_bits(streamed, others)
    is_long = len(records) > 12
    yield Table.of("Answers", records, [*names, *_ANSWERS, "time_to_solution_s", WARNING], folded=is_long)
    if streamed:
        columns = [
            *names,
            *_STREAM,
            "broken_chain_fraction",
            "lost_couplings",
            "ground_state_kept",
            "ground_state_evidence",
        ]
        yield Table.of("What embedding and rounding cost", streamed, columns, folded=is_long)
    if modelled:
        note = "A model from the target's times. The time to solution supposes the simulator's success probability."
        columns = [*varying(modelled), "device_time_s", "device_time_to_solution_s"]
        yield Table.of("Device time", modelled, columns, note, folded=is_long)
    yield from _maps(results, streamed)


def _against_bits(records: Sequence[Record], others: Sequence[str]) -> Chart:
    rows = [
        {"bits": r.labels["bits"], "case": _name(r, others), "share": r.metrics["success_probability"]}
        | {"from": r.get("success_at_least"), "to": r.get("success_at_most")}
        for r in records
    ]
    y = {"type": "quantitative", "title": "Success probability", "scale": {"domain": [0, 1]}}
    spec = {
        "width": 330,
        "encoding": {"x": {"field": "bits", "type": "ordinal", "title": "Value bits", "axis": {"labelAngle": 0}}}
        | ({"color": {"field": "case", "type": "nominal", "title": None}} if others else {}),
        "layer": [
            {"mark": {"type": "line", "point": True}, "encoding": {"y": y | {"field": "share"}}},
            {"mark": "rule", "encoding": {"y": y | {"field": "from"}, "y2": {"field": "to", "title": y["title"]}}},
        ],
    }
    return Chart("Success against the width of the value", spec, records, rows, "Bars are 95% intervals.")


def _maps(results: Section, records: Sequence[Record]) -> Iterator[Block]:
    """The largest embedding on each of a few targets."""
    drawn = [record for record in records if "map" in record.artifacts]
    for group in grouped(drawn, ["target"])[:_MOST_DRAWN]:
        record = max(group, key=lambda r: r.metrics["physical_qubits"])
        if file := results.artifact(record, "map"):
            yield _map(record, json.loads(file), _name(record, varying(group)))


def _map(record: Record, drawing: dict[str, Any], case: str) -> Chart:
    places, owners = drawing["positions"], drawing["variables"]
    rows: list[dict[str, Any]] = [{"is": "idle", "x": x, "y": y} for x, y in drawing["idle"]]
    rows += [{"is": "qubit", "x": x, "y": y, "variable": owner} for (x, y), owner in zip(places, owners, strict=True)]
    for one, other in drawing["couplers"]:
        ends = dict(zip(("x", "y", "x2", "y2"), places[one] + places[other], strict=True))
        rows.append(ends | {"is": "chain" if owners[one] == owners[other] else "coupling", "variable": owners[one]})
    # Both axes span the same length, so that the chip keeps its shape.
    ranges = [(min(row[axis] for row in rows), max(row[axis] for row in rows)) for axis in "xy"]
    half = max(high - low for low, high in ranges) / 2 * 1.04 or 1
    position = {
        axis: {"field": axis, "type": "quantitative", "axis": None}
        | {"scale": {"domain": [(low + high) / 2 - half, (low + high) / 2 + half], "nice": False, "zero": False}}
        for axis, (low, high) in zip("xy", ranges, strict=True)
    }
    line = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    colour = {"color": {"field": "variable", "type": "nominal", "legend": None, "scale": {"scheme": "tableau20"}}}
    size = max(4, min(70, 20_000 // (len(places) + len(drawing["idle"]))))
    layers: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "idle": ({"type": "circle", "color": "#dddddd", "size": size / 2}, {}),
        "coupling": ({"type": "rule", "color": "#999999", "strokeWidth": 0.6}, line),
        "chain": ({"type": "rule", "strokeWidth": 1 + size / 35}, line | colour),
        "qubit": ({"type": "circle", "opacity": 1, "size": size}, colour),
    }
    spec = {
        "width": 400,
        "height": 400,
        "layer": [
            {"transform": [{"filter": {"field": "is", "equal": name}}], "mark": mark, "encoding": position | more}
            for name, (mark, more) in layers.items()
        ],
    }
    couplings = "Couplings are too many to draw." if drawing["only_chains"] else "Grey lines are couplings."
    note = f"The part of the chip in use. A colour is one variable's chain, and pale dots are idle qubits. {couplings}"
    return Chart(f"The embedding on {record.target}{f': {case}' if case else ''}", spec, [record], rows, note)


def evolve_section(results: Section) -> Iterator[Block]:
    records = results.records
    names = varying(records)
    others = [name for name in names if name != "anneal_time_s"]
    cases = grouped(records, others)
    yield from _conventions(records)
    if "anneal_time_s" in names and len(cases) <= _MOST_LINES:
        rows = [
            {
                "ns": r.params["anneal_time_s"] * 1e9,
                "share": r.metrics["ground_state_probability"],
                "case": _name(r, others),
            }
            for r in records
        ]
        encoding = {
            "x": {"field": "ns", "type": "quantitative", "title": "Anneal time (ns)", "scale": {"type": "log"}},
            "y": {
                "field": "share",
                "type": "quantitative",
                "title": "Ground-state probability",
                "scale": {"domain": [0, 1]},
            },
        } | ({"color": {"field": "case", "type": "nominal", "title": None}} if others else {})
        spec = {"mark": {"type": "line", "point": True}, "encoding": encoding}
        yield Chart("Ground-state probability against anneal time", spec, records, rows)
    apart = [name for name in others if name not in ("dephasing_time", "pause", "pause_at", "repeat")]
    for record, *_ in grouped(records, apart)[:_MOST_DRAWN]:
        if file := results.artifact(record, "spectrum"):
            yield _spectrum(record, json.loads(file), _name(record, apart))
    columns = [*others, "anneal_time_s", "ground_state_probability", "mean_objective", "min_gap_hz", "min_gap_position"]
    yield Table.of("Every result", records, columns, folded=len(records) > 12)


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
