"""One sheet of an xlsx file as rows of text, as a person sees them but with every digit."""

import re
import zipfile
from datetime import time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock

from postmoore.core.errors import DamagedInput, InputError, did_you_mean
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import DecimalMark, Row
from postmoore.core.units import format_quantity, is_known_unit

MAX_WORKBOOK_BYTES = 2**26  # unpacked
MAX_CELLS = 2_000_000


def workbook_rows(path: Path, name: str | None, decimal: DecimalMark | None) -> tuple[list[Row], Ledger]:
    """Its rows, and the ledger of the sheets."""
    values, formulas = (_open(path, data_only) for data_only in (True, False))
    filled = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible" and sheet.max_row > 1]
    if name is None and len(filled) != 1:
        cause = f"has {len(filled)} sheets with a table" + (f": {', '.join(filled)}" if filled else "")
        raise InputError(cause, file=path, fix="Choose one with --sheet." if filled else "")
    title = next(
        (sheet.title for sheet in values.worksheets if sheet.title.casefold() == (name or filled[0]).casefold()), None
    )
    if title is None:
        raise InputError(f"has no sheet '{name}'", file=path, fix=did_you_mean(name, values.sheetnames))
    sheet = values[title]
    if sheet.max_row * sheet.max_column > MAX_CELLS:
        raise InputError(f"the sheet '{title}' passes the limit of {MAX_CELLS:,} cells", file=path)
    # Programs that write a formula without working it out store a zero, and ask for a calculation on opening.
    with zipfile.ZipFile(path) as archive:
        books = (archive.read(part) for part in archive.namelist() if part.endswith("workbook.xml"))
        is_uncalculated = any(re.search(rb'fullCalcOnLoad="(1|true)"', book) for book in books)
    rows = []
    for cells in sheet.iter_rows():
        for cell in cells:
            if cell.data_type == "e" and cell.value != "#N/A":
                raise InputError(f"the cell {cell.coordinate} holds {cell.value}", file=path, fix="Mend or empty it.")
            is_unset = (cell.value is None and cell.data_type == "n") or (cell.value == 0 and is_uncalculated)
            if is_unset and formulas[title][cell.coordinate].data_type == "f":
                fix = "Open the file in a spreadsheet and save it."
                raise InputError(f"the formula in {cell.coordinate} has no saved value", file=path, fix=fix)
            if problem := _misleading(cell):
                raise InputError(f"the cell {cell.coordinate} {problem}", file=path, fix="Make it a plain number.")
        rows.append(Row(cells[0].row, [_text(cell, "," if decimal == "comma" else ".") for cell in cells]))
    # A cell that spans several rows belongs to each of them.
    for span in sheet.merged_cells.ranges:
        for row in rows[span.min_row : span.max_row]:
            row.cells[span.min_col - 1] = rows[span.min_row - 1].cells[span.min_col - 1]
    sheets = Ledger(path, (each.title for each in values.worksheets if each.max_row > 1), "sheet")
    for other in values.worksheets:
        if other.max_row > 1:
            sheets.leave_out(other.title, "not chosen" if other.sheet_state == "visible" else "hidden")
    sheets.take(title)
    return rows, sheets


def _open(path: Path, data_only: bool) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"unpacks to more than {format_quantity(MAX_WORKBOOK_BYTES, 'B')}", file=path)
        with path.open("rb") as file:  # by name, openpyxl would insist on the suffix
            return openpyxl.load_workbook(file, data_only=data_only, rich_text=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise DamagedInput(f"is no xlsx workbook ({error})", file=path, fix="Save it as xlsx or CSV.") from error


def _misleading(cell: Any) -> str | None:
    if isinstance(cell.value, CellRichText) and re.match(r"[-+]?\d", str(cell.value)):
        is_raised = any(isinstance(part, TextBlock) and part.font.vertAlign == "superscript" for part in cell.value)
        return "has a raised character, which may be a power or a footnote" if is_raised else None
    is_scaled = isinstance(cell.value, int | float) and re.search(r"[0#],+(?![0#,?])", cell.number_format)
    return "shows thousands of what it holds" if is_scaled else None


def _text(cell: Any, mark: str) -> str:
    value = cell.value
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second, microseconds=value.microsecond)
    if isinstance(value, timedelta):
        return f"{value.total_seconds()!r} s".replace(".", mark)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else " ".join(str(value).split())
    if "%" in cell.number_format.replace('"%"', "").replace("\\%", ""):
        return f"{value * 100:.15g}%".replace(".", mark)
    shown_unit = "".join(re.findall(r'"([^"]*)"', cell.number_format.partition(";")[0])).strip()
    return repr(value).replace(".", mark) + (f" {shown_unit}" if is_known_unit(shown_unit) else "")
