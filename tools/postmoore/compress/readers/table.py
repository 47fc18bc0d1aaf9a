"""CSV and its relatives: with a header each numeric column is a variable, and without one the table is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from postmoore.compress.field import Array, Field
from postmoore.compress.readers.cf import unnamed_dimensions
from postmoore.compress.source import DTYPES, ReadOptions
from postmoore.core.delimited import Delimited, read_delimited
from postmoore.core.errors import InputError


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[list[Field]]:
    table = read_delimited(path, options.decimal)
    width = len(table.rows[0].cells)
    if table.header is None:
        columns = [column for column in range(width) if table.is_numeric(column) or column > 0]
        matrix = np.stack([_column(table, column) for column in columns], axis=1)
        yield [_field("data", matrix[:, 0] if len(columns) == 1 else matrix, table, options)]
        return
    fields: dict[str, Field] = {}
    for column, name in enumerate(table.header):
        # An unnamed first column is the index that pandas and R write.
        if table.is_numeric(column) and (name or column > 0):
            unique = name if name and name not in fields else f"{name or 'column'}_{column + 1}"
            fields[unique] = _field(unique, _column(table, column), table, options)
    yield list(fields.values())


def _column(table: Delimited, column: int) -> Array:
    return np.array([table.number(row, column) for row in table.rows])


def _field(name: str, numbers: Array, table: Delimited, options: ReadOptions) -> Field:
    with np.errstate(invalid="ignore", over="ignore"):
        values = numbers.astype(DTYPES[options.dtype or "f64"])
    changed = np.isfinite(values) != np.isfinite(numbers) if values.dtype.kind == "f" else values != numbers
    if changed.any():
        first = np.argwhere(changed)[0]
        cause = f"{numbers[tuple(first)]} does not fit the type {options.dtype}"
        raise InputError(cause, file=table.path, line=table.rows[first[0]].line)
    return Field(table.path, name, unnamed_dimensions(values.ndim), values.shape, values.dtype, values.__getitem__)
