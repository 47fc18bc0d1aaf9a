"""What a report section is made of. Sections write no HTML: the report adds units, origins, links and escaping."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count
from operator import ne
from typing import Any, Literal

from postmoore.core.records import NODE, PART, RESERVED_NAMES, Record
from postmoore.core.units import format_quantity, suffix_of, unit_of


@dataclass(frozen=True)
class Value:
    """A metric, parameter or label of one record. A metric is shown with its unit and origin, and links to it."""

    record: Record
    name: str
    text: str | None = None  # words to show in the number's place, such as a verdict
    is_bare: bool = False  # it starts a range, whose end has the unit


Cell = Value | str | None


class Finding:
    """A statement computed from records: `Finding("The best reaches ", Value(record, "speed"), ".")`."""

    def __init__(self, *parts: Value | str, level: Literal["note", "warning"] = "note") -> None:
        self.parts = parts
        self.level = level


class Answer(Finding):
    """The one sentence that answers the section's question, and that the report opens with. Its numbers are rounded.

    It names what is compared with what, and never gives a range over things that differ in kind.
    """


def span(records: Sequence[Record], metric: str) -> list[Value | str]:
    """Such as `2.1 to 3.9 times`, for an `Answer`. Ends that read alike become one number."""
    low, high = (end(records, key=lambda record: record.metrics[metric]) for end in (min, max))
    if math.isclose(low.metrics[metric], high.metrics[metric], rel_tol=0.03):
        return [Value(low, metric)]
    return [Value(low, metric, is_bare=True), " to ", Value(high, metric)]


@dataclass(frozen=True)
class _RowsOf(Sequence[Sequence[Cell]]):
    """Made on demand, as the report shows only the first of very many."""

    records: list[Record]
    names: list[str]

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(_RowsOf(self.records[index], self.names))
        return [Value(self.records[index], name) for name in self.names]


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]  # a metric's name becomes its label
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    folded: bool = False  # for details that most readers pass over
    names_are_text: int | None = None  # from this column on, headings are shown as they are

    @classmethod
    def of(
        cls,
        title: str,
        records: Iterable[Record],
        columns: Sequence[str],
        note: str = "",
        folded: bool = False,
    ) -> "Table":
        """A row for each record. Columns that no record fills are left out."""
        records = list(records)
        names = [name for name in dict.fromkeys(columns) if any(r.get(name) is not None for r in records)]
        return cls(title, names, _RowsOf(records, names), note, folded)


@dataclass(frozen=True)
class Chart:
    """A Vega-Lite chart.

    Its data has a row for each record, with the fields that `spec` names: parameters, labels, metrics, `target`,
    `origin`, `METRIC_low` and `METRIC_high` for the interval, and `NAME_text` for a value as people read it.
    A channel without a title gets the field's label and unit, and its numbers are scaled to that unit.
    """

    title: str
    spec: Mapping[str, Any]
    records: Sequence[Record]
    rows: Sequence[Mapping[str, Any]] | None = None  # other data than the records, such as an artifact's
    note: str = ""
    limits: Mapping[str, tuple[float, str]] = field(default_factory=dict)  # by field, a named line across the chart


Block = Finding | Table | Chart


@dataclass(frozen=True)
class Section:
    """All that a section function may use."""

    records: Sequence[Record]  # the `ok` ones; the report lists the others itself
    artifact: Callable[[Record, str], bytes | None]  # None where the file is absent
    targets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    baseline: str | None = None


def varying(records: Sequence[Record]) -> list[str]:
    """The names that tell the records apart: `target`, parameters, `repeat`."""
    names = ["target", *dict.fromkeys(chain.from_iterable(record.params for record in records)), "repeat"]
    names = list(dict.fromkeys(names))
    if not records:
        return []
    rows = _values(records, names)
    first, found = next(rows), set[int]()
    for row in (row for row in rows if row != first):
        found.update(compress(count(), map(ne, row, first)))
    return [name for place, name in enumerate(names) if place in found]


def _values(records: Iterable[Record], names: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """What `get` gives for each name and record. Large reports spend much of their time here, hence the shortcut."""
    fixed = [(place, name) for place, name in enumerate(names) if name in ("target", "experiment", "origin", "repeat")]
    is_simple = not set(names) & (set(RESERVED_NAMES) - {name for _, name in fixed} - {NODE, PART})
    for record in records:
        fields = record.__dict__
        if is_simple and fields["labels"].keys().isdisjoint(names) and fields["metrics"].keys().isdisjoint(names):
            values = list(map(fields["params"].get, names))
            for place, name in fixed:
                values[place] = fields["params"].get(name, fields[name])
            yield tuple(values)
        else:
            yield tuple(map(record.get, names))


def line_chart(
    title: str, records: Sequence[Record], x: str, y: str, log_y: bool = False, ignored: Sequence[str] = ()
) -> Chart:
    """`y` with its interval over the logarithm of `x`, with a line for each setting of the other parameters."""
    names = [name for name in varying(records) if name not in (x, "repeat", *ignored)]
    rows = [
        {x: r.get(x), y: r.metrics[y], "origin": r.origin, "case": case_of(r, names)}
        | {"repeat": r.repeat}
        | dict(zip((f"{y}_low", f"{y}_high"), r.interval(y), strict=True))
        for r in records
    ]
    ticks = _round_ticks(sorted({record.get(x) for record in records}), unit_of(x))
    texts = json.dumps([format_quantity(tick, unit_of(x)) for tick in ticks])
    axis = {"type": "quantitative", "scale": {"type": "log"} if log_y else {}}
    encoding = {
        "x": {
            "field": x,
            "type": "quantitative",
            "title": _words(x).capitalize(),
            "scale": {"type": "log", "base": 2, "nice": False, "padding": 10, "domain": [ticks[0], ticks[-1]]},
            "axis": {"values": ticks, "labelExpr": f"{texts}[indexof({ticks}, datum.value)]", "labelOverlap": "greedy"},
        },
        "color": {"field": "case", "type": "nominal", "title": None, "sort": None},
        "detail": {"field": "repeat"},
    }
    layers = [
        {"mark": {"type": "line", "point": True}, "encoding": {"y": {"field": y} | axis}},
        {"mark": "rule", "encoding": {"y": {"field": f"{y}_low"} | axis, "y2": {"field": f"{y}_high"}}},
    ]
    return Chart(title, {"encoding": encoding, "layer": layers}, records, rows)


def _round_ticks(values: list[float], unit: str) -> list[float]:
    """A few short counts are their own ticks. Other ticks are powers that enclose all values."""
    if len(values) < 9 and unit != "B" and all(float(f"{value:.3g}") == value for value in values):
        return values
    base = 2 if unit == "B" or all(isinstance(value, int) for value in values) else 10
    low, high = math.floor(math.log(values[0], base) + 1e-9), math.ceil(math.log(values[-1], base) - 1e-9)
    step = max(1, math.ceil((high - low) / 7))
    return [base**power for power in range(low, high + step, step)]


def _words(name: str) -> str:
    return name.removesuffix(suffix_of(unit_of(name))).replace("_", " ").replace(".", " ")


def case_of(record: Record, names: Sequence[str]) -> str:
    """Names a record in a legend, by its values of `names`."""
    from postmoore.core.output import show_setting  # it imports this module

    values = [(name, record.get(name)) for name in names if name != "target" and record.get(name) is not None]
    parts = [v if isinstance(v, str) else f"{_words(name)} {show_setting(v, unit_of(name))}" for name, v in values]
    return ", ".join(parts if parts and record.target == "unstated" else [record.target, *parts])


def grouped(records: Iterable[Record], names: Sequence[str]) -> list[list[Record]]:
    """Splits records by the values of `names`, in the order of first appearance."""
    groups: dict[tuple[Any, ...], list[Record]] = {}
    records = list(records)
    for record, key in zip(records, _values(records, names), strict=True):
        try:
            group = groups.setdefault(key, [])
        except TypeError:  # a value is a list
            group = groups.setdefault(tuple(map(_hashable, key)), [])
        group.append(record)
    return list(groups.values())


def _hashable(value: Any) -> Any:
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else value
