"""Charts of a metric against size or ranks, for records of any `collectives.*` kind and origin."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

from postmoore.collectives.family import MATCH
from postmoore.core.blocks import Chart, grouped
from postmoore.core.output import show_setting
from postmoore.core.records import Record
from postmoore.core.statistics import interval_of
from postmoore.core.targets import setting_unit

# The palette has this many colours.
_MOST_SERIES = 10

_UNITS = {"message_bytes": "B", "fragment": "B", "skew": "s", "compute": "s"}
_NAMED_BY_VALUE = (
    "target",
    "source",
    "collective",
    "datatype",
    "op",
    "statistic",
    "mode",
    "layout",
    "packing",
    "algorithm",
    "origin",
)
_BYTES_LABEL = (
    "datum.value >= 1073741824 ? datum.value / 1073741824 + ' GiB' : datum.value >= 1048576 ? "
    "datum.value / 1048576 + ' MiB' : datum.value >= 1024 ? datum.value / 1024 + ' KiB' : datum.value + ' B'"
)


def distinguishing(records: Sequence[Record], without: Sequence[str] = ()) -> list[str]:
    """All that makes two of the records different quantities. Repeats differ in none of it."""
    settings = [name for name in dict.fromkeys(name for record in records for name in record.params) if "." in name]
    names = ["target", "source", *MATCH, "ranks_per_node", "stack", "ran_on", "origin", "file", "run", "group"]
    names += ["node_list"] * any("node_list" in record.params for record in records)
    names += ["placement", "noise", "mix", "compute", *settings]
    if "ranks" not in without or len(grouped(records, ["ranks_per_node"])) == 1:
        names.remove("ranks_per_node")
    return [name for name in names if name not in without and len(grouped(records, [name])) > 1]


def describe(record: Record, names: Sequence[str]) -> str:
    parts = []
    for name in names:
        value = record.get(name)
        if name in ("offload", "ran_on"):
            parts.append(_path_of(record))
        elif value is not None:
            text = PurePath(value).name if name == "file" else show_setting(value, _unit(name))
            parts.append(text if name in (*_NAMED_BY_VALUE, "file", "message_bytes") else f"{_words(name)} {text}")
    return ", ".join(dict.fromkeys(filter(None, parts)))


def _unit(name: str) -> str:
    return setting_unit(name) if "." in name else _UNITS.get(name, "")


def _words(name: str) -> str:
    return {"osts": "outstanding operations"}.get(name, name.removeprefix("fabric.").replace("_", " "))


def _path_of(record: Record) -> str:
    """Only a run that was shown to use SHARP, or a prediction for it, is drawn under its name."""
    if record.get("offload_evidence") == "fell back":
        return "fell back to hosts"
    asked = record.get("offload") or ""
    path = record.get("ran_on") or ("unconfirmed" if asked == "sharp" and record.origin == "measured" else asked)
    return {"sharp": "SHARP", "unconfirmed": "offload unconfirmed"}.get(path, path)


def curves(title: str, records: Sequence[Record], x: str, metric: str, note: str = "") -> Iterator[Chart]:
    """One chart, or several where the series outnumber the colours. None where no series has two points."""
    records = [record for record in records if record.get(x) and record.metrics.get(metric)]
    names = distinguishing(records, [x, "nodes"] if x == "ranks" and nodes_follow_ranks(records) else [x])
    series = grouped(records, names)
    if not any(len(grouped(curve, [x])) > 1 for curve in series):
        return
    parts = [series[start : start + _MOST_SERIES] for start in range(0, len(series), _MOST_SERIES)]
    for number, part in enumerate(parts, start=1):
        shown = [record for curve in part for record in curve]
        rows = [_row(repeats, x, metric, names) for curve in part for repeats in grouped(curve, [x])]
        suffix = f" ({number} of {len(parts)})" if len(parts) > 1 else ""
        yield Chart(title + suffix, _spec(rows, x, metric), shown, rows, note)


def nodes_follow_ranks(records: Sequence[Record]) -> bool:
    return len(grouped(records, ["ranks", "nodes"])) == len(grouped(records, ["ranks"]))


def _row(repeats: list[Record], x: str, metric: str, names: list[str]) -> dict[str, Any]:
    first, values = repeats[0], [record.metrics[metric] for record in repeats]
    low, high = first.interval(metric) if len(repeats) == 1 else interval_of(values)
    row = {x: first.get(x), metric: statistics.median(values), f"{metric}_low": low, f"{metric}_high": high}
    row["Range"] = "extrapolated" if first.get("extrapolated") else "not extrapolated"
    return row | {"series": describe(first, names) or first.target, "origin": first.origin}


def log_axis(x: str, values: Iterable[Any]) -> dict[str, Any]:
    """For `message_bytes` or `ranks`, with round ticks that enclose the values."""
    places = sorted(set(values))
    if x == "message_bytes" or len(places) > 8:
        low, high = math.floor(math.log2(places[0])), math.ceil(math.log2(places[-1]))
        step = max(1, math.ceil((high - low) / 7))
        places = [2**power for power in range(low, high + step, step)]
    axis: dict[str, Any] = {"values": places}
    axis |= {"labelExpr": _BYTES_LABEL} if x == "message_bytes" else {"format": ",d"}
    scale = {"type": "log", "base": 2, "nice": False, "padding": 8, "domain": [places[0], places[-1]]}
    across = {"field": x, "type": "quantitative", "scale": scale, "axis": axis | {"tickCount": 100}}
    return across | {"title": "Message size" if x == "message_bytes" else "Ranks"}


def _spec(rows: list[dict[str, Any]], x: str, metric: str) -> dict[str, Any]:
    across = log_axis(x, (row[x] for row in rows))
    values = [row[metric] for row in rows]
    is_wide = max(values) > 10 * min(values)
    up: dict[str, Any] = {
        "type": "quantitative",
        "scale": {"type": "log", "nice": False, "padding": 8} if is_wide else {},
    }
    up["axis"] = {"tickCount": 5}
    names = list(dict.fromkeys(row["series"] for row in rows))
    legend = {"labelLimit": 480, "symbolOpacity": 1} if len(names) > 1 else None
    colour = {"field": "series", "type": "nominal", "title": None, "scale": {"domain": names}, "legend": legend}
    line: dict[str, Any] = {"y": {"field": metric, **up}}
    dashes = {"strokeDash": {"field": "origin"}} if len({row["origin"] for row in rows}) > 1 else {}
    band = {"y": {"field": f"{metric}_low", **up}, "y2": {"field": f"{metric}_high"}}
    shapes = {"domain": ["not extrapolated", "extrapolated"], "range": ["circle", "triangle-up"]}
    is_marked = any(row["Range"] == "extrapolated" for row in rows)
    marks = {"shape": {"field": "Range", "title": None, "scale": shapes}} if is_marked else {}
    dot = {"type": "point", "filled": True, "size": 50, "opacity": 1}
    layers = [
        {"mark": {"type": "area", "opacity": 0.2, "aria": False}, "encoding": band},
        {"mark": {"type": "line", "aria": False}, "encoding": line | dashes},
        {"mark": dot, "encoding": line | marks},
    ]
    return {"encoding": {"x": across, "color": colour}, "layer": layers}
