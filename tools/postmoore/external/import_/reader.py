"""A vendor's table as rows of settings and figures, in base units."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.ledger import Ledger
from postmoore.core.records import RESERVED_NAMES, Metric
from postmoore.core.tables.cells import Row
from postmoore.core.units import OpenUnit, base_unit, suffix_of, unit_in_name, unit_of
from postmoore.external.figures import is_impossible, usual_direction
from postmoore.external.import_.cells import slug, split_heading
from postmoore.external.import_.columns import Column, roles_in
from postmoore.external.import_.params import ImportParams
from postmoore.external.import_.sheet import read_sheet

_SAME_NAMES = {"node": "nodes", "rank": "ranks", "mpi_ranks": "ranks", "thread": "threads"}


@dataclass
class Line:
    number: int
    target: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)  # in order, and each once
    impossible: list[str] = field(default_factory=list)


@dataclass
class Figures:
    lines: list[Line]
    metrics: dict[str, Metric]
    footnotes: str
    ledgers: list[Ledger]  # of its lines, its columns and its sheets


class _Quantity(NamedTuple):
    name: str  # in records
    value: float  # NaN for a gap
    unit: str  # a base unit


def read_table(params: ImportParams) -> Figures:
    return _Reader(params).read()


class _Reader:
    def __init__(self, params: ImportParams) -> None:
        self.path, self.sheet = params.file, read_sheet(params)
        self.roles = roles_in(self.sheet, params)
        first_line = self.sheet.table.rows[0].line
        self.columns_with_cell_units = {index for line, index in self.sheet.cell_units if line >= first_line}
        self.directions = {slug(name): side for side in ("lower", "higher") for name in getattr(params, side)}
        self.figure_names: set[str] = set()  # as `lower` and `higher` may spell them
        self.metrics: dict[str, Metric] = {}
        self.lines: dict[str, Line] = {}  # by target and settings

    def read(self) -> Figures:
        named_in: Row | None = None  # the last row that names its target
        for row in self.sheet.table.rows:
            named_in = row if self._text(row, self.roles.target) else named_in
            try:
                self._add_row(row, named_in)
            except OpenUnit as error:
                raise self._error(row, error.cause, error.fix) from None
        lines = list(self.lines.values())
        if both := next((name for line in lines for name in line.settings if name in self.metrics), None):
            raise InputError(f"has two columns named '{both}'", file=self.path, fix="Rename one.")
        if unused := min(self.directions.keys() - self.figure_names, default=None):
            fix = did_you_mean(unused, self.figure_names)
            raise InputError(f"has no figure named '{unused}'", file=self.path, fix=fix)
        columns = Ledger(self.path, (), "column")
        for heading in self.roles.empty:
            columns.leave_out(heading, "empty")
        ledgers = [self.sheet.table.ledger, columns, self.sheet.other_sheets]
        return Figures(lines, self.metrics, self.sheet.footnotes, ledgers)

    def _add_row(self, row: Row, named_in: Row | None) -> None:
        roles = self.roles
        settings, target = self._settings(row), None
        remarks = [text for column in roles.remarks if (text := self._text(row, column))]
        if roles.target:
            if named_in is None:
                raise self._error(row, "names no target", f"Fill in '{roles.target.heading}'.")
            # A spreadsheet saves a merged cell in its first row only.
            target = self._text(named_in, roles.target)
            remarks += [] if named_in is row else [f"its target is that of line {named_in.line}"]
        name, name_unit = split_heading(self._text(row, roles.figure_name))
        for column in roles.figures:
            is_of_target = column in roles.of_targets
            owner = column.label if is_of_target else target
            line = self.lines.setdefault(repr((owner, settings)), Line(row.line, owner, settings))
            line.remarks |= dict.fromkeys(remarks)
            stands_alone = name and (is_of_target or len(roles.figures) == 1)
            label = name if stands_alone else f"{name} {column.label}".strip()
            self._add_figure(line, row, column, label, column.unit or self._text(row, roles.figure_unit) or name_unit)

    def _text(self, row: Row, column: Column | None) -> str:
        return self.sheet.text(row, column.index) if column else ""

    def _error(self, row: Row, cause: str, fix: str = "") -> InputError:
        return InputError(cause, file=self.path, line=row.line, fix=fix)

    def _quantity(self, row: Row, column: Column, label: str, unit: str) -> _Quantity:
        stated = self.sheet.cell_units.get((row.line, column.index), unit)
        factor, base = base_unit(stated)
        if unit and stated != unit and base != base_unit(unit)[1]:
            raise self._error(row, f"'{self._text(row, column)}' is not in {unit}")
        value, name = self.sheet.table.number(row, column.index), slug(label) or f"column_{column.index + 1}"
        if math.isinf(value * factor):
            raise self._error(row, f"'{self._text(row, column)}' is no finite number")
        name = _SAME_NAMES.get(name, name)
        names_base_unit = unit_of(name) and unit_of(label.casefold().replace("/", "_per_"))
        if not stated and names_base_unit and not unit_in_name(name)[1]:
            base = unit_of(name)  # a heading such as latency_s or Events/s
        elif not unit_of(name) or unit_of(name) != unit_of(suffix_of(base)):
            name += suffix_of(base) or ("_value" if unit_of(name) else "")
        if name in RESERVED_NAMES or name.endswith(("_low", "_high", "_text")):
            name += "_value"
        return _Quantity(name, float(f"{value * factor:.15g}") if factor != 1 else value, base)

    def _settings(self, row: Row) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for column in self.roles.settings:
            name, found = slug(column.heading) or "row", self._text(row, column) or None
            value: Any = found
            if column.is_numeric and slug(column.label) != "version":
                name, number, _ = self._quantity(row, column, column.label, column.unit)
                value = None if math.isnan(number) else int(number) if number.is_integer() else number
            if name in RESERVED_NAMES or (name in ImportParams.model_fields and name != "benchmark"):
                name += "_value"
            if name in settings:
                raise InputError(f"has two columns named '{column.label}'", file=self.path, fix="Rename one.")
            if value is not None:
                settings[name] = value
        return settings

    def _add_figure(self, line: Line, row: Row, column: Column, label: str, unit: str) -> None:
        name, value, base = self._quantity(row, column, label, unit)
        if math.isnan(value):
            line.remarks[f"no figure for {label}"] = None
            return
        # A bare number under cells with units could be in any of them.
        has_unit = unit or (row.line, column.index) in self.sheet.cell_units
        if not has_unit and column.index in self.columns_with_cell_units:
            raise self._error(row, f"'{self._text(row, column)}' has no unit, and others under '{column.heading}' have")
        self.figure_names |= (spellings := {slug(label), slug(column.heading)})
        better: Any = next(filter(None, map(self.directions.get, spellings)), usual_direction(base))
        if self.metrics.setdefault(name, Metric(label=label, unit=base, better=better)).unit != base:
            raise self._error(row, f"'{label}' is in {base} here, and above in another unit")
        if name in line.figures:
            fix = "Name the columns that tell the rows apart with --by, or rename one of two columns."
            raise self._error(row, f"gives '{label}' again for the settings of line {line.number}", fix)
        if is_impossible(value, base, label):
            line.impossible.append(f"{label} of {self._text(row, column)} on line {row.line}")
        else:
            line.figures[name] = value
