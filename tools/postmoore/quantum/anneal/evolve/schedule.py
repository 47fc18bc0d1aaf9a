"""Anneal schedules: the energies A(s) and B(s), and the path s(t) with its pauses."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import DecimalMark
from postmoore.core.tables.delimited import read_delimited
from postmoore.quantum.problems.problem import Floats

_GHZ = {"thz": 1e3, "ghz": 1.0, "mhz": 1e-3, "khz": 1e-6, "hz": 1e-9}


@dataclass(frozen=True)
class Schedule:
    """H(s)/h = -A(s)/2 sum X + B(s)/2 (sum h Z + sum J ZZ), in GHz, and linear between the rows."""

    s: Floats
    a: Floats
    b: Floats
    ledgers: tuple[Ledger, ...] = ()  # of its file's lines and columns

    def at(self, s: float) -> tuple[float, float]:
        return float(np.interp(s, self.s, self.a)), float(np.interp(s, self.s, self.b))


def linear_schedule(energy_hz: float) -> Schedule:
    ends = np.array([0.0, 1.0])
    return Schedule(ends, (1 - ends) * energy_hz / 1e9, ends * energy_hz / 1e9)


def read_schedule(path: Path, decimal: DecimalMark | None = None) -> Schedule:
    """Columns s, A and B: by their names, or else the first three."""
    table = read_delimited(path, decimal)
    header = [name.strip().lower() for name in table.header or ["s", "a", "b"]]
    columns = [
        next((k for k, name in enumerate(header) if re.match(rf"{letter}(?![a-z])", name)), -1) for letter in "sab"
    ]
    if min(columns) < 0 or len(table.rows[0].cells) < 3:
        raise InputError("needs the columns s, A(s) and B(s), the energies in GHz", file=path)
    s, a, b = (np.array([table.number(row, column) for row in table.rows]) for column in columns)
    for values, column in ((a, columns[1]), (b, columns[2])):
        name = f"{header[column]} {(table.units or [])[column : column + 1]}".lower()
        if re.search(r"\b(j|joules?|m?k|[mµu]?ev|[gm]?rad)\b", name):
            raise InputError(
                f"column '{header[column]}' is not a frequency in cycles a second", file=path, fix="Give E/h in GHz."
            )
        values *= _GHZ[unit[0]] if (unit := re.search(r"[tgmk]?hz", name)) else 1.0
    wrong = ~np.isfinite(s + a + b) | (np.diff(s, prepend=-1) <= 0) | (a < 0)
    if wrong.any():
        cause = "needs s above that of the row before, and numbers for A (0 or more) and B"
        raise InputError(cause, file=path, line=table.rows[int(wrong.argmax())].line)
    if abs(s[0]) > 1e-6 or abs(s[-1] - 1) > 1e-6 or a[0] == 0:
        raise InputError("must run from s = 0, with A above 0, to s = 1", file=path)
    names = [(table.header and table.header[k]) or k + 1 for k in range(len(table.rows[0].cells))]
    of_columns = Ledger(path, (), "column")
    for column in set(range(len(names))) - set(columns):
        of_columns.leave_out(names[column], "neither s, A nor B")
    return Schedule(s, a, b, tuple(filter(None, (table.ledger, of_columns))))


def path_of(anneal_ns: float, pauses: list[tuple[float, float]]) -> tuple[Floats, Floats]:
    """The corners of s(t), as times and values. Each pause is (s, its length), and adds to the anneal time."""
    corners, waited = [(0.0, 0.0)], 0.0
    for s, length in sorted(pauses):
        corners += [(s * anneal_ns + waited, s), (s * anneal_ns + waited + length, s)]
        waited += length
    times, values = np.array(list(dict.fromkeys([*corners, (anneal_ns + waited, 1.0)]))).T
    return times, values


def stretches(schedule: Schedule, times: Floats, values: Floats) -> list[Floats]:
    """All times at which H(t) has a corner, split into runs of about even spacing.

    An integrator that restarts for each run, with steps no longer than its spacing, cannot step over a short pulse.
    """
    runs = []
    for start, end, first, last in zip(times[:-1], times[1:], values[:-1], values[1:], strict=True):
        rows = schedule.s[(schedule.s > first + 1e-12) & (schedule.s < last - 1e-12)]
        knots = np.array([start, *(start + (s - first) / (last - first) * (end - start) for s in rows), end])
        steps, begin = np.diff(knots), 0
        for index, step in enumerate(steps):
            if not 0.5 < step / steps[begin] < 2:
                runs.append(knots[begin : index + 1])
                begin = index
        runs.append(knots[begin:])
    return runs
