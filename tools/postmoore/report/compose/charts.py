"""Draws a Chart block as SVG, adding what no section may forget: units, intervals and origins."""

import copy
import math
import re
import resource
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import vl_convert

from postmoore.core.blocks import Chart
from postmoore.core.judging.estimates import estimate
from postmoore.core.output import show_field, unit_for
from postmoore.core.records import Record
from postmoore.core.runfolder import ExperimentInfo
from postmoore.core.units import NO_CURRENCY, scale_for
from postmoore.report.compose import tooltips
from postmoore.report.compose.document import ChartStyle, Grid
from postmoore.report.compose.sentences import in_readers_words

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
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left", "triangle-right"]
_DASHES = [[1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 4], [12, 4], [1, 4]]

_PHONE_PLOT = 270  # pixels, which leave room for an axis

# The JavaScript engine in vl-convert reserves 64 GiB of addresses, and aborts the process where it may not.
_ADDRESS_SPACE = 80 * 2**30


def _theme(font_size: float) -> dict[str, Any]:
    titled = {"labelFontSize": font_size, "titleFontSize": font_size, "titleFontWeight": "normal"}
    return {
        "font": "Helvetica, Arial, Liberation Sans, sans-serif",
        "range": {"category": _COLOURS, "symbol": _SHAPES, "strokeDash": _DASHES},
        "view": {"continuousWidth": 400, "continuousHeight": 230, "stroke": None},
        "axis": titled | {"gridColor": "#e8e8e8"},
        "legend": titled | {"labelLimit": 0, "symbolLimit": 0},
        "header": titled | {"labelLimit": 330},
        "text": {"fontSize": font_size},
        "title": {"fontSize": font_size},
        "point": {"size": 45},
    }


def obstacle_to_drawing() -> str | None:
    if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < _ADDRESS_SPACE:
        return (
            "Charts are left out: drawing them reserves 80 GiB of addresses, which `ulimit -v` forbids here. "
            "`postmoore report` adds them where there is no such limit."
        )
    return None


def draw(chart: Chart, info: ExperimentInfo, prefix: str, style: ChartStyle) -> tuple[str, Grid | None]:
    """The picture, and the table of its values. `prefix` keeps its ids apart from those of others on the page."""
    spec = copy.deepcopy(dict(chart.spec))
    if len({record.origin for record in chart.records}) > 1 and chart.rows is None:
        _mark_origins(spec)
    _tell_series_apart(spec, chart, any(_has_points(view) for view in _views(spec)), {})
    _add_points_to_hover_over(spec)
    channels = [channel for channel in _channels(spec) if "field" in channel]
    labels, is_ours = tooltips.labels_of(channels, info), "data" not in spec
    if is_ours:
        names = {channel["field"].replace("\\", "") for channel in channels} | {"target", "origin"}
        names |= {f"{name}_{end}" for name in labels if name in info.metrics for end in ("low", "high")}
        rows = [_row(r, names, info) for r in chart.records] if chart.rows is None else list(map(dict, chart.rows))
        for row in rows:
            row |= {name: in_readers_words(value) for name, value in row.items() if isinstance(value, str)}
        spec["data"] = {"values": rows}
    records = chart.records if is_ours and chart.rows is None else None
    tips = _add_tips(spec, spec["data"], labels, info, {}, [], records)
    if is_ours:
        factors = _label(channels, rows, info)
        for name, (value, text) in chart.limits.items():
            _add_limit(spec, name, value / factors.get(name, 1), text)
        _round_log_axes(spec, rows)
    spec["config"] = _theme(style.font_size) | spec.get("config", {})
    if style.is_for_phone:
        _narrow(spec)
    svg = _fitted(spec, style.width) if style.width else _render(spec)
    svg = re.sub(r'(<(?:clipPath|linearGradient|radialGradient|pattern)[^>]* id="|="url\(#)', rf"\g<1>{prefix}-", svg)
    return tooltips.with_tips(svg, tips), tooltips.table_of(tips, "Its values")


def _render(spec: dict[str, Any]) -> str:
    svg: str = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if "e+308" in svg[:400]:  # Vega's size for a chart with an empty legend, which would ruin the page and the PDF
        raise ValueError("it has no finite size")
    return svg


def width_of(svg: str) -> float:
    return float(re.findall(r'width="([\d.]+)"', svg)[0])


def _narrow(spec: dict[str, Any]) -> None:
    """One narrow plot under another, and the legend below them. The text keeps its size."""
    spec["config"]["legend"] |= {"orient": "bottom", "direction": "vertical"}
    spec["config"]["legend"]["layout"] = {"bottom": {"direction": "vertical"}}
    spec["config"]["view"]["continuousWidth"] = _PHONE_PLOT
    for view in _views(spec):
        if isinstance(view.get("width"), int | float):
            view["width"] = min(view["width"], _PHONE_PLOT)
        if "hconcat" in view:
            view["vconcat"] = view.pop("hconcat")
        for holder in (view.get("facet", {}), view.get("encoding", {})):
            if "column" in holder and "row" not in holder:
                holder["row"] = holder.pop("column")
        if "concat" in view or "field" in view.get("facet", {}):
            view["columns"] = 1
        if wrapped := view.get("encoding", {}).get("facet"):
            wrapped["columns"] = 1


def _fitted(spec: dict[str, Any], width: float) -> str:
    """The plots shrink or grow until the whole has that width. The text keeps its size."""
    spec["config"]["legend"] |= {"orient": "bottom", "direction": "vertical"}
    sized = [spec["config"]["view"], *_views(spec)]
    for _ in range(6):
        svg = _render(spec)
        found = width_of(svg)
        if width - 3 <= found <= width:
            break
        for view in sized:
            for key in ("width", "height", "continuousWidth", "continuousHeight"):
                if isinstance(view.get(key), int | float):
                    view[key] = max(50, view[key] * ((width - 1) / found) ** (1.4 if "idth" in key else 1))
    return svg


def _add_tips(
    view: dict[str, Any],
    data: dict[str, Any],
    labels: dict[str, str],
    info: ExperimentInfo,
    inherited: dict[str, Any],
    tips: list[tooltips.Tip],
    records: Sequence[Record] | None,
) -> list[tooltips.Tip]:
    """Each row gets a key, which its marks carry as their description. `records` are those of the rows, if known."""
    records, data = (records if view.get("data", data) is data else None), view.get("data", data)
    encoding, rows = inherited | view.get("encoding", {}), data.get("values", [])
    if any(set(step) & {"aggregate", "density", "bin", "pivot", "fold"} for step in view.get("transform", [])):
        return tips  # its marks are no rows, and Vega describes them itself
    is_summary = any(isinstance(part, dict) and {"aggregate", "bin"} & set(part) for part in encoding.values())
    if "mark" in view and not is_summary and rows and isinstance(rows[0], dict):
        series = next((encoding[key].get("field") for key in ("color", "fill", "shape") if key in encoding), None)
        for number, row in enumerate(rows):
            tip = tooltips.tip_of(row, labels, series, records[number] if records else None, info)
            if tooltips.KEY not in row:
                row[tooltips.KEY] = f"{tooltips.KEY}{len(tips)}"
                tips.append(tip)
            elif tip.series and not tips[place := int(row[tooltips.KEY].removeprefix(tooltips.KEY))].series:
                tips[place] = tip
        view["encoding"] = view.get("encoding", {}) | {"description": {"field": tooltips.KEY, "type": "nominal"}}
    for part in _parts(view):
        _add_tips(part, data, labels, info, encoding, tips, records)
    return tips


def _round_log_axes(spec: dict[str, Any], rows: list[dict[str, Any]]) -> None:
    """Left to itself, a logarithmic axis labels only a part of its range."""
    for axis in "xy":
        uses = [view["encoding"][axis] for view in _views(spec) if axis in view.get("encoding", {})]
        for use in uses:
            if (use.get("scale") or {}).get("type") != "log" or "values" in (use.get("axis") or {}):
                continue
            name = tooltips.base_name(use["field"])
            values = [row.get(column) for row in rows for column in (name, f"{name}_low", f"{name}_high")]
            values += [each.get("datum") for each in uses]
            if positive := [value for value in values if isinstance(value, int | float) and value > 0]:
                ticks = _log_ticks(min(positive), max(positive))
                use["scale"] = {"type": "log", "nice": False, "domain": [ticks[0], ticks[-1]]}
                # With as many ticks as values, Vega blanks none of their labels.
                use["axis"] = {"format": ",~r"} | (use.get("axis") or {}) | {"values": ticks, "tickCount": 100}


def _log_ticks(low: float, high: float) -> list[float]:
    decades = math.log10(high / low)
    steps = (1,) if decades > 3 else (1, 2, 5) if decades > 0.7 else (1, 1.5, 2, 3, 4, 5, 7)
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    ticks = [float(f"{step}e{power}") for power in powers for step in steps]
    first = max(tick for tick in ticks if tick <= low)
    last = min(tick for tick in ticks if tick >= high and tick > first)
    return [tick for tick in ticks if first <= tick <= last]


def _add_limit(spec: dict[str, Any], name: str, value: float, text: str) -> None:
    encodings = (view.get("encoding", {}) for view in _views(spec))
    axis = next(key for encoding in encodings for key in "xy" if encoding.get(key, {}).get("field") == name)
    at, along = {axis: {"datum": value}}, {"y" if axis == "x" else "x": {"value": 0}}
    label = {"type": "text", "text": text, "align": "right", "baseline": "top", "dx": -4, "aria": False}
    spec["layer"] += [
        {"data": {"values": [{}]}, "mark": {"type": "rule", "strokeDash": [4, 3], "aria": False}, "encoding": at},
        {"data": {"values": [{}]}, "mark": label, "encoding": at | along},
    ]


def _tell_series_apart(view: dict[str, Any], chart: Chart, has_points: bool, inherited: dict[str, Any]) -> None:
    """By shape and dashes as well as by colour. A dashed line also lets one beneath it show."""
    encoding = inherited | view.get("encoding", {})
    colour = encoding.get("color", {})
    if "mark" in view and colour.get("type") == "nominal" and "field" in colour and "data" not in chart.spec:
        # Vega joins the legends of several channels only where each states the same domain.
        rows: Sequence[Any] = chart.records if chart.rows is None else chart.rows
        found = colour.get("scale", {}).get("domain") or [row.get(colour["field"]) for row in rows]
        series = [in_readers_words(v) if isinstance(v, str) else v for v in dict.fromkeys(found) if v is not None]
        colour["scale"] = colour.get("scale", {}) | {"domain": series}
        like, mark = colour | {"scale": {"domain": series}}, _mark_of(view)
        added = {"shape": like} if _has_points(view) and colour.get("legend", True) is not None else {}
        if mark["type"] == "line":
            # As conditions, the dashes stay out of a legend of points, whose outlines they would break.
            dashes = [
                {"test": {"field": colour["field"], "equal": name}, "value": dash}
                for name, dash in zip(series, cycle(_DASHES))
            ]
            added["strokeDash"] = {"condition": dashes, "value": _DASHES[0]} if has_points else like
        view["encoding"] = {key: part for key, part in added.items() if key not in encoding} | view.get("encoding", {})
        if mark["type"] == "circle":
            view["mark"] = mark | {"type": "point", "filled": True}
    for part in _parts(view):
        _tell_series_apart(part, chart, has_points, encoding)


def _mark_of(view: dict[str, Any]) -> dict[str, Any]:
    mark = view.get("mark")
    return mark if isinstance(mark, dict) else {"type": mark}


def _has_points(view: dict[str, Any]) -> bool:
    return _mark_of(view)["type"] in ("point", "circle") or _mark_of(view).get("point") is True


def _parts(view: dict[str, Any]) -> list[dict[str, Any]]:
    listed = [part for key in ("layer", "hconcat", "vconcat", "concat") for part in view.get(key, [])]
    return listed + ([view["spec"]] if "spec" in view else [])


def _views(spec: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield spec
    for part in _parts(spec):
        yield from _views(part)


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
    marks = list(map(_mark_of, views))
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


def _label(channels: list[dict[str, Any]], rows: list[dict[str, Any]], info: ExperimentInfo) -> dict[str, float]:
    """Gives each field its label, and shows it in the multiple of its unit that reads best. Returns those multiples."""
    factors = {}
    fields: dict[str, list[dict[str, Any]]] = {}
    for channel in channels:
        name = channel["field"].replace("\\", "")
        channel["field"] = name.replace(".", "\\.")  # a bare dot would reach into an object
        fields.setdefault(tooltips.base_name(name), []).append(channel)
    for name, uses in fields.items():
        unit, columns = unit_for(name, info), (name, f"{name}_low", f"{name}_high")
        sizes = sorted(abs(row[c]) for row in rows for c in columns if isinstance(row.get(c), int | float))
        # A channel with a title of its own is left in base units, as its author knows them.
        if sizes and not any(use.get("title") for use in uses):
            factor, unit = scale_for(sizes[0] if unit == "B" else sizes[len(sizes) // 2], unit)
            factors[name], unit = factor, unit.removesuffix(NO_CURRENCY).strip()
            for row in rows:
                row |= {c: row[c] / factor for c in columns if isinstance(row.get(c), int | float) and factor != 1}
        for use in uses:
            has_unit = unit not in ("", "×") and not use["field"].endswith("_text")
            use.setdefault("title", tooltips.label_of(name, info) + (f" ({unit})" if has_unit else ""))
    return factors
