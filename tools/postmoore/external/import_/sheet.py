"""A CSV file or a workbook's sheet as a table with headings, whose numbers are freed of their units."""

import zipfile
from dataclasses import dataclass

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import Row
from postmoore.core.tables.delimited import Delimited, table_of
from postmoore.core.tables.dialect import read_rows
from postmoore.external.import_.cells import take_units, with_groups
from postmoore.external.import_.foot import split_foot
from postmoore.external.import_.params import ImportParams

MAX_LINES = 200_000  # each becomes a record


@dataclass(frozen=True)
class Sheet:
    table: Delimited
    headings: list[str]
    written: dict[int, Row]  # by line, with the units still in the cells
    cell_units: dict[tuple[int, int], str]  # by line and column
    footnotes: str
    other_sheets: Ledger

    def text(self, row: Row, column: int) -> str:
        return self.written[row.line].cell(column)


def read_sheet(params: ImportParams) -> Sheet:
    path, other_sheets = params.file, Ledger(params.file, ())
    if zipfile.is_zipfile(path):
        from postmoore.external.import_.workbook import workbook_rows  # slow to import

        (rows, other_sheets), separator = workbook_rows(path, params.sheet, params.decimal), ""
    elif path.suffix.lower() in (".xls", ".xlsx", ".xlsm", ".xlsb"):
        raise InputError("is no xlsx workbook", file=path, fix="Save it as xlsx or CSV, without a password.")
    else:
        rows, separator = read_rows(path, params.decimal, MAX_LINES)
    written = {row.line: Row(row.line, list(row.cells)) for row in rows}
    rows, foot = split_foot(rows)
    cell_units = take_units(rows)
    table = table_of(rows, separator, path, params.decimal, needs_header=True)
    if table.header is None:
        raise InputError("has no row of headings above its numbers", file=path, line=table.rows[0].line)
    for line, kind in foot.items():
        table.ledger.leave_out(line, kind)
    # A heading such as `8 B` has lost its unit, and one in a comment its `#`.
    line, width = table.header_line, len(table.header)
    headings = [written[line].cell(i) if (line, i) in cell_units else table.header[i] for i in range(width)]
    groups = next((row for row in table.aside if row.line == line - 1), None)
    if groups and (joined := with_groups(headings, written[groups.line].cells)) != headings:
        headings = joined
        table.ledger.take(groups.line)
    table.header[:] = headings
    footnotes = " ".join(cell for line in foot for cell in written[line].cells if cell)
    return Sheet(table, headings, written, cell_units, footnotes, other_sheets)
