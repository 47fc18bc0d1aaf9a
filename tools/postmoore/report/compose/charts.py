"""Draws a Chart block as SVG, adding what no section may forget: units, intervals and origins."""

import copy
import re
import resource
from collections.abc import Iterator
from typing import Any

import vl_convert

from postmoore.core.blocks import Chart
from postmoore.core.judging.estimates import estimate
from postmoore.core.output import heading, show_field, unit_for
from postmoore.core.records import Record
from postmoore.core.runfolder import ExperimentInfo
from postmoore.core.units import scale_for

# Okabe and Ito's palette, which stays distinct with colour blindness, and two more of Paul Tol's.
_COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#000000",
    "#999933",
    "#882255",
    "#888888",
]
_THEME = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "range": {"category": _COLOURS},
    "view": {"continuousWidth": 330, "continuousHeight": 230, "stroke": None},
    "axis": {"gridColor": "#e8e8e8", "labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal"},
    "legend": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "labelLimit": 260},
    "header": {"labelFontSize": 12, "labelLimit": 330},
}

# The JavaScript engine in vl-convert reserves 64 GiB of addresses, and aborts the process where it may not.
_ADDRESS_SPACE = 80 * 2**30


def obstacle_to_drawing() -> str | None:
    if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < _ADDRESS_SPACE:
        return (
            "Charts are left out: drawing them reserves 80 GiB of addresses, which `ulimit -v` forbids here. "
            "`postmoore report` adds them where there is no such limit."
        )
    return None


def draw(chart: Chart, info: ExperimentInfo, prefix: str) -> str:
    """`prefix` keeps the ids in this picture apart from those of others on the page."""
    spec = copy.deepcopy(dict(chart.spec))
    has_mixed_origins = len({record.origin for record in chart.records}) > 1
    if has_mixed_origins and chart.rows is None:
        _mark_origins(spec)
    _add_points_to_hover_over(spec)
    channels = [channel for channel in _channels(spec) if "field" in channel]
    if "data" not in spec:
        names = {channel["field"].replace("\\", "") for channel in channels} | {"target", "origin"}
        rows = (
            [dict(row) for row in chart.rows]
            if chart.rows is not None
            else [_row(r, names, info) for r in chart.records]
        )
        spec["data"] = {"values": rows}
        _label(channels, rows, info)
    spec["config"] = _THEME | spec.get("config", {})
    svg: str = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return re.sub(r'(<(?:clipPath|linearGradient|radialGradient|pattern)[^>]* id="|="url\(#)', rf"\1{prefix}-", svg)


def _views(spec: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield spec
    for key in ("layer", "hconcat", "vconcat", "concat"):
        for part in spec.get(key, []):
            yield from _views(part)
    if "spec" in spec:
        yield from _views(spec["spec"])


def _channels(spec: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for view in _views(spec):
        facet = view.get("facet", {})
        for channel in [*view.get("encoding", {}).values(), facet, facet.get("row"), facet.get("column")]:
            yield from (
                part for part in (channel if isinstance(channel, list) else [channel]) if isinstance(part, dict)
            )


def _add_points_to_hover_over(spec: dict[str, Any]) -> None:
    """A line is one mark. Invisible points give each of its values a tooltip."""
    views = [view for view in _views(spec) if "mark" in view]
    marks = [view["mark"] if isinstance(view["mark"], dict) else {"type": view["mark"]} for view in views]
    if not any(mark["type"] in ("point", "circle") or "point" in mark for mark in marks):
        for view, mark in zip(views, marks, strict=True):
            view["mark"] = mark | {"point": "transparent"} if mark["type"] == "line" else mark


def _mark_origins(spec: dict[str, Any]) -> None:
    """A prediction must never pass for a measurement, so mixed origins always get a visible channel."""
    for view in _views(spec):
        shown = [part for name, part in view.get("encoding", {}).items() if name not in ("tooltip", "detail")]
        if any(isinstance(part, dict) and part.get("field") == "origin" for part in shown):
            return
    for view in (view for view in _views(spec) if "mark" in view):
        mark = view["mark"]["type"] if isinstance(view["mark"], dict) else view["mark"]
        channel = {"line": "strokeDash", "rule": "strokeDash", "point": "shape"}.get(mark, "opacity")
        channel = "detail" if mark in ("area", "errorband") else channel
        view.setdefault("encoding", {})[channel] = {"field": "origin", "type": "nominal"}


def _row(record: Record, names: set[str], info: ExperimentInfo) -> dict[str, Any]:
    row = {}
    for name in names:
        metric, _, end = name.rpartition("_")
        if end in ("low", "high") and metric in record.metrics:
            row[name] = getattr(estimate([record], metric), end)
        elif name.endswith("_text"):
            row[name] = show_field(record, metric, info)
        elif (value := record.get(name)) is not None:
            row[name] = show_field(record, name, info) if isinstance(value, list | dict) else value
    return row


def _label(channels: list[dict[str, Any]], rows: list[dict[str, Any]], info: ExperimentInfo) -> None:
    """Gives each field its label, and shows it in the multiple of its unit that reads best."""
    fields: dict[str, list[dict[str, Any]]] = {}
    for channel in channels:
        name = channel["field"].replace("\\", "")
        channel["field"] = name.replace(".", "\\.")  # a bare dot would reach into an object
        fields.setdefault(re.sub(r"_(low|high|text)$", "", name), []).append(channel)
    for name, uses in fields.items():
        unit, columns = unit_for(name, info), (name, f"{name}_low", f"{name}_high")
        sizes = sorted(abs(row[c]) for row in rows for c in columns if isinstance(row.get(c), int | float))
        # A channel with a title of its own is left in base units, as its author knows them.
        if sizes and not any(use.get("title") for use in uses):
            factor, unit = scale_for(sizes[0] if unit == "B" else sizes[len(sizes) // 2], unit)
            for row in rows:
                row |= {c: row[c] / factor for c in columns if isinstance(row.get(c), int | float) and factor != 1}
        for use in uses:
            has_unit = unit not in ("", "×") and not use["field"].endswith("_text")
            use.setdefault("title", heading(name, info) + (f" ({unit})" if has_unit else ""))
