"""What sections need to say which of several rivals is best, and to draw that."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from postmoore.core.blocks import Chart, Value, grouped, varying
from postmoore.core.records import Record

_MOST_BARS = 20
_MOST_LISTED = 3


def first_case(records: Sequence[Record], compared: Sequence[str]) -> tuple[list[Record], list[str]]:
    """The largest set of records that differ only in `compared`, and the names that tell it from the other sets."""
    names = [name for name in varying(records) if name not in (*compared, "repeat")]
    return max(grouped(records, names), key=len), names


def ranked(records: Iterable[Record], metric: str, names: Sequence[str], highest: bool = False) -> list[Record]:
    """One record for each value of `names`, the lowest first. Of repeats it is the middle one, and not the luckiest."""
    ordered = sorted((record for record in records if metric in record.metrics), key=lambda r: r.metrics[metric])
    middles = [repeats[len(repeats) // 2] for repeats in grouped(ordered, names)]
    return sorted(middles, key=lambda record: record.metrics[metric], reverse=highest)


def listed(names: Iterable[Any]) -> str:
    """Such as `a, b and c`, or `a, b and 5 others`."""
    texts = list(dict.fromkeys(map(str, names)))
    if len(texts) > _MOST_LISTED:
        texts[_MOST_LISTED - 1 :] = [f"{len(texts) - _MOST_LISTED + 1:,} others"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def counted(number: Any, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def phrase(*parts: Value | str) -> list[Value | str]:
    """A part of a sentence that may be left out."""
    return list(parts)


def where_of(text: str) -> str:
    """Narrows a sentence to one case of a sweep."""
    return f" ({text})" if text else ""


def bar_chart(title: str, records: Sequence[Record], metric: str, name: Callable[[Record], str], of: str) -> Chart:
    """A bar for each record, in their order. `of` says what the names are."""
    shown = records[:_MOST_BARS]
    rows: list[dict[str, Any]] = [
        {of: name(record), metric: record.metrics[metric], "origin": record.origin}
        | dict(zip((f"{metric}_low", f"{metric}_high"), record.interval(metric), strict=True))
        for record in shown
    ]
    values = [row[metric] for row in rows]
    # A bar starts at zero, so values that would vanish beside the largest are dots on a logarithmic axis.
    is_wide = 0 < 100 * min(values) < max(values)
    along: dict[str, Any] = {"type": "quantitative", "stack": None, "axis": {"tickCount": 4}}
    along |= {"scale": {"type": "log"}, "axis": {"labelOverlap": True}} if is_wide else {}
    mark = {"type": "point", "filled": True, "size": 90, "opacity": 1} if is_wide else {"type": "bar"}
    bars: dict[str, Any] = {"x": {"field": metric} | along}
    if len({record.origin for record in shown}) > 1:
        bars["color"] = {"field": "origin", "type": "nominal"}
    layers: list[dict[str, Any]] = [{"mark": mark | {"color": "#0072b2"}, "encoding": bars}]
    if any(row[f"{metric}_low"] < row[f"{metric}_high"] for row in rows):
        ends = {"x": {"field": f"{metric}_low"} | along, "x2": {"field": f"{metric}_high"}}
        layers.append({"mark": "rule", "encoding": ends})
    down = {"field": of, "type": "nominal", "title": None, "sort": None, "axis": {"labelLimit": 380}}
    # Narrow enough for a phone, on which bars that were cut off would look equal.
    spec = {"width": 230, "height": {"step": 22 if len(rows) < 13 else 16}, "encoding": {"y": down}, "layer": layers}
    note = f"The first {_MOST_BARS} of {len(records):,} are drawn." * (len(records) > _MOST_BARS)
    return Chart(title, spec, shown, rows, note)
