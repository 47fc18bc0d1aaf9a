"""Finds a metric in what a program printed or wrote."""

import json
import math
import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from postmoore.core.errors import InputError, RunError, did_you_mean
from postmoore.core.records import RESERVED_NAMES, Metric
from postmoore.core.units import base_unit, parse_quantity, unit_in_name, unit_of
from postmoore.external.command.params import Reading
from postmoore.external.figures import is_impossible, usual_direction

_TAKE: dict[str, Callable[[list[float]], float]] = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "min": min,
    "max": max,
    "mean": statistics.fmean,
    "sum": math.fsum,
}
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def describe(name: str, reading: Reading) -> Metric:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or name.endswith(("_low", "_high", "_text")):
        raise InputError(f"'{name}' cannot name a metric", fix="Use letters, digits and underscores.")
    if name in RESERVED_NAMES:
        raise InputError(f"'{name}' has a meaning of its own", fix="Give the metric another name.")
    if prefixed := unit_in_name(name)[1]:
        fix = "Name it like time_s or write_bytes_per_s, and give the program's unit with `unit`."
        raise InputError(f"records hold base units, so the name '{name}' must not promise {prefixed}", fix=fix)
    implied = unit_of(name)
    unit = implied if reading.unit is None else base_unit(reading.unit)[1]
    # Scripts rely on the suffix. One such as `_per_s` leaves open what is counted.
    if implied and unit != implied and not (implied.startswith("/") and unit.endswith(implied)):
        raise InputError(f"the name '{name}' promises {implied}, but its unit is {reading.unit}", fix="Rename it.")
    label = re.sub(r"_(bytes_per_s|flop_per_s|(per_)?(bytes|s|hz|w|j))$", "", name).replace("_", " ").capitalize()
    better = reading.better or usual_direction(unit)
    return Metric(label=reading.label or label, unit=unit, better=better, deterministic=False)


def plain(output: str) -> str:
    return _COLOURS.sub("", output).replace("\r\n", "\n").replace("\r", "\n")


def read(name: str, reading: Reading, text: str) -> float:
    """In the metric's base unit."""
    if reading.pattern is not None:
        found = [match.groups() for match in re.finditer(reading.pattern, text, re.MULTILINE)]
        if not found:
            raise RunError(f"the pattern of '{name}' matches nothing in {reading.file or 'the output'}")
    else:
        found = [(value,) for value in _json_values(name, str(reading.path), text)]
    if len(found) > 1 and not reading.take:
        raise RunError(f"'{name}' was found {len(found)} times: say which counts with `take`, such as `take: last`")
    if reading.take in ("first", "last"):
        found = [found[0 if reading.take == "first" else -1]]
    return _TAKE[reading.take or "first"]([_number(name, reading, *groups) for groups in found])


def _number(name: str, reading: Reading, value: Any, printed_unit: str | None = None) -> float:
    unit = describe(name, reading).unit
    text = re.sub(r"(?<=[\d.])[dD](?=[-+]?\d+$)", "e", str(value).strip())  # Fortran's exponent
    factor, base = base_unit(printed_unit or reading.unit or unit)
    if base != unit:
        raise RunError(f"'{name}' was printed in {printed_unit}, which does not convert to {unit or 'a plain number'}")
    try:
        # A number that brings its own unit, such as 12ms, is not scaled again.
        number = parse_quantity(text, unit) * (factor if re.fullmatch(r"[-+\d.eE_]+", text) else 1)
    except InputError as error:
        raise RunError(f"'{name}': {error.cause}") from error
    if number and is_impossible(number, unit, name):  # a program may round a short time to zero
        raise RunError(f"'{name}' was printed as {text}, which is impossible")
    return number


def _documents(text: str) -> Iterator[Any]:
    """The JSON objects and lists that start a line. Anything else may stand between them."""
    end = 0
    for start in re.finditer(r"^[ \t]*(?=[{\[])", text, re.MULTILINE):
        if start.end() >= end:
            with suppress(ValueError, RecursionError):
                document, end = json.JSONDecoder().raw_decode(text, start.end())
                yield document


def _json_values(name: str, path: str, text: str) -> list[Any]:
    steps = re.sub(r"\[(-?\d+)\]", r".\1", path.removeprefix("$")).strip(".").split(".")
    values, problem = [], "there is no JSON"
    for document in _documents(text):
        try:
            values.append(_follow(document, steps))
        except LookupError as error:
            problem = error.args[0]
    if not values:
        raise RunError(f"'{name}' was not found at {path}: {problem}")
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    if isinstance(value, list) and re.fullmatch(r"-?\d+", steps[0]) and -len(value) <= int(steps[0]) < len(value):
        return _follow(value[int(steps[0])], steps[1:])
    # A key may hold dots itself, as fio's percentiles do.
    for count in range(1, len(steps) + 1) if isinstance(value, dict) else ():
        if (key := ".".join(steps[:count])) in value:
            return _follow(value[key], steps[count:])
    raise LookupError(f"it has no '{steps[0]}'. {did_you_mean(steps[0], value) if isinstance(value, dict) else ''}")
