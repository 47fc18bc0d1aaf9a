"""anneal.solve in the report."""

from collections.abc import Iterator, Sequence

from postmoore.core.answers import first_case, ranked, where_of
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.records import WARNING, Record
from postmoore.quantum.anneal.blocks import (
    MOST_LINES,
    STREAM_COLUMNS,
    conventions,
    embedding_maps,
    fewest_qubits,
    name_of,
)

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
    yield from fewest_qubits(streamed) if "target" in varying(streamed) else _success(records)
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


def _success(records: Sequence[Record]) -> Iterator[Answer]:
    """The best and the worst of the last setting that is swept, on one problem."""
    metric, names = "success_probability", varying(records)
    swept = [name for name in names if name not in ("repeat", "problem", "seed", "variables")][-1:]
    case, others = first_case(records, swept)
    if not (runs := ranked(case, metric, swept, highest=True)):
        return
    best, worst = runs[0], runs[-1]
    lead = f"A read{where_of(name_of(best, others))} reaches the best known answer with a probability of "
    if best is worst:
        yield Answer(lead, Value(best, metric), ".")
    else:
        ends = (f" with {name_of(end, swept)}" for end in (best, worst))
        yield Answer(lead, Value(best, metric), f"{next(ends)}, against ", Value(worst, metric), f"{next(ends)}.")


def _against_bits(records: Sequence[Record], others: Sequence[str]) -> Chart:
    rows = [
        {"bits": r.labels["bits"], "case": name_of(r, others), "origin": r.origin}
        | {"success_probability": r.metrics["success_probability"]}
        | {"success_probability_low": r.get("success_at_least"), "success_probability_high": r.get("success_at_most")}
        for r in records
    ]
    y = {"type": "quantitative", "title": "Success probability", "scale": {"domain": [0, 1]}}
    spec = {
        "width": 330,
        "encoding": {"x": {"field": "bits", "type": "ordinal", "title": "Value bits", "axis": {"labelAngle": 0}}}
        | ({"color": {"field": "case", "type": "nominal", "title": None}} if others else {}),
        "layer": [
            {"mark": {"type": "line", "point": True}, "encoding": {"y": y | {"field": "success_probability"}}},
            {
                "mark": "rule",
                "encoding": {
                    "y": y | {"field": "success_probability_low"},
                    "y2": {"field": "success_probability_high", "title": y["title"]},
                },
            },
        ],
    }
    return Chart("Success against the width of the value", spec, records, rows, "Bars are 95% intervals.")
