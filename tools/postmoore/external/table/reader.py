"""A vendor's table as rows of settings and figures, in base units."""

import itertools
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from postmoore.core.delimited import DecimalMark, Delimited, Row, read_rows, table_of
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.records import RESERVED_NAMES, Metric
from postmoore.core.units import base_unit, suffix_of, unit_in_name, unit_of
from postmoore.external.figures import usual_direction
from postmoore.external.table.cells import slug, split_heading, take_units, with_groups, without_foot
from postmoore.external.table.params import ImportParams

# Columns of numbers that say what was run, and not what came out.
_SETTINGS = re.compile(
    r"(number_of_|num_|no_of_|mpi_|omp_)?(nodes?|ranks?|threads?|cores?|gpus?|cpus?|sockets?|tasks?|process(es)?|ppn|np)"
    r"(_per_\w+|_count)?|(\w+_)?size(_bytes)?|bytes|n|nb|p|q|batch|year|run|repeat|trial|version"
)
_SAME_NAMES = {"node": "nodes", "rank": "ranks", "mpi_ranks": "ranks", "thread": "threads"}
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "source")


@dataclass
class Line:
    number: int
    settings: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)  # in order, and each once
    target: str | None = None


@dataclass
class Figures:
    lines: list[Line]
    metrics: dict[str, Metric]
    footnotes: str


@dataclass(frozen=True)
class _Column:
    index: int
    heading: str
    label: str  # the heading without its unit
    unit: str


def read_table(params: ImportParams) -> Figures:
    path = params.file
    if zipfile.is_zipfile(path):
        from postmoore.external.table.workbook import read_sheet  # slow to import

        rows, separator = read_sheet(path, params.sheet, params.decimal), ""
    elif path.suffix.lower() in (".xls", ".xlsx", ".xlsm", ".xlsb"):
        raise InputError("is no xlsx workbook", file=path, fix="Save it as xlsx or CSV, without a password.")
    else:
        rows, separator = read_rows(path, params.decimal)
    return _Reader(params, rows, separator).read()


class _Reader:
    def __init__(self, params: ImportParams, rows: list[Row], separator: str) -> None:
        self.params, self.path = params, params.file
        rows, self.footnotes = without_foot(rows)
        self.written = {row.line: list(row.cells) for row in rows}
        self.cell_units = take_units(rows)
        self.table = _with_header(rows, separator, self.path, params.decimal, self.written)
        self.columns = list(self._columns())
        self.numeric = {column.index for column in self.columns if self.table.is_numeric(column.index)}
        self.has_cell_units = {index for line, index in self.cell_units if line >= self.table.rows[0].line}
        self.metrics: dict[str, Metric] = {}
        self.directions = {slug(name): side for side in ("lower", "higher") for name in getattr(params, side)}
        self.directed: set[str] = set()

    def _columns(self) -> Iterator[_Column]:
        for index, heading in enumerate(self.table.header or []):
            if not any(row.cells[index] for row in self.table.rows):
                continue
            if not heading and index:
                raise InputError(f"column {index + 1} has no heading", file=self.path)
            label, unit = split_heading(heading or "row")
            if self.table.units and index < len(self.table.units):
                unit = self.table.units[index].strip("[]()-") or unit
            unit = next(
                (own for name, own in self.params.units.items() if slug(name) in (slug(heading), slug(label))), unit
            )
            if unit.casefold() == "min":
                fix = f"""Say which: --units '{label}=minutes', or the minimum's own unit."""
                raise InputError(f"'{heading}' could be in minutes, or a minimum", file=self.path, fix=fix)
            yield _Column(index, heading, label, unit)

    def _named(self, name: str) -> _Column:
        found = [c for c in self.columns if slug(name) == slug(c.heading)] or [
            c for c in self.columns if slug(name) == slug(c.label)
        ]
        if len(found) != 1:
            fix = did_you_mean(name, [column.heading for column in self.columns])
            raise InputError(f"has {len(found) or 'no'} columns named '{name}'", file=self.path, fix=fix)
        return found[0]

    def _find(self, *names: str) -> _Column | None:
        return next((column for name in names for column in self.columns if slug(column.label) == name), None)

    def read(self) -> Figures:
        for name in self.params.units:
            self._named(name)
        target, units = self._find("target"), self._find("unit", "units")
        of_targets = [self._named(name) for name in self.params.target_columns]
        # In a long table each row has one figure, with its name and unit in other columns.
        names = self._find("metric", "quantity", "figure", "benchmark", "test") if units or of_targets else None
        if of_targets and not names:
            raise InputError("has no column 'Metric' that names each row's figure", file=self.path)
        remarks = [column for column in self.columns if slug(column.label) in _REMARKS]
        rest = [column for column in self.columns if column not in (target, units, names, *remarks)]
        by = [self._named(name) for name in self.params.by]
        settings = [c for c in rest if c in by or (c not in of_targets and self._is_setting(c, guess=not by))]
        figures = [column for column in rest if column not in settings]
        if not figures:
            raise InputError("has no column of figures", file=self.path, fix="Name the settings' columns with --by.")
        lines: dict[str, Line] = {}
        for row, column in itertools.product(self.table.rows, figures):
            owner = column.label if column in of_targets else self._text(row, target) if target else None
            own = Line(row.line, target=owner)
            for setting in settings:
                self._add_setting(own, row, setting)
            line = lines.setdefault(repr((own.target, own.settings)), own)
            line.remarks |= dict.fromkeys(filter(None, (self._text(row, remark) for remark in remarks)))
            label, unit = split_heading(self._text(row, names)) if names else ("", "")
            if not label or (len(figures) > 1 and column not in of_targets):
                label = f"{label} {column.label}".strip()
            self._add_figure(line, row, column, label, column.unit or (units and self._text(row, units)) or unit)
        if both := next((name for line in lines.values() for name in line.settings if name in self.metrics), None):
            raise InputError(f"has two columns named '{both}'", file=self.path, fix="Rename one.")
        if unused := min(self.directions.keys() - self.directed, default=None):
            raise InputError(f"has no figure named '{unused}'", file=self.path, fix=did_you_mean(unused, self.directed))
        return Figures(list(lines.values()), self.metrics, self.footnotes)

    def _is_setting(self, column: _Column, guess: bool) -> bool:
        unit = base_unit(column.unit or self.cell_units.get((self.table.rows[0].line, column.index), ""))[1]
        if unit not in ("", "B"):
            return False  # a word under such a heading is an error, and no setting
        if column.index not in self.numeric:
            return True
        return guess and (not column.heading or _SETTINGS.fullmatch(slug(column.label)) is not None)

    def _text(self, row: Row, column: _Column) -> str:
        return (self.written[row.line] + [""] * column.index)[column.index]

    def _quantity(self, row: Row, column: _Column, label: str, unit: str) -> tuple[str, float, str]:
        """The cell's name in records, its value in base units, and that unit."""
        factor, base = base_unit(own := self.cell_units.get((row.line, column.index), unit))
        if unit and own != unit and base != base_unit(unit)[1]:
            raise InputError(f"'{self._text(row, column)}' is not in {unit}", file=self.path, line=row.line)
        value, name = self.table.number(row, column.index), slug(label) or f"column_{column.index + 1}"
        if math.isinf(value):
            raise InputError(f"'{self._text(row, column)}' is no finite number", file=self.path, line=row.line)
        name = _SAME_NAMES.get(name, name)
        if not own and unit_of(name) and unit_of(label.casefold().replace("/", "_per_")) and not unit_in_name(name)[1]:
            base = unit_of(name)  # a heading such as latency_s or Events/s
        elif not unit_of(name) or unit_of(name) != unit_of(suffix_of(base)):
            name += suffix_of(base) or ("_value" if unit_of(name) else "")
        taken = name in RESERVED_NAMES or name.endswith(("_low", "_high", "_text"))
        return f"{name}_value" if taken else name, float(f"{value * factor:.15g}") if factor != 1 else value, base

    def _add_setting(self, line: Line, row: Row, column: _Column) -> None:
        name, value = slug(column.heading) or "row", self._text(row, column) or None
        found: Any = value
        if column.index in self.numeric and slug(column.label) != "version":
            name, number, _ = self._quantity(row, column, column.label, column.unit)
            found = None if math.isnan(number) else int(number) if number.is_integer() else number
        if name in line.settings:
            raise InputError(f"has two columns named '{column.label}'", file=self.path, fix="Rename one.")
        if found is not None:
            is_taken = name in RESERVED_NAMES or (name in ImportParams.model_fields and name != "benchmark")
            line.settings[f"{name}_value" if is_taken else name] = found

    def _add_figure(self, line: Line, row: Row, column: _Column, label: str, unit: str) -> None:
        name, value, base = self._quantity(row, column, label, unit)
        if math.isnan(value):
            return
        # A bare number under cells with units could be in any of them.
        if not unit and (row.line, column.index) not in self.cell_units and column.index in self.has_cell_units:
            cause = f"'{self._text(row, column)}' has no unit, and others under '{column.heading}' have"
            raise InputError(cause, file=self.path, line=row.line)
        self.directed |= (spellings := {slug(label), slug(column.heading)})
        better: Any = next(filter(None, map(self.directions.get, spellings)), usual_direction(base))
        if self.metrics.setdefault(name, Metric(label=label, unit=base, better=better)).unit != base:
            raise InputError(f"'{label}' is in {base} here, and above in another unit", file=self.path, line=row.line)
        if name in line.figures:
            cause = f"gives '{label}' again for the settings of line {line.number}"
            fix = "Name the columns that tell the rows apart with --by, or rename one of two columns."
            raise InputError(cause, file=self.path, line=row.line, fix=fix)
        line.figures[name] = value


def _with_header(
    rows: list[Row], separator: str, path: Path, decimal: DecimalMark | None, written: Mapping[int, list[str]]
) -> Delimited:
    table = table_of(rows, separator, path, decimal)
    if table.header is None:
        raise InputError("has no row of headings above its numbers", file=path, line=table.rows[0].line)
    above = [row for row in rows if row.line < table.rows[0].line and row.cells[: len(table.header)] == table.header]
    line = above[-1].line
    table.header[:] = with_groups(written[line][: len(table.header)], written.get(line - 1, []))
    return table
