"""What each column of a vendor's table is for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.units import OpenUnit, base_unit
from postmoore.external.import_.cells import slug, split_heading
from postmoore.external.import_.params import ImportParams
from postmoore.external.import_.sheet import Sheet

# Columns of numbers that say what was run, and not what came out.
_SETTINGS = re.compile(
    r"(number_of_|num_|no_of_|mpi_|omp_)?(nodes?|ranks?|threads?|cores?|gpus?|cpus?|sockets?|tasks?|process(es)?|ppn|np)"
    r"(_per_\w+|_count)?|(\w+_)?size(_bytes)?|bytes|n|nb|p|q|batch|year|run|repeat|trial|version"
)
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "source")


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    label: str  # the heading without its unit
    unit: str
    is_numeric: bool


@dataclass(frozen=True)
class Roles:
    target: Column | None
    of_targets: list[Column]  # each holds the figures of the target that it is named after
    # In a long table each row has one figure, with its name and unit in these columns.
    figure_name: Column | None
    figure_unit: Column | None
    remarks: list[Column]
    settings: list[Column]
    figures: list[Column]
    empty: list[str]  # the headings with nothing below them


def roles_in(sheet: Sheet, params: ImportParams) -> Roles:
    columns = list(_filled_columns(sheet, params))

    def named(name: str) -> Column:
        found = [c for c in columns if slug(name) == slug(c.heading)]
        found = found or [c for c in columns if slug(name) == slug(c.label)]
        if len(found) != 1:
            fix = did_you_mean(name, [column.heading for column in columns])
            raise InputError(f"has {len(found) or 'no'} columns named '{name}'", file=params.file, fix=fix)
        return found[0]

    def first_of(*names: str) -> Column | None:
        return next((column for name in names for column in columns if slug(column.label) == name), None)

    for name in params.units:
        named(name)
    target, unit = first_of("target"), first_of("unit", "units")
    of_targets, by = [named(name) for name in params.target_columns], [named(name) for name in params.by]
    figure_name = first_of("metric", "quantity", "figure", "benchmark", "test") if unit or of_targets else None
    if of_targets and not figure_name:
        raise InputError("has no column 'Metric' that names each row's figure", file=params.file)
    remarks = [column for column in columns if slug(column.label) in _REMARKS]
    rest = [column for column in columns if column not in (target, unit, figure_name, *remarks)]
    settings = [c for c in rest if c in by or (c not in of_targets and _is_setting(c, sheet, guess=not by))]
    figures = [column for column in rest if column not in settings]
    if not figures:
        raise InputError("has no column of figures", file=params.file, fix="Name the settings' columns with --by.")
    filled = {column.index for column in columns}
    empty = [heading for index, heading in enumerate(sheet.headings) if heading and index not in filled]
    return Roles(target, of_targets, figure_name, unit, remarks, settings, figures, empty)


def _filled_columns(sheet: Sheet, params: ImportParams) -> Iterator[Column]:
    table = sheet.table
    for index, heading in enumerate(sheet.headings):
        if not any(row.cells[index] for row in table.rows):
            continue
        if not heading and index:
            raise InputError(f"column {index + 1} has no heading", file=params.file)
        label, unit = split_heading(heading or "row")
        if table.units and index < len(table.units):
            unit = table.units[index].strip("[]()-") or unit
        given = (stated for name, stated in params.units.items() if slug(name) in (slug(heading), slug(label)))
        unit = next(given, unit)
        if unit.casefold() == "min":
            fix = f"""Say which: --units '{label}=minutes', or the minimum's own unit."""
            raise InputError(f"'{heading}' could be in minutes, or a minimum", file=params.file, fix=fix)
        try:
            base_unit(unit)
        except OpenUnit as error:
            fix = f"{error.fix} Mend the heading, or say --units '{label}=UNIT'."
            raise InputError(error.cause, file=params.file, line=table.header_line, fix=fix) from None
        yield Column(index, heading, label, unit, table.is_numeric(index))


def _is_setting(column: Column, sheet: Sheet, guess: bool) -> bool:
    first_unit = sheet.cell_units.get((sheet.table.rows[0].line, column.index), "")
    try:
        if base_unit(column.unit or first_unit)[1] not in ("", "B"):
            return False  # a word under such a heading is an error, and no setting
    except OpenUnit:
        return False  # reading it as a figure gives the error with its line
    return not column.is_numeric or (guess and (not column.heading or bool(_SETTINGS.fullmatch(slug(column.label)))))
