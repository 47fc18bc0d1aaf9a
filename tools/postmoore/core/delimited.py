"""Tables of numbers as spreadsheets and people save them: any separator, decimal commas, titles, gaps."""

import csv
import io
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from postmoore.core.errors import InputError
from postmoore.core.text import read_text

DecimalMark = Literal["point", "comma"]
# A spreadsheet's #N/A or #REF! is a damaged value, not a comment.
COMMENT = re.compile(r"#(?!N/A|DIV/0!|[A-Z]+[!?]).*")
TOTAL = re.compile(r"(?i)((grand )?total|sum|average|mean|summe|gesamt):?")

_GAPS = {"", "na", "n/a", "#n/a", "null", "none", "-", "--", "–"}
_DATE = r"(?:\d\d?|\d{4})\.\d\d?\.\d+$"
_NUMBER_LIKE = re.compile(rf"(?!{_DATE})[-+]?(?:[.,]?\d[\d.,]*(?:[ed][-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_PLAIN = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")  # most cells, which need no closer look
_GROUP_SPACE = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f](?=\d{3}(?!\d))")
_UNIT = re.compile(r"|-|%|[\[(].*[\])]|°\w|\S{1,4}/\S{1,4}|deg\w?|[pnuµmckMG]?i?(s|m|g|K|Pa|Hz|B|W|J|V|A)|hPa")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Delimited:
    path: Path
    header: list[str] | None
    rows: list[Row]  # all of one width
    decimal: str  # "." or ","
    units: list[str] | None = None  # a second header row

    def number(self, row: Row, column: int) -> float:
        """The cell as a number, or NaN for a gap."""
        if self.decimal == "." and _PLAIN.fullmatch(row.cells[column]):
            return float(row.cells[column])
        cell = _tidy(row.cells[column])
        if cell.casefold() in _GAPS:
            return math.nan
        group = "," if self.decimal == "." else "."
        whole, mark, fraction = cell.partition(self.decimal)
        if _GROUPED[group].fullmatch(whole):
            whole = whole.replace(group, "")
        if not mark and len(digits := whole.lstrip("+-")) < 300 and digits.isdecimal() and float(digits) != int(digits):
            cause = f"'{cell}' has more digits than float64 holds"
            raise InputError(cause, file=self.path, line=row.line, fix="Save such a column as .npy or HDF5.")
        if _NUMBER_LIKE.fullmatch(cell) and group not in whole:
            try:
                return float((whole + (mark and ".") + fraction).lower().replace("d", "e"))
            except ValueError:
                pass
        name = f"'{self.header[column]}'" if self.header else column + 1
        raise InputError(
            f"'{row.cells[column]}' in column {name} is not a number",
            file=self.path,
            line=row.line,
            fix="For a missing value, leave the cell empty or write n/a.",
        )

    def is_numeric(self, column: int) -> bool:
        """Whether most filled cells are numbers. The others are then errors, not a reason to drop the column."""
        filled = [row.cells[column] for row in self.rows if row.cells[column].casefold() not in _GAPS]
        return 2 * sum(map(_looks_numeric, filled)) >= len(filled) > 0


def read_delimited(path: Path, decimal: DecimalMark | None = None) -> Delimited:
    return table_of(*read_rows(path, decimal), path, decimal)


def read_rows(path: Path, decimal: DecimalMark | None = None) -> tuple[list[Row], str]:
    """All rows as text, and their separator."""
    lines = read_text(path).split("\n")
    declared = re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" "), re.IGNORECASE)
    if declared:
        lines[0] = ""
    lines = ["" if COMMENT.match(line.lstrip()) else line for line in lines]
    separator = declared[1] if declared else _separator(lines, decimal)
    return _split(lines, separator, path), separator


def table_of(rows: list[Row], separator: str, path: Path, decimal: DecimalMark | None = None) -> Delimited:
    """The table whose data rows hold at least one number. The row above the first of them is the header."""
    start = _first_data_row(rows)
    if start is None:
        raise InputError("holds no row with a number", file=path)
    above = [row for row in rows[:start] if any(row.cells)]
    body = _without_empty_rows(rows[start:])
    units = above.pop().cells if len(above) > 1 and _is_units(above[-1], above[-2]) else None
    width = max(_filled_width(row) for row in body)
    header = above[-1] if above and sum(map(bool, above[-1].cells)) >= min(width, 2) else None
    if header is None and above and width == 2 and len(above[-1].cells) == 2 and above[-1].cells[1]:
        header = above[-1]  # a table with an unnamed index column
    if header is None and above and separator == "," and decimal is None:
        _refuse_split_decimals(body, path)
    if header:
        width = _filled_width(header)
    for row in body:
        if any(row.cells) and (len(row.cells) < width or _filled_width(row) > width):
            cause = f"has {len(row.cells)} cells, where the table has {width} columns"
            raise InputError(cause, file=path, line=row.line, fix="Leave a cell empty for a missing value.")
    body = [Row(row.line, (row.cells + [""] * width)[:width]) for row in body]
    mark = {"point": ".", "comma": ","}[decimal] if decimal else decimal_mark(body, separator, path)
    return Delimited(path, header.cells[:width] if header else None, body, mark, units)


def _tidy(cell: str) -> str:
    return _GROUP_SPACE.sub("", cell.replace("−", "-"))


def _looks_numeric(cell: str) -> bool:
    return (_PLAIN.fullmatch(cell) or _NUMBER_LIKE.fullmatch(_tidy(cell))) is not None


def _separator(lines: list[str], decimal: DecimalMark | None) -> str:
    """The first candidate that most rows with digits contain. The comma is late, as it may be a decimal mark."""
    sample = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in lines[:2000] if re.search(r"\d", line)]
    for candidate in "\t;|":
        if sum(candidate in line for line in sample) > len(sample) / 2:
            return candidate
    spaced_decimals = all(re.fullmatch(r"(\S+,\d\S*\s+)+\S+,\d\S*", line) for line in sample[-3:])
    has_commas = sum("," in line for line in sample) > len(sample) / 2
    if has_commas and decimal != "comma" and not (spaced_decimals and _all_words_are_numbers(sample[-3:])):
        return ","
    if decimal == "comma" and any('"' in line and '",' in line for line in lines[:2000]):
        return ","
    return " " if sum(len(line.split()) > 1 for line in sample) > len(sample) / 2 else ";"


def _all_words_are_numbers(lines: list[str]) -> bool:
    return all(_looks_numeric(word) for line in lines for word in line.split())


def _split(lines: list[str], separator: str, path: Path) -> list[Row]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    try:
        return [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"cannot be split into cells: {error}", file=path, line=reader.line_num) from error


def _filled_width(row: Row) -> int:
    width = len(row.cells)
    while width and not row.cells[width - 1]:
        width -= 1
    return width


def _first_data_row(rows: list[Row]) -> int | None:
    """The first row with a number and no word in a column of numbers. Titles and headers have such words."""
    sample = [row for row in rows[:2000] if any(map(_looks_numeric, row.cells))]
    counts = Counter(column for row in sample for column, cell in enumerate(row.cells) if _looks_numeric(cell))
    numeric = {column for column, count in counts.items() if count > len(sample) / 2} or set(counts)
    start = None
    for index, row in enumerate(rows):
        cells = [row.cells[column] if column < len(row.cells) else "" for column in numeric]
        has_words = any(cell.casefold() not in _GAPS and not _looks_numeric(cell) for cell in cells)
        if any(map(_looks_numeric, cells)) and not has_words:
            start = index
            break
    # Rows just above it that are gaps, or mostly numbers with a typo, are data too: they must not become a header.
    while start and _is_data_with_flaws(rows[start - 1], numeric, is_first=start == 1):
        start -= 1
    return start


def _is_data_with_flaws(row: Row, numeric: set[int], is_first: bool) -> bool:
    cells = [row.cells[column] for column in numeric if column < len(row.cells)]
    if len(cells) < len(numeric) or all(cell in ("", "-") for cell in cells):  # dashes stand in a row of units
        return False
    if not is_first and all(re.match(r"[-+.]?\d\S*$", cell) for cell in cells):
        return True
    numbers = sum(map(_looks_numeric, cells))
    return (
        all(cell.casefold() in _GAPS for cell in cells)
        or (2 * numbers >= len(cells) and not is_first)
        or (2 * numbers > len(cells))
    )


def _is_units(row: Row, header: Row) -> bool:
    if row.line != header.line + 1 or _filled_width(row) > _filled_width(header) or not all(header.cells[:2]):
        return False
    return all(_UNIT.fullmatch(cell) for cell in row.cells)


def _without_empty_rows(rows: list[Row]) -> list[Row]:
    # A lone "" is how pandas writes a gap in a table of one column.
    return [row for row in rows if any(row.cells) or (row.cells == [""] and len(rows[0].cells) == 1)]


def _refuse_split_decimals(rows: list[Row], path: Path) -> None:
    """Under a one-word header, `1,5` is either one and a half or two columns under a title."""
    if all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", ",".join(row.cells)) for row in rows):
        row = next((row for row in rows if len(row.cells) == 2), None)
        if row:
            raise _ambiguous(",".join(row.cells), "one number with a decimal comma, or two numbers", path, row)


def decimal_mark(rows: list[Row], separator: str, path: Path) -> str:
    """Decided for the whole table, by the cells that can be read in only one way."""
    certain: dict[str, tuple[Row, str]] = {}
    doubtful = None
    for row in rows:
        if "." in certain and all(map(_PLAIN.fullmatch, row.cells)):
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
        raise _ambiguous(doubtful[1], f"a decimal {doubtful[2]} or a thousands separator", path, doubtful[0])
    return next(iter(certain), ".")


def _ambiguous(text: str, readings: str, path: Path, row: Row) -> InputError:
    fix = "Say which with --decimal comma or --decimal point (in a study: `decimal:`)."
    return InputError(f"'{text}' could be {readings}", file=path, line=row.line, fix=fix)
