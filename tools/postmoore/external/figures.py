"""What a user's program and a vendor's table have in common, so that their figures can be compared."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from postmoore.core.blocks import Block, Chart, case_of, line_chart, varying
from postmoore.core.records import Record

FAMILY = "external"
PLACEMENT = ("benchmark", "ranks", "threads", "nodes")

_WORK = r"(?:time ?)?steps?|iter(?:ation)?s?|jobs?|samples?|tokens?|frames?|epochs?"
_WORK_IN_TIME = re.compile(rf"(?i)(?:[fpnuµμm]s|(?:sim\w* )?(?:years?|days?)|{_WORK}) ?/ ?(?:d|day|h|hr|hour|min)")
_TIME_FOR_WORK = re.compile(rf"(?i)(?:[nuµμm]?s|sec|min|h|hours?) ?/ ?(?:{_WORK})")
_DIFFERENCE = re.compile(r"(?i)offset|change|delta|diff|drift|saving|saved|gain|error|bias|net\b|overhead|slack")
_MAY_BE_NONE = re.compile(r"(?i)wait|idle|down|stall|skew|jitter|delay|queue|dev|spread|lost|standby|sys|user")

_MOST_BARS = 40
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


def charts(records: Sequence[Record], metrics: Sequence[str], ignored: Sequence[str] = ()) -> Iterator[Block]:
    """Curves where a positive number is swept, and bars elsewhere."""
    for metric in metrics[:_MOST_CHARTS]:
        shown = [record for record in records if metric in record.metrics]
        names = [name for name in varying(shown) if name not in ("repeat", *ignored)]
        counts = {name: len({r.params[name] for r in shown}) for name in names if all(_is_size(r, name) for r in shown)}
        if counts:
            values = [record.metrics[metric] for record in shown]
            is_wide = min(values) > 0 and max(values) > 30 * min(values)
            x = max(counts, key=counts.__getitem__)
            yield line_chart(f"Against {x.replace('_', ' ')}", shown, x, metric, is_wide, ignored)
        elif 1 < len(shown) <= _MOST_BARS:
            encoding = {
                "x": {"field": metric, "type": "quantitative", "stack": None},
                "y": {"field": "case", "type": "nominal", "title": None, "sort": None, "axis": {"labelLimit": 320}},
            }
            rows = [{"case": case_of(record, varying(shown)), metric: record.metrics[metric]} for record in shown]
            yield Chart("Side by side", {"mark": "bar", "encoding": encoding}, shown, rows)


def _is_size(record: Record, name: str) -> bool:
    return type(record.params.get(name)) in (int, float) and record.params[name] > 0
