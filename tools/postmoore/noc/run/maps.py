"""The load on each router and link, drawn on the mesh."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from postmoore.core.blocks import Chart
from postmoore.core.heatmap import heatmap
from postmoore.core.records import Record

# A wider mesh is drawn as an image, without numbers.
_MOST_LABELLED = 8
_STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1))
_TILE_PIXELS = 50

Details = list[tuple[Record, str, dict[str, Any]]]


def load_maps(details: Details) -> Iterator[Chart]:
    if max(max(detail["columns"], detail["rows"]) for _, _, detail in details) <= _MOST_LABELLED:
        yield _routers(details)
        yield _links(details)
        return
    for record, name, detail in details:
        shape = detail["rows"], detail["columns"]
        routers = heatmap(np.sum(detail["packets"], axis=1).reshape(shape), "Packets")
        yield Chart(f"Packets sent by each router: {name}", routers, [record], note="Row 0 is at the bottom.")
        links = heatmap(np.array(detail["load_percent"])[:, :-1].max(axis=1).reshape(shape), "Load (%)")
        yield Chart(f"Load of each router's busiest link: {name}", links, [record], note="Row 0 is at the bottom.")


def _panels(details: Details, layers: list[dict[str, Any]]) -> dict[str, Any]:
    columns, rows = (max(detail[side] for _, _, detail in details) for side in ("columns", "rows"))
    place = {
        name: {
            "field": name,
            "type": "quantitative",
            "title": name,
            "scale": {"domain": [-0.5, size - 0.5], "nice": False, "zero": False},
            "axis": {"title": name, "values": list(range(size)), "format": "d", "grid": False, "domain": False},
        }
        for name, size in (("x", columns), ("y", rows))
    }
    panel = {"width": columns * _TILE_PIXELS, "height": rows * _TILE_PIXELS, "encoding": place, "layer": layers}
    facet = {"field": "run", "type": "nominal", "title": None, "sort": [name for _, name, _ in details]}
    return {"facet": facet, "columns": max(1, 1000 // (columns * _TILE_PIXELS + 30)), "spec": panel}


def _routers(details: Details) -> Chart:
    rows = [
        {"run": name, "x": tile % detail["columns"], "y": tile // detail["columns"], "packets": sum(ports)}
        | {"gateway": tile in detail["gateways"]}
        for _, name, detail in details
        for tile, ports in enumerate(detail["packets"])
    ]
    is_dark = f"datum.packets > {0.6 * max(row['packets'] for row in rows)}"
    packets = {"field": "packets", "type": "quantitative", "title": "Packets"}
    tiles = {
        "mark": {"type": "square", "size": (_TILE_PIXELS - 3) ** 2, "opacity": 1, "strokeWidth": 2},
        "encoding": {
            "fill": packets | {"scale": {"scheme": "oranges", "zero": True}},
            "stroke": {"condition": {"test": "datum.gateway", "value": "black"}, "value": "transparent"},
        },
    }
    numbers = {
        "mark": {"type": "text", "fontSize": 11},
        "encoding": {
            "text": packets | {"format": ".3~s"},
            "color": {"condition": {"test": is_dark, "value": "white"}, "value": "black"},
        },
    }
    records = [record for record, _, _ in details]
    return Chart(
        "Packets sent by each router", _panels(details, [tiles, numbers]), records, rows, "Gateways are framed."
    )


def _links(details: Details) -> Chart:
    rows = []
    for _, name, detail in details:
        for tile, loads in enumerate(detail["load_percent"]):
            y, x = divmod(tile, detail["columns"])
            for (dx, dy), load in zip(_STEPS, loads[:-1], strict=True):
                if 0 <= x + dx < detail["columns"] and 0 <= y + dy < detail["rows"]:
                    start = {"x": x + 0.18 * dx + 0.09 * dy, "y": y + 0.18 * dy - 0.09 * dx}
                    end = {"x_end": start["x"] + 0.64 * dx, "y_end": start["y"] + 0.64 * dy}
                    rows.append({"run": name, "load": load} | start | end)
    colour = {
        "field": "load",
        "type": "quantitative",
        "title": "Load (%)",
        "scale": {"scheme": "oranges", "zero": True},
    }
    links = {
        "mark": {"type": "rule", "strokeWidth": 6},
        "encoding": {"x2": {"field": "x_end"}, "y2": {"field": "y_end"}, "color": colour},
    }
    note = "The share of the run for which a link between routers is busy. Each direction keeps to its right."
    return Chart("Load on each link", _panels(details, [links]), [record for record, _, _ in details], rows, note)
