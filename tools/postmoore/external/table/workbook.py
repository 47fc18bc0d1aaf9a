"""One sheet of an xlsx file as rows of text, as a person sees them but with every digit."""

import zipfile
from pathlib import Path
from typing import Any

import openpyxl

from postmoore.core.delimited import DecimalMark, Row
from postmoore.core.errors import DamagedInput, InputError, did_you_mean
from postmoore.core.units import format_quantity

MAX_WORKBOOK_BYTES = 2**26  # unpacked
MAX_CELLS = 2_000_000


def read_sheet(path: Path, name: str | None, decimal: DecimalMark | None) -> list[Row]:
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
    rows = []
    for cells in sheet.iter_rows():
        for cell in cells:
            if cell.data_type == "e" and cell.value != "#N/A":
                raise InputError(f"the cell {cell.coordinate} holds {cell.value}", file=path, fix="Mend or empty it.")
            if cell.value is None and cell.data_type == "n" and formulas[title][cell.coordinate].data_type == "f":
                fix = "Open the file in a spreadsheet and save it."
                raise InputError(f"the formula in {cell.coordinate} has no saved value", file=path, fix=fix)
        rows.append(Row(cells[0].row, [_text(cell, "," if decimal == "comma" else ".") for cell in cells]))
    # A cell that spans several rows belongs to each of them.
    for span in sheet.merged_cells.ranges:
        for row in rows[span.min_row : span.max_row]:
            row.cells[span.min_col - 1] = rows[span.min_row - 1].cells[span.min_col - 1]
    return rows


def _open(path: Path, data_only: bool) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"unpacks to more than {format_quantity(MAX_WORKBOOK_BYTES, 'B')}", file=path)
        with path.open("rb") as file:  # by name, openpyxl would insist on the suffix
            return openpyxl.load_workbook(file, data_only=data_only)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise DamagedInput(f"is no xlsx workbook ({error})", file=path, fix="Save it as xlsx or CSV.") from error


def _text(cell: Any, mark: str) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else " ".join(str(value).split())
    if "%" in cell.number_format.replace('"%"', "").replace("\\%", ""):
        return f"{value * 100:.15g}%".replace(".", mark)
    return repr(value).replace(".", mark)
