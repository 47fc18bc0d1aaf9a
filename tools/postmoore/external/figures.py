"""What a user's program and a vendor's table have in common, so that their figures can be compared."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

from postmoore.core.answers import bar_chart, ranked, where_of
from postmoore.core.blocks import Answer, Block, Chart, Section, Value, case_of, grouped, line_chart, varying
from postmoore.core.records import Record
from postmoore.core.units import suffix_of, unit_of

FAMILY = "external"
PLACEMENT = ("benchmark", "ranks", "threads", "nodes")

_WORK = r"(?:time ?)?steps?|iter(?:ation)?s?|jobs?|samples?|tokens?|frames?|epochs?"
_WORK_IN_TIME = re.compile(rf"(?i)(?:[fpnuµμm]s|(?:sim\w* )?(?:years?|days?)|{_WORK}) ?/ ?(?:d|day|h|hr|hour|min)")
_TIME_FOR_WORK = re.compile(rf"(?i)(?:[nuµμm]?s|sec|min|h|hours?) ?/ ?(?:{_WORK})")
_DIFFERENCE = re.compile(r"(?i)offset|change|delta|diff|drift|saving|saved|gain|error|bias|net\b|overhead|slack")
_MAY_BE_NONE = re.compile(r"(?i)wait|idle|down|stall|skew|jitter|delay|queue|dev|spread|lost|standby|sys|user")

_MOST_BARS = 60
_MOST_CHARTS = 6


def usual_direction(unit: str) -> Literal["lower", "higher"] | None:
    if unit in ("s", "J", "W") or _TIME_FOR_WORK.fullmatch(unit):
        return "lower"
    return "higher" if unit.endswith(("/s", "/W", "/J")) or _WORK_IN_TIME.fullmatch(unit) else None


def is_impossible(value: float, unit: str, label: str) -> bool:
    """Such as the -1 or 0 that stands for "not measured", and would keep any upper limit."""
    if not (unit in ("B", "Hz") or usual_direction(unit)) or _DIFFERENCE.search(label):
        return False
    return value < 0 or (value == 0 and usual_direction(unit) == "lower" and not _MAY_BE_NONE.search(label))


def answer(results: Section, metrics: Sequence[str]) -> Iterator[Answer]:
    """The best target against the next in the first metric, or else one figure. With a baseline the report compares."""
    if not metrics or (results.baseline and "target" in varying(results.records)):
        return
    metric, records = metrics[0], [record for record in results.records if metrics[0] in record.metrics]
    names = [name for name in varying(records) if name not in ("target", "repeat", "file")]
    is_rate = usual_direction(unit_of(metric)) == "higher"
    first, *rest = max((ranked(case, metric, ["target"], is_rate) for case in grouped(records, names)), key=len)
    subject = "The " + metric.removesuffix(suffix_of(unit_of(metric))).replace("_", " ").replace("wall", "wall time")
    subject += where_of(_setting(first, names))
    if rest:
        lead = f"{subject} is {'highest' if is_rate else 'lowest'} on {first.target}: "
        yield Answer(lead, Value(first, metric), ", against ", Value(rest[0], metric), f" on {rest[0].target}.")
    else:
        yield Answer(f"{subject} is ", Value(first, metric), f" on {first.target}.")


def charts(records: Sequence[Record], metrics: Sequence[str], ignored: Sequence[str] = ()) -> Iterator[Block]:
    """Curves where a positive number is swept, and bars elsewhere."""
    for metric in metrics[:_MOST_CHARTS]:
        shown = [record for record in records if metric in record.metrics]
        names = [name for name in varying(shown) if name not in ("repeat", *ignored)]
        if (
            "target" in names
            and "file" in names
            and len(grouped(shown, ["target", "file"])) == len(grouped(shown, ["target"]))
        ):
            names.remove("file")  # each offer has its own
        counts = {name: len({r.params[name] for r in shown}) for name in names if all(_is_size(r, name) for r in shown)}
        x = max(counts, key=counts.__getitem__, default=None)
        lines = grouped(shown, [name for name in names if name != x])
        is_swept = x and (len(lines) == 1 or any(len(grouped(line, [x])) > 2 for line in lines))
        if "target" in names and not is_swept and len(shown) <= _MOST_BARS:
            yield _by_offer(shown, metric, [name for name in names if name not in ("target", "nodes")])
        elif x:
            values = [record.metrics[metric] for record in shown]
            is_wide = min(values) > 0 and max(values) > 30 * min(values)
            unnamed = [name for name in varying(shown) if name not in names]
            yield line_chart(f"Against {x.replace('_', ' ')}", shown, x, metric, is_wide, unnamed)
        elif len(shown) > 1:
            yield bar_chart("Side by side", shown, metric, partial(case_of, names=varying(shown)), "case")


def _by_offer(records: list[Record], metric: str, names: list[str]) -> Chart:
    """A group of bars for each application, in which a target has a bar for each of its rows."""
    targets = list(dict.fromkeys(record.target for record in records))
    rows: list[dict[str, Any]] = [
        {"case": _setting(record, names) or "all", "target": record.target, "nodes": record.get("nodes")}
        | {metric: record.metrics[metric], "origin": record.origin, "_place": place}
        for case in grouped(records, names)
        for place, record in enumerate(sorted(case, key=lambda record: targets.index(record.target)))
    ]
    bars = len({row["case"] for row in rows}) * len({row["_place"] for row in rows})
    encoding = {
        "x": {"field": "case", "type": "nominal", "title": None, "sort": None, "axis": {"labelAngle": 0}},
        "xOffset": {"field": "_place", "type": "ordinal"},
        "y": {"field": metric, "type": "quantitative", "stack": None},
    }
    colour = {"field": "target", "type": "nominal", "title": None, "scale": {"domain": targets}}
    layers: list[dict[str, Any]] = [{"mark": "bar", "encoding": {"color": colour}}]
    if has_counts := "nodes" in varying(records):
        count = {"text": {"field": "nodes", "type": "quantitative"}}
        layers.append({"mark": {"type": "text", "dy": -7}, "transform": [{"filter": "datum.nodes"}], "encoding": count})
    spec = {"width": min(900, max(240, 34 * bars)), "encoding": encoding, "layer": layers}
    return Chart("Side by side", spec, records, rows, "The number over a bar is its count of nodes." * has_counts)


def _setting(record: Record, names: Sequence[str]) -> str:
    return f"{case_of(record, names)}, ".removeprefix(f"{record.target}, ").removesuffix(", ")


def _is_size(record: Record, name: str) -> bool:
    return type(record.params.get(name)) in (int, float) and record.params[name] > 0
