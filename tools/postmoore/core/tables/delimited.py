"""Tables of numbers as spreadsheets and people save them: any separator, decimal commas, titles, gaps."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import (
    PLAIN,
    DecimalMark,
    Row,
    ambiguous,
    decimal_mark,
    is_gap,
    looks_numeric,
    number_in,
)
from postmoore.core.tables.dialect import read_rows
from postmoore.core.tables.headings import layout_of

TOTAL = re.compile(r"(?i)((grand )?total|sum|average|mean|summe|gesamt):?")


@dataclass(frozen=True)
class Delimited:
    path: Path
    header: list[str] | None
    rows: list[Row]  # all of one width
    decimal: str  # "." or ","
    units: list[str] | None = None  # a second header row
    ledger: Ledger = field(default_factory=lambda: Ledger("", ()))
    header_line: int = 0
    aside: list[Row] = field(default_factory=list)  # the titles and comments

    def number(self, row: Row, column: int) -> float:
        """The cell as a number, or NaN for a gap."""
        cell = row.cells[column]
        if self.decimal == "." and PLAIN.fullmatch(cell):
            return float(cell)
        try:
            value = math.nan if is_gap(cell.replace("−", "-")) else number_in(cell, self.decimal)
        except InputError as error:
            raise InputError(error.cause, file=self.path, line=row.line, fix=error.fix) from None
        if value is None:
            name = f"'{self.header[column]}'" if self.header else column + 1
            fix = "For a missing value, leave the cell empty or write n/a."
            raise InputError(f"'{cell}' in column {name} is not a number", file=self.path, line=row.line, fix=fix)
        return value

    def is_numeric(self, column: int) -> bool:
        """Whether most filled cells are numbers. The others are then errors, not a reason to drop the column."""
        filled = [row.cells[column] for row in self.rows if not is_gap(row.cells[column])]
        return 2 * sum(map(looks_numeric, filled)) >= len(filled) > 0


def read_delimited(path: Path, decimal: DecimalMark | None = None) -> Delimited:
    return table_of(*read_rows(path, decimal), path, decimal)


def table_of(
    rows: list[Row], separator: str, path: Path, decimal: DecimalMark | None = None, needs_header: bool = False
) -> Delimited:
    """The table whose data rows hold at least one number. Its ledger names the rows that are no part of it."""
    if separator == " ":  # `# a b` is one comment, or the headings a and b
        rows = [_rejoined(row, needs_header) if row.cells[:1] == ["#"] else row for row in rows]
    layout = layout_of(rows, needs_header)
    if layout is None:
        raise InputError("holds no row with a number", file=path)
    header, body = layout.header, layout.body
    if header is None and "above the table" in layout.aside.values() and separator == "," and decimal is None:
        _refuse_split_decimals(body, path)
    width = header.filled_width if header else max(row.filled_width for row in body)
    for row in body:
        if any(row.cells) and (len(row.cells) < width or row.filled_width > width):
            cause = f"has {len(row.cells)} cells, where the table has {width} columns"
            raise InputError(cause, file=path, line=row.line, fix="Leave a cell empty for a missing value.")
    body = [row if len(row.cells) == width else Row(row.line, (row.cells + [""] * width)[:width]) for row in body]
    ledger = Ledger(path, (row.line for row in rows if any(row.cells)))
    ledger.take(*(row.line for row in (header, layout.units, *body) if row))
    for line, reason in layout.aside.items():
        ledger.leave_out(line, reason)
    return Delimited(
        path,
        header.cells[:width] if header else None,
        body,
        {"point": ".", "comma": ","}[decimal] if decimal else decimal_mark(body, separator, path),
        layout.units.cells if layout.units else None,
        ledger,
        header.line if header else 0,
        [row for row in rows if row.line in layout.aside],
    )


def _rejoined(row: Row, keeps_columns: bool) -> Row:
    first, *rest = row.cells[1:] or [""]
    return Row(row.line, [f"# {first}", *rest] if keeps_columns else [" ".join(row.cells)])


def _refuse_split_decimals(rows: list[Row], path: Path) -> None:
    """Under a one-word header, `1,5` is either one and a half or two columns under a title."""
    if all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", ",".join(row.cells)) for row in rows):
        row = next((row for row in rows if len(row.cells) == 2), None)
        if row:
            raise ambiguous(",".join(row.cells), "one number with a decimal comma, or two numbers", path, row)
