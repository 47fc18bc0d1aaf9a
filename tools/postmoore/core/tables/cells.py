"""What one cell of a table holds: a number in anyone's spelling, a gap, a unit, or a remark."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from postmoore.core.errors import InputError

DecimalMark = Literal["point", "comma"]
# A spreadsheet's #N/A or #REF! is a damaged value, not a comment.
COMMENT = re.compile(r"#(?!N/A|DIV/0!|[A-Z]+[!?]).*")
GAPS = {"", "na", "n/a", "#n/a", "null", "none", "-", "--", "–"}
PLAIN = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")  # most cells, which need no closer look

_DATE = r"(?:\d\d?|\d{4})\.\d\d?\.\d+$"
_NUMBER_LIKE = re.compile(rf"(?!{_DATE})[-+]?(?:[.,]?\d[\d.,]*(?:[ed][-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_GROUP_SPACE = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}


class Row(NamedTuple):
    line: int  # on which it starts
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled_width(self) -> int:
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


def is_gap(cell: str) -> bool:
    return cell.casefold() in GAPS


def looks_numeric(cell: str) -> bool:
    return (PLAIN.fullmatch(cell) or _NUMBER_LIKE.fullmatch(_tidy(cell))) is not None


def number_in(cell: str, decimal: str) -> float | None:
    """None where it is no number with that decimal mark."""
    cell, group = _tidy(cell), "," if decimal == "." else "."
    whole, mark, fraction = cell.partition(decimal)
    if _GROUPED[group].fullmatch(whole):
        whole = whole.replace(group, "")
    if not mark and len(digits := whole.lstrip("+-")) < 300 and digits.isdecimal() and float(digits) != int(digits):
        raise InputError(f"'{cell}' has more digits than float64 holds", fix="Save such a column as .npy or HDF5.")
    if not _NUMBER_LIKE.fullmatch(cell) or group in whole:
        return None
    try:
        return float((whole + (mark and ".") + fraction).lower().replace("d", "e"))
    except ValueError:
        return None


def _tidy(cell: str) -> str:
    return _GROUP_SPACE.sub("", cell.replace("−", "-"))


def decimal_mark(rows: list[Row], separator: str, path: Path) -> str:
    """Decided for the whole table, by the cells that can be read in only one way."""
    certain: dict[str, tuple[Row, str]] = {}
    doubtful = None
    for row in rows:
        if "." in certain and all(map(PLAIN.fullmatch, row.cells)):
            continue
        for cell in map(_tidy, row.cells):
            last = max(cell.rfind("."), cell.rfind(","))
            if last < 0 or not _NUMBER_LIKE.fullmatch(cell):
                continue
            mark = cell[last]
            if not _GROUPED[mark].fullmatch(cell):
                if cell.count(mark) == 1:
                    certain.setdefault(mark, (row, cell))
            elif cell.count(mark) > 1:
                certain.setdefault("," if mark == "." else ".", (row, cell))
            # Semicolons are the separator of countries that write 1.500 for fifteen hundred.
            elif mark == "," or separator == ";":
                doubtful = doubtful or (row, cell, "comma" if mark == "," else "point")
    if len(certain) == 2:
        (first, one), (second, other) = certain.values()
        cause = f"'{other}' has another decimal mark than '{one}' on line {first.line}"
        raise InputError(cause, file=path, line=second.line, fix="Use one mark throughout.")
    if not certain and doubtful:
        raise ambiguous(doubtful[1], f"a decimal {doubtful[2]} or a thousands separator", path, doubtful[0])
    return next(iter(certain), ".")


def ambiguous(text: str, readings: str, path: Path, row: Row) -> InputError:
    fix = "Say which with --decimal comma or --decimal point (in a study: `decimal:`)."
    return InputError(f"'{text}' could be {readings}", file=path, line=row.line, fix=fix)
