"""anneal.solve in the report."""

from collections.abc import Iterator, Sequence

from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.records import WARNING, Record
from postmoore.quantum.anneal.blocks import MOST_LINES, STREAM_COLUMNS, conventions, embedding_maps, name_of

_ANSWERS = (
    "best_objective",
    "reference_objective",
    "optimum_is",
    "success_probability",
    "success_at_least",
    "success_at_most",
)


def section(results: Section) -> Iterator[Block]:
    records = [record for record in results.records if "part" not in record.params]
    modelled = [record for record in results.records if "part" in record.params]
    names, streamed = varying(records), [record for record in records if "instructions" in record.metrics]
    others = [name for name in names if name != "value_bits"]
    yield from conventions(records)
    for record in [record for record in records if "fewest_value_bits" in record.metrics][:MOST_LINES]:
        yield Finding(
            f"{name_of(record, others)}: the" if others else "The",
            " ground state is kept with ",
            Value(record, "fewest_value_bits"),
            " value bits and every width above that was tried, by ",
            Value(record, "ground_state_evidence"),
            ".",
        )
    if "value_bits" in names and len(grouped(streamed, others)) <= MOST_LINES:
        yield _against_bits(streamed, others)
    is_long = len(records) > 12
    yield Table.of("Answers", records, [*names, *_ANSWERS, "time_to_solution_s", WARNING], folded=is_long)
    if streamed:
        columns = [
            *names,
            *STREAM_COLUMNS,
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
    yield from embedding_maps(results, streamed)


def _against_bits(records: Sequence[Record], others: Sequence[str]) -> Chart:
    rows = [
        {"bits": r.labels["bits"], "case": name_of(r, others), "share": r.metrics["success_probability"]}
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
