"""A trace in the report."""

from collections.abc import Iterator

from postmoore.app.trace.params import TOTALS
from postmoore.app.trace.sentences import mpi_share, warnings
from postmoore.core.blocks import Block, Chart, Section, Table, Value, grouped, varying
from postmoore.core.records import PART, Record
from postmoore.core.units import format_quantity

_MOST_CHARTED = 3


def section(results: Section) -> Iterator[Block]:
    totals = [record for record in results.records if record.params[PART] == "total"]
    answer = mpi_share(totals)
    yield answer
    named = next(part.record.point for part in answer.parts if isinstance(part, Value))
    traces = sorted(grouped(results.records, ["point"]), key=lambda records: records[0].point != named)
    charts = [chart for records in traces[:_MOST_CHARTED] for chart in _charts(records, results)]
    yield from charts[:1]
    yield from warnings(totals)
    yield from charts[1:]
    names = varying(totals)
    yield Table.of("Totals", totals, [*names, *TOTALS], folded=True)
    for part, title, key in (("call", "By call", "call"), ("size", "By size", "up_to_bytes")):
        columns = [*names, key, "calls", "call_s", "messages", "sent_bytes", "collectives", "unreplayed_calls"]
        yield Table.of(title, [r for r in results.records if r.params[PART] == part], columns, folded=True)


def _charts(records: list[Record], results: Section) -> Iterator[Chart]:
    total, name = records[0], records[0].labels["trace_of"]
    if timed := [record for record in records if "call_s" in record.metrics][:12]:
        encoding = {
            "y": {"field": "call", "type": "nominal", "sort": "-x", "title": None},
            "x": {"field": "call_s", "type": "quantitative"},
        }
        yield Chart(
            f"Time by call in {name}", {"mark": "bar", "encoding": encoding}, timed, note="Means over the ranks."
        )
    if sized := [record for record in records if record.params[PART] == "size"]:
        rows = [
            {"size": format_quantity(record.params["up_to_bytes"], "B"), "kind": kind, "count": record.metrics[kind]}
            for record in sized
            for kind in ("messages", "collectives")
            if kind in record.metrics
        ]
        encoding = {
            "x": {"field": "size", "type": "ordinal", "sort": None, "title": "Size, up to"},
            "y": {"field": "count", "type": "quantitative", "title": "Count"},
            "color": {"field": "kind", "type": "nominal", "title": None},
        }
        yield Chart(f"Sizes in {name}", {"mark": "bar", "encoding": encoding}, sized, rows)
    if total.metrics["sent_bytes"] and (matrix := results.artifact(total, "matrix")):
        import numpy as np

        from postmoore.core.heatmap import heatmap  # it brings NumPy, which no experiment's definition may load

        grid = np.array([line.split(",")[1:] for line in matrix.decode().splitlines()[1:]], float)
        note = "Senders go up from rank 0, and receivers to the right. Grey pairs send nothing."
        yield Chart(f"Traffic in {name}", heatmap(np.where(grid > 0, grid, np.nan), "Bytes"), [total], [], note)
