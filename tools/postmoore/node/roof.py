"""A node's roof: the two metrics that make it, and its chart."""

from collections.abc import Sequence
from typing import Any

from postmoore.core.blocks import Chart
from postmoore.core.records import Record

BANDWIDTH, PEAK = "triad_bytes_per_s", "peak_flop_per_s"
BYTES, FLOPS = "_bytes_per_s", "_flop_per_s"
_INTENSITIES = (1 / 64, 256)  # the least range that the chart shows


def roofline_chart(roofs: Sequence[Record], placed: Sequence[Record]) -> Chart:
    marks = [record.metrics["intensity"] for record in placed]
    rows: list[dict[str, Any]] = []
    for record in roofs:
        bandwidth, peak = record.metrics[BANDWIDTH], record.metrics[PEAK]
        corners = [*_INTENSITIES, *marks, peak / bandwidth]
        for x in (min(corners), peak / bandwidth, max(corners)):
            rows.append({"x": x, "y": min(peak, x * bandwidth) / 1e9, "roof": _roof_name(record), "is_roof": True})
    for record, x in zip(placed, marks, strict=True):
        rows.append({"x": x, "y": record.metrics["reached" + FLOPS] / 1e9, "roof": _roof_name(record)})
    log = {"type": "quantitative", "scale": {"type": "log", "nice": False, "padding": 8}}
    points = {"mark": {"type": "point", "filled": True, "size": 70}, "transform": [{"filter": "!datum.is_roof"}]}
    spec = {
        "encoding": {
            "x": {"field": "x", "title": "Intensity (FLOP/B)", "axis": {"format": "~g"}} | log,
            "y": {"field": "y", "title": "Rate (GFLOP/s)", "axis": {"format": "~g"}} | log,
            "color": {"field": "roof", "type": "nominal", "title": None},
        },
        "layer": [
            {"mark": "line", "transform": [{"filter": "datum.is_roof"}]},
            *[points] * bool(placed),
        ],
    }
    return Chart("Roofline", spec, [*roofs, *placed], rows)


def _roof_name(record: Record) -> str:
    count = record.labels.get("roof_threads") or record.labels["threads_used"]
    nodes = record.params.get("nodes")
    return f"{record.target}, {count} core{'s' * (count != 1)}" + (f" on each of {nodes} nodes" if nodes else "")
