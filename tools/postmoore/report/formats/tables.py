"""The records as a tidy table: one row for each record, in base units."""

import io
import json
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from postmoore.core import registry
from postmoore.core.blocks import grouped
from postmoore.core.output import csv_text, flat_fields, unit_for
from postmoore.core.records import Record
from postmoore.core.runfolder import Run
from postmoore.report.opening import opened

if TYPE_CHECKING:
    import pandas as pd

_ROWS_IN_A_SHEET = 1_000_000


def load(path: str | PathLike[str]) -> "pd.DataFrame":
    """The records of a run folder or bundle, with a column for each parameter, metric and label.

    Numbers are in base units, which `frame.attrs["units"]` names. What was not measured is NaN.
    """
    with opened([Path(path)]) as run:
        return _frame(run)


def _rows(records: Iterable[Record]) -> list[dict[str, Any]]:
    return [flat_fields(record) for record in records]


def _units(run: Run, columns: Iterable[str]) -> dict[str, str]:
    return {name: unit for info in run.info.experiments.values() for name in columns if (unit := unit_for(name, info))}


def _frame(run: Run) -> "pd.DataFrame":
    import pandas as pd  # slow to import

    frame = pd.DataFrame(_rows(run.records))
    frame.attrs["units"] = _units(run, list(frame.columns))
    return frame


def render_csv(run: Run) -> str:
    return csv_text(_rows(run.records))


def render_parquet(run: Run) -> bytes:
    frame = _frame(run)
    for name in [name for name in frame.columns if frame[name].dtype == object]:
        # A Parquet column has one type, and lists or mixed values do not.
        values = frame[name].dropna()
        if {type(value) for value in values} not in ({bool}, {str}):
            frame[name] = values.map(lambda value: value if isinstance(value, str) else json.dumps(value)).astype(
                "string"
            )
    return frame.to_parquet(index=False)


def render_xlsx(run: Run) -> bytes:
    """The decision as formulas, and a sheet for each experiment, with the units in the second row."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        bold, italic = book.add_format({"bold": True}), book.add_format({"italic": True})
        if run.info.decision:
            registry.of_decision("workbook:add_sheet")(book, run)
        for records in grouped(run.records, ["experiment"]):
            for start in range(0, len(records), _ROWS_IN_A_SHEET):
                rows = _rows(records[start : start + _ROWS_IN_A_SHEET])
                names = list(dict.fromkeys(name for row in rows for name in row))
                title = re.sub(r"[^\w .-]", "_", f"{len(book.worksheets()) + 1} {records[0].experiment}")[:31]
                sheet = book.add_worksheet(title)
                for column, name in enumerate(names):
                    sheet.write_string(0, column, name, bold)
                    sheet.write_string(1, column, unit_for(name, run.info.experiments[records[0].experiment]), italic)
                    for line, row in enumerate(rows, start=2):
                        _write_cell(sheet, line, column, row.get(name))
                sheet.freeze_panes(2, 0)
                sheet.set_column(0, len(names), 16)
    return file.getvalue()


def _write_cell(sheet: Any, line: int, column: int, value: Any) -> None:
    """Always by type: the library's own `write` would take `=1+1` for a formula."""
    if isinstance(value, bool):
        sheet.write_boolean(line, column, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**53):
        sheet.write_number(line, column, value)
    elif value is not None:
        sheet.write_string(line, column, value if isinstance(value, str) else json.dumps(value))
