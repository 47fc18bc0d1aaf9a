"""CSV on its way through `pack` and `noise`: what it holds besides the changed variables, and writing it again."""

import csv
import math
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from postmoore.compress.arrays.field import Array
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers.table import numbers_in, read_table, variables_of
from postmoore.core.errors import InputError
from postmoore.core.output import spreadsheet_text
from postmoore.core.tables.cells import is_gap, looks_numeric


class Sheet(BaseModel, ser_json_inf_nan="constants"):
    """A table's skeleton."""

    head: list[list[str]]
    columns: list[str | list[str] | list[float]]  # a variable's name stands for its next column
    aside: list[tuple[int, list[str]]] = []  # titles and comments, each with the number of rows above it
    spelt: dict[int, dict[int, str]] = {}  # by column and row: gaps, and numbers such as 007


def sheet_of(source: Path, options: ReadOptions, changed: Collection[str]) -> Sheet:
    table, columns = read_table(source, options), list[Any]()
    for column, name in enumerate(variables_of(table)):
        if name is None:
            columns.append([row.cells[column] for row in table.rows])
        else:
            columns.append(name if name in changed else numbers_in(table, column).tolist())
    head = [row for row in (table.header, table.units) if row]
    lines = [table.header_line + n for n in range(len(head))] + [row.line for row in table.rows]
    spelt = {
        column: {index: cell for index, row in enumerate(table.rows) if _is_spelt(cell := row.cells[column])}
        for column, name in enumerate(variables_of(table))
        if name
    }
    aside = [(bisect(lines, row.line), row.cells) for row in table.aside]
    return Sheet(head=head, columns=columns, aside=aside, spelt=spelt)


def _is_spelt(cell: str) -> bool:
    return is_gap(cell) or (cell.isascii() and cell.isdecimal() and cell != "0" and cell.startswith("0"))


def bare_sheet(variables: Mapping[str, Array]) -> Sheet:
    """For arrays that did not come from a table. An array without a name has the name ''."""
    first = next(iter(variables.values()))
    if len(variables) == 1 and first.ndim == 2:
        return Sheet(head=[], columns=[*variables] * first.shape[1])
    if any(values.shape != (first.size,) for values in variables.values()):
        raise InputError("a table takes one matrix, or columns of one length", fix="Unpack it in its own format.")
    return Sheet(head=[[*variables]] if all(variables) else [], columns=[*variables])


def write_table(path: Path, sheet: Sheet, variables: Mapping[str, Array], suffix: str) -> None:
    columns, taken = list[Any](), Counter[str]()
    for column in sheet.columns:
        if isinstance(column, str):
            values = variables[column]
            columns.append((values[:, taken[column]] if values.ndim == 2 else values).tolist())
            taken[column] += 1
        else:
            columns.append(column)
    for number, cells in sheet.spelt.items():
        columns[number] = restored = list(columns[number])
        for index, text in cells.items():
            if math.isnan(restored[index]) if is_gap(text) else restored[index] == float(text):
                restored[index] = text
    rows = [*sheet.head, *zip(*columns, strict=True)]
    for above, remark in reversed(sheet.aside):
        rows.insert(above, remark)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter="\t" if suffix.lower() == ".tsv" else ",", lineterminator="\n")
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: str | float) -> Any:
    if isinstance(value, str):
        return value if is_gap(value) or looks_numeric(value) else spreadsheet_text(value)
    # An empty row would be passed over, so a gap is spelt out. Whole numbers stay as people write them.
    return repr(value).removesuffix(".0")
