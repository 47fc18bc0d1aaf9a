"""Gives each mark of a chart its values with their units, and the chart a table of the same."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from postmoore.core.output import heading, show, show_setting, unit_for
from postmoore.core.records import Record
from postmoore.core.runfolder import ExperimentInfo
from postmoore.report.compose.document import MOST_ROWS, Cell, Grid, Text
from postmoore.report.compose.sentences import in_readers_words

KEY = "_mark"  # the field by which a drawn mark is found again
_ENDS = re.compile(r"_(low|high|text)$")


@dataclass(frozen=True)
class Tip:
    values: dict[str, Text]  # by label
    series: str
    record: Record | None


def base_name(field: str) -> str:
    return _ENDS.sub("", field.replace("\\", ""))


def label_of(name: str, info: ExperimentInfo) -> str:
    return heading(name if name in info.metrics else re.sub(r"_bytes$", "_size", name), info)


def labels_of(channels: Sequence[Mapping[str, Any]], info: ExperimentInfo) -> dict[str, str]:
    """By field. Call it before the fields are scaled and titled."""
    labels: dict[str, str] = {}
    for channel in channels:
        name, title = base_name(channel["field"]), channel.get("title")
        # An author's title holds the unit of a field that has none in its name.
        if isinstance(title, str) and title and name not in info.metrics and not unit_for(name, info):
            labels[name] = title
        labels.setdefault(name, label_of(name, info))
    return {name: label for name, label in labels.items() if name != "origin" and not name.startswith("_")}


def tip_of(
    row: Mapping[str, Any], labels: Mapping[str, str], series: str | None, record: Record | None, info: ExperimentInfo
) -> Tip:
    """An error bar has the tip of its point, and not that of its end."""
    values: dict[str, Text] = {}
    for name, label in labels.items():
        value, unit = row.get(name, row.get(f"{name}_text")), unit_for(name, info)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if record and name in record.metrics and is_number:
            values[label] = Text(show(value, unit), [record], name, value)
        elif value is not None and not str(value).startswith("data:"):
            is_metric = name in info.metrics or not unit
            text = show(value, unit) if is_metric else show_setting(value, unit)
            values[label] = Text(in_readers_words(text), order=value if is_number else None)
        low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
        if low is not None and high is not None and low != high:
            values[f"{label}, interval"] = Text(f"{show(low, unit)} to {show(high, unit)}")
    if origin := row.get("origin"):
        values["Origin"] = Text(origin, style="origin")
    return Tip(values, str(row.get(series, "")) if series else "", record)


def with_tips(svg: str, tips: Sequence[Tip]) -> str:
    """Vega has written each mark's key as its description."""

    def attributes(found: re.Match[str]) -> str:
        tip = tips[int(found[1])]
        label = "\n".join(f"{label}: {text.text}" for label, text in tip.values.items())
        extra = {"data-series": tip.series, "data-record": tip.record.id if tip.record else ""}
        pairs = {"aria-label": label, "data-tip": found[1]} | {name: text for name, text in extra.items() if text}
        return " ".join(f'{name}="{html.escape(text)}"'.replace("\n", "&#10;") for name, text in pairs.items())

    return re.sub(rf'aria-label="{KEY}(\d+)"', attributes, svg)


def table_of(tips: Sequence[Tip], title: str) -> Grid | None:
    distinct = list({tuple(text.text for text in tip.values.values()): tip for tip in tips if tip.values}.values())
    headings = sorted({label: None for tip in distinct for label in tip.values}, key=lambda label: label == "Origin")
    rows: list[list[Cell]] = [
        [[tip.values[label]] if label in tip.values else [] for label in headings] for tip in distinct[:MOST_ROWS]
    ]
    note = f"The first {MOST_ROWS:,} of {len(distinct):,} marks." * (len(distinct) > MOST_ROWS)
    return Grid(title, headings, rows, note, folded=True) if rows else None
