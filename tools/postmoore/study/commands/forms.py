"""The form in which a vendor gives its figures, laid out so that `import` reads it back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from postmoore.core.errors import InputError
from postmoore.core.files import whole_file
from postmoore.core.units import suffix_of, unit_of

_SOURCES = ["measured", "projected"]
_NOT_COLUMNS = ("target", "file", "sheet")
_HINT = "Fill in the yellow cells. Add a row for each further count of nodes. Leave a cell empty for a missing figure."


@dataclass(frozen=True)
class Question:
    settings: Mapping[str, Any]
    metric: str


def _heading(name: str) -> str:
    """`time_s` becomes `Time (s)`, which `import` turns into `time_s` again."""
    unit = unit_of(name)
    if not suffix_of(unit) or unit == "/s":
        return name if unit else name.replace("_", " ").capitalize()
    return f"{name.removesuffix(suffix_of(unit)).replace('_', ' ').capitalize()} ({unit})"


def write_form(path: Path, sheets: Mapping[str, tuple[Sequence[str], Sequence[Question]]]) -> None:
    """A sheet for each name, with those targets and questions."""
    import xlsxwriter  # slow to import

    if path.suffix.lower() != ".xlsx":
        raise InputError("is to be a workbook", file=path, fix="Give it the suffix .xlsx.")
    if path.exists():
        raise InputError("already exists, and may hold figures", file=path, fix="Give another name, or delete it.")
    with whole_file(path) as temporary, xlsxwriter.Workbook(temporary) as book:
        for name, (targets, questions) in sheets.items():
            _add_sheet(book, name, targets, questions)


def sheet_name(experiment: str) -> str:
    return "".join("_" if char in "[]:*?/\\'" else char for char in experiment)[:31]


def _add_sheet(book: Any, name: str, targets: Sequence[str], questions: Sequence[Question]) -> None:
    sheet, bold = book.add_worksheet(sheet_name(name)), book.add_format({"bold": True, "bottom": 1})
    open_cell = book.add_format({"bg_color": "#fff6cc", "border": 1, "border_color": "#d0d0d0"})
    rows: dict[str, tuple[Mapping[str, Any], set[str]]] = {}
    for question in questions:
        settings = {key: value for key, value in question.settings.items() if key not in _NOT_COLUMNS}
        rows.setdefault(repr(sorted(settings.items())), (settings, set()))[1].add(question.metric)
    named = list(dict.fromkeys([*(key for settings, _ in rows.values() for key in settings), "nodes"]))
    columns = ["target", *named, *dict.fromkeys(question.metric for question in questions), "source", "note"]
    for column, key in enumerate(columns):
        sheet.write_string(0, column, _heading(key), bold)
    sheet.write_comment(0, 0, _HINT, {"x_scale": 2})
    lines = [({"target": target, **settings}, asked) for target in targets for settings, asked in rows.values()]
    for line, (given, asked) in enumerate(lines, 1):
        for column, key in enumerate(columns):
            if key in given:
                write = sheet.write_string if isinstance(given[key], str) else sheet.write_number
                write(line, column, given[key])
            elif key in (*asked, "nodes", "source", "note"):
                sheet.write_blank(line, column, None, open_cell)
    source = columns.index("source")
    sheet.data_validation(1, source, len(lines) + 50, source, {"validate": "list", "source": _SOURCES})
    sheet.set_column(0, len(columns) - 1, 18)
    sheet.freeze_panes(1, 0)
