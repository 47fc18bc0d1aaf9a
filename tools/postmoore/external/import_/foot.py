"""The totals and notes below a vendor's table. A row that could be data stays data."""

import math
import re

from postmoore.core.errors import InputError
from postmoore.core.tables.cells import Row, looks_numeric, number_in
from postmoore.core.tables.delimited import TOTAL

_NOTE_MARK = re.compile(r"(?i)[*†‡§¹²³©]|\(?\d\)\s|\[\d\]|(notes?|sources?|remarks?|comments?|nb)\b[:.\s]")
_LEADING_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_WORDS_OF_A_SENTENCE = 4


def split_foot(rows: list[Row]) -> tuple[list[Row], dict[int, str]]:
    """The rows down to the table's end, and what each line below it is."""
    end, foot = len(rows), {}
    while end > 1:
        row, above = rows[end - 1], rows[: end - 1]
        if any(row.cells):
            if not (kind := "a note" if _is_note(row, above) else "a total" if _is_total(row, above) else None):
                break
            foot[row.line] = kind
        end -= 1
    return (rows[:end], dict(reversed(foot.items()))) if end > 1 else (rows, {})


def _with_figures(above: list[Row]) -> list[Row]:
    return [row for row in above if any(_value(cell) is not None for cell in row.cells) and row.filled_width > 1]


def _is_note(row: Row, above: list[Row]) -> bool:
    """One cell of words. `vendor-c,` is no note, but a row that lacks its figure."""
    text = row.cells[0]
    if any(row.cells[1:]) or re.match(r"[-+]?\d\S*$", text):
        return False
    last = next(iter(_with_figures(above[-50:])[-1:]), None)
    if last is None or len(row.cells) < last.filled_width or looks_numeric(last.cells[0]):
        return True
    if any(other.cell(0) == text for other in above):
        return False
    is_apart = any(not any(other.cells) for other in above[-50:] if other.line > last.line)
    is_sentence = len(text.split()) >= max(_WORDS_OF_A_SENTENCE, len(last.cells[0].split()) + 2)
    return is_apart or is_sentence or _NOTE_MARK.match(text) is not None


def _is_total(row: Row, above: list[Row]) -> bool:
    """The word is not enough, as `sum` is also an MPI operation. It must stand among numbers, or add up."""
    column = next((index for index, cell in enumerate(row.cells[:3]) if TOTAL.fullmatch(cell)), None)
    if column is None:
        return False
    data = [other for other in _with_figures(above) if not TOTAL.fullmatch(other.cell(column))]
    if data and looks_numeric(data[-1].cell(column)):
        return True
    has_names = any(cell and _value(cell) is None for index, cell in enumerate(row.cells) if index != column)
    if has_names or any(other.cell(column).casefold() in ("min", "max", "prod") for other in data):
        return False
    if len(data) < 2 and "total" not in row.cells[column].casefold():
        return False
    return any(_adds_up(cell, [other.cell(index) for other in data]) for index, cell in enumerate(row.cells))


def _adds_up(cell: str, cells: list[str]) -> bool:
    stated, values = _value(cell), [value for each in cells if (value := _value(each)) is not None]
    if stated is None or not values:
        return False
    return any(math.isclose(stated, found, rel_tol=0.01) for found in (sum(values), sum(values) / len(values)))


def _value(cell: str) -> float | None:
    """Roughly: the table's decimal mark is not known yet."""
    if not (found := _LEADING_NUMBER.match(cell)):
        return None
    try:
        return number_in(found[0], "," if found[0].rfind(",") > found[0].rfind(".") else ".")
    except InputError:
        return None
