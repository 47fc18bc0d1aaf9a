"""Judges a requirement: met, not met, or not established."""

from dataclasses import dataclass
from typing import Literal

from postmoore.core.blocks import grouped, varying
from postmoore.core.output import show, show_field, unit_for
from postmoore.core.records import PREDICTIONS, WARNING, Record
from postmoore.core.runfolder import Requirement, Run, RunInfo
from postmoore.report.estimates import estimate

Outcome = Literal["met", "not met", "not established"]
_WORST_FIRST: tuple[Outcome, ...] = ("not met", "not established", "met")


@dataclass(frozen=True)
class Verdict:
    statement: str
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class _Row:
    outcome: Outcome
    margin: float  # how far inside the limits
    text: str
    record: Record


def statement_of(requirement: Requirement, info: RunInfo) -> str:
    experiment = info.experiments[requirement.experiment]
    metric = experiment.metrics[requirement.metric]
    limits = {"at least": requirement.min, "at most": requirement.max}
    limit = " and ".join(f"{word} {show(v, metric.unit, 10)}" for word, v in limits.items() if v is not None)
    where = ", ".join(
        f"{name} {' or '.join(show(value, unit_for(name, experiment), 10) for value in values)}"
        for name, values in requirement.where.items()
    )
    return f"{metric.label} {limit} in {requirement.experiment}" + (f" ({where})" if where else "")


def judge(requirement: Requirement, run: Run) -> Verdict:
    """Every selected row must keep the limits. One that breaks them settles it, whatever else is unknown."""
    statement = statement_of(requirement, run.info)
    selected = [record for record in run.records if _is_selected(record, requirement)]
    if not selected:
        return Verdict(statement, "not established", "No record matches.")
    names = [name for name in varying(selected) if name != "repeat"]
    rows = [_judge_row(repeats, requirement, run) for repeats in grouped(selected, [*names, "origin"])]
    worst = min(rows, key=lambda row: (_WORST_FIRST.index(row.outcome), row.margin))
    if worst.outcome == "met" and (absent := _value_without_records(selected, requirement)):
        return Verdict(statement, "not established", f"No record has {absent}.")
    info = run.info.experiments[requirement.experiment]
    place = ", ".join(f"{name} {text}" for name in names if (text := show_field(worst.record, name, info)))
    kept = sum(row.outcome == "met" for row in rows)
    tally = f"{kept} of {len(rows)} rows meet it. The worst ({place}): " if len(rows) > 1 else "The result: "
    return Verdict(statement, worst.outcome, f"{tally}{worst.text}.")


def _is_selected(record: Record, requirement: Requirement) -> bool:
    if record.experiment != requirement.experiment:
        return False
    values = record.params | {"target": record.target}
    # A point that failed as a whole lacks the coordinates of its rows, and may have held the one that is wanted.
    return all(
        values.get(name) in accepted or (record.status != "ok" and name not in values)
        for name, accepted in requirement.where.items()
    )


def _value_without_records(selected: list[Record], requirement: Requirement) -> str | None:
    for name, accepted in requirement.where.items():
        for value in accepted:
            if all(record.get(name) != value for record in selected):
                return f"{name} {show(value)}"
    return None


def _judge_row(repeats: list[Record], requirement: Requirement, run: Run) -> _Row:
    usable = [record for record in repeats if record.status == "ok" and requirement.metric in record.metrics]
    lacking = next((record for record in repeats if not any(record is other for other in usable)), None)
    if lacking and not usable:
        return _Row("not established", 0, _why_lacking(lacking), lacking)
    first, found = usable[0], estimate(usable, requirement.metric)
    unit = run.info.experiments[requirement.experiment].metrics[requirement.metric].unit
    low = float("-inf") if requirement.min is None else requirement.min
    high = float("inf") if requirement.max is None else requirement.max
    # With enough digits that a result just past the limit does not read as the limit.
    digits = next(
        (n for n in range(4, 17) if show(found.value, unit, n) not in (show(low, unit, n), show(high, unit, n))),
        4,
    )
    text = f"{show(found.value, unit, digits)}, {first.origin}"
    text += f" (it {first.labels[WARNING]})" if WARNING in first.labels else ""
    margin = min(found.value - low, high - found.value)
    if first.origin in PREDICTIONS and not requirement.allow_predictions:
        return _Row("not established", margin, f"{text}: a prediction counts only with allow_predictions", first)
    if found.high < low or found.low > high:
        return _Row("not met", margin, text, first)
    if found.low < low or found.high > high:
        interval = f"{show(found.low, unit)} to {show(found.high, unit)}"
        return _Row("not established", margin, f"{text}, but its interval ({interval}) straddles the limit", first)
    if lacking:
        return _Row("not established", margin, f"{text}, but a repeat {_why_lacking(lacking)}", first)
    return _Row("met", margin, text, first)


def _why_lacking(record: Record) -> str:
    return "lacks this metric" if record.status == "ok" else f"{record.status}: {record.message}".rstrip(".")
