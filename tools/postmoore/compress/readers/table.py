"""CSV and its relatives: with a header each numeric column is a variable, and without one the table is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.arrays.source import DTYPES, ReadOptions
from postmoore.compress.readers.cf import unnamed_dimensions
from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.delimited import TOTAL, Delimited, read_delimited

# Reading takes about twenty times the file's size in memory.
_MOST_BYTES = 2**28


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[tuple[list[Field], Ledger]]:
    table = read_table(path, options)
    yield _fields(table, options), table.ledger


def read_table(path: Path, options: ReadOptions) -> Delimited:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError("is larger than the limit of 256 MiB for CSV", file=path, fix="Save it as .npy or NetCDF.")
    table = read_delimited(path, options.decimal)
    # A total would widen the range, and with it every bound that is a share of the range.
    *above, last = table.rows
    if TOTAL.fullmatch(last.cells[0]) and not any(row.cells[0] == last.cells[0] for row in above):
        raise InputError(f"the row '{last.cells[0]}' is no data", file=path, line=last.line, fix="Delete or rename it.")
    return table


def variables_of(table: Delimited) -> list[str | None]:
    """The variable that each column belongs to. Text and labels belong to none."""
    if table.header is None:
        return ["data" if column > 0 or table.is_numeric(0) else None for column in range(len(table.rows[0].cells))]
    names, taken = list[str | None](), set[str]()
    for column, name in enumerate(table.header):
        unique = name
        while not unique or unique in taken:
            unique = f"{unique or 'column'}_{column + 1}"
        taken.add(unique)
        # An unnamed first column is the index that pandas and R write.
        names.append(unique if (name or column > 0) and table.is_numeric(column) else None)
    return names


def numbers_in(table: Delimited, column: int) -> Array:
    return np.array([table.number(row, column) for row in table.rows])


def _fields(table: Delimited, options: ReadOptions) -> list[Field]:
    columns = [(name, numbers_in(table, column)) for column, name in enumerate(variables_of(table)) if name]
    if table.header is None and len(columns) > 1:
        columns = [("data", np.stack([numbers for _, numbers in columns], axis=1))]
    return [_field(name, numbers, table, options) for name, numbers in columns]


def _field(name: str, numbers: Array, table: Delimited, options: ReadOptions) -> Field:
    with np.errstate(invalid="ignore", over="ignore"):
        values = numbers.astype(DTYPES[options.dtype or "f64"])
    changed = np.isfinite(values) != np.isfinite(numbers) if values.dtype.kind == "f" else values != numbers
    if changed.any():
        first = np.argwhere(changed)[0]
        cause = f"{numbers[tuple(first)]} does not fit the type {options.dtype}"
        raise InputError(cause, file=table.path, line=table.rows[first[0]].line)
    return Field(table.path, name, unnamed_dimensions(values.ndim), values.shape, values.dtype, values.__getitem__)
