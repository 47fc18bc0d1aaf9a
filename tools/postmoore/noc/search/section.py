"""noc.search in the report, and its metrics."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Chart, Section, Table, varying
from postmoore.core.records import WARNING, Metric
from postmoore.noc.naming import name_of

_LEAST = "least_link_bytes_per_s"
_MOST_DRAWN = 24

METRICS = {
    _LEAST: Metric(label="Least link bandwidth", better="lower"),
    "link_width_bits": Metric(label="Its link width in bits (estimate)", better="lower"),
    "simulated_time_s": Metric(label="Time at that bandwidth"),
    "best_responses_per_turn": Metric(label="Best M"),
    "best_time_s": Metric(label="Time at the best M", better="lower"),
    "simulations": Metric(label="Simulations"),
}


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    names = varying(records)
    for metric, title in ((_LEAST, "Least link bandwidth for the deadline"), ("best_time_s", "Time at the best M")):
        found = [record for record in records if metric in record.metrics]
        if 1 < len(found) <= _MOST_DRAWN:
            rows = [{"case": name_of(record, names), metric: record.metrics[metric]} for record in found]
            encoding = {
                "x": {"field": metric, "type": "quantitative"},
                "y": {"field": "case", "type": "nominal", "title": None, "sort": None, "axis": {"labelLimit": 320}},
            }
            yield Chart(title, {"mark": "bar", "encoding": encoding}, found, rows)
    yield Table.of("Every result", records, [*names, "deadline", *METRICS, "note", WARNING])
