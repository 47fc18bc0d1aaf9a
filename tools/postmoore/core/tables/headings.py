"""Finds where a table's figures begin. A row with a figure is never taken for a title, a comment or the headings."""

import re
from collections import Counter
from dataclasses import dataclass

from postmoore.core.tables.cells import COMMENT, Row, is_gap, looks_numeric

_SAMPLE_ROWS = 2000
_UNIT = re.compile(r"|-|%|[\[(].*[\])]|°\w|\S{1,4}/\S{1,4}|deg\w?|[pnuµmckMG]?i?(s|m|g|K|Pa|Hz|B|W|J|V|A)|hPa")
_WITH_UNIT = re.compile(r".*\w\s*[\[(].+[\])]")
# What stands where a figure is a bound, a typo, or still to come.
_FLAWED_FIGURE = re.compile(
    r"(?i)(?:[<>~≈≤≥]=?|ca\.|approx\.?)?\s*[-+.]?\d\S*|[?—]+|#\S+|tb[dac]|t\.b\.[dac]\.?|n\.?[ad]\.?"
    r"|pending|fail(ed)?|error|oom|time ?out|dn[fr]|missing|unknown|not \w+"
)


@dataclass(frozen=True)
class Layout:
    header: Row | None
    units: Row | None
    body: list[Row]
    aside: dict[int, str]  # why each other line is no part of the table


def is_comment(row: Row) -> bool:
    return bool(row.cells) and row.cells[0].startswith("#") and COMMENT.match(row.cells[0]) is not None


def layout_of(rows: list[Row], needs_header: bool = False) -> Layout | None:
    """None without a number. With `needs_header`, a comment above the figures may hold the headings."""
    filled = [row for row in rows if any(row.cells) or row.cells == [""]]
    plain = [row for row in filled if not is_comment(row) or _is_numbered_heading(row)]
    if not any(looks_numeric(cell) for row in plain for cell in row.cells):
        plain = [row for row in filled if not re.match(r"#+(\s|$)", row.cells[0])]  # such as `#1`, `#2`
    numeric = _numeric_columns(plain)
    start = _first_data_row(plain, numeric)
    if start is None:
        return None
    above, body = [row for row in plain[:start] if any(row.cells)], plain[start:]
    # A lone "" is how pandas writes a gap in a table of one column.
    body = [row for row in body if any(row.cells) or len(body[0].cells) == 1]
    while len(above) > 1 and _is_data_under(above[-1], above[:-1], numeric, body):
        body.insert(0, above.pop())
    units = above.pop() if len(above) > 1 and _is_units(above[-1], above[-2], rows) else None
    width = max(row.filled_width for row in body)
    header = above[-1] if above and _can_head(above[-1], width) else None
    if header is None and needs_header:
        header = _commented_header([row for row in filled if row.line < body[0].line], width)
    return _with_comments_sorted(filled, header, units, body, numeric)


def _is_numbered_heading(row: Row) -> bool:
    """`#` alone heads a column of row numbers. Where blanks separate the cells, it starts a comment."""
    return row.cells[0] == "#" and len(row.cells) > 1


def _numeric_columns(rows: list[Row]) -> set[int]:
    sample = [row for row in rows[:_SAMPLE_ROWS] if any(map(looks_numeric, row.cells))]
    counts = Counter(column for row in sample for column, cell in enumerate(row.cells) if looks_numeric(cell))
    return {column for column, count in counts.items() if count > len(sample) / 2} or set(counts)


def _first_data_row(rows: list[Row], numeric: set[int]) -> int | None:
    """The first row with a number and no word in a column of numbers. Titles and headers have such words."""

    def is_clean(row: Row) -> bool:
        cells = [row.cell(column) for column in numeric]
        return any(map(looks_numeric, cells)) and all(is_gap(cell) or looks_numeric(cell) for cell in cells)

    start = next((index for index, row in enumerate(rows) if is_clean(row)), None)
    while start and _is_mostly_figures(rows[start - 1], numeric, is_first=rows[start - 1].line == 1):
        start -= 1
    return start


def _is_mostly_figures(row: Row, numeric: set[int], is_first: bool) -> bool:
    """Such a row is data even where no headings stand above it."""
    cells = [row.cells[column] for column in numeric if column < len(row.cells)]
    if len(cells) < len(numeric) or all(cell in ("", "-") for cell in cells):  # dashes stand in a row of units
        return False
    if not is_first and all(re.match(r"[-+.]?\d\S*$", cell) for cell in cells):
        return True
    numbers = sum(map(looks_numeric, cells))
    return all(map(is_gap, cells)) or 2 * numbers > len(cells) or (2 * numbers == len(cells) and not is_first)


def _is_data_under(row: Row, higher: list[Row], numeric: set[int], body: list[Row]) -> bool:
    """Whether the row just above the clean figures is one of them, with its headings higher up."""
    cells = [row.cell(column) for column in numeric]
    headings = next((other for other in reversed(higher) if _has_only_headings(other, numeric)), None)
    if headings is None or row.filled_width > headings.filled_width or all(map(_UNIT.fullmatch, row.cells)):
        return False
    if len(row.cells) < headings.filled_width:
        return False
    has_figure = any(looks_numeric(cell) or _FLAWED_FIGURE.fullmatch(cell) for cell in cells) or all(map(is_gap, cells))
    names_again = any(
        cell and column not in numeric and other.cell(column) == cell
        for other in body[:_SAMPLE_ROWS]
        for column, cell in enumerate(row.cells)
    )
    lacks_units = any(_WITH_UNIT.fullmatch(headings.cell(column)) for column in numeric) and not any(
        map(_WITH_UNIT.fullmatch, cells)
    )
    return has_figure or names_again or (lacks_units and all(headings.cells[: headings.filled_width]))


def _has_only_headings(row: Row, numeric: set[int]) -> bool:
    cells = [row.cell(column) for column in numeric if column or row.cell(0)]  # an index column has no heading
    are_words = all(not is_gap(cell) and not _FLAWED_FIGURE.fullmatch(cell) for cell in cells)
    return bool(cells) and are_words and len(set(cells)) == len(cells) and not all(map(_UNIT.fullmatch, row.cells))


def _is_units(row: Row, header: Row, rows: list[Row]) -> bool:
    if row.filled_width > header.filled_width or not all(header.cells[:2]) or not all(map(_UNIT.fullmatch, row.cells)):
        return False
    return rows[rows.index(row) - 1] is header


def _can_head(row: Row, width: int) -> bool:
    has_unnamed_index = width == 2 and len(row.cells) == 2 and bool(row.cells[1])
    return sum(map(bool, row.cells)) >= min(width, 2) or has_unnamed_index


def _commented_header(above: list[Row], width: int) -> Row | None:
    for row in reversed(above):
        cells = [row.cells[0].lstrip("# "), *row.cells[1:]]
        if is_comment(row) and Row(row.line, cells).filled_width == width and not any(map(looks_numeric, cells)):
            return Row(row.line, cells)
    return None


def _with_comments_sorted(
    filled: list[Row], header: Row | None, units: Row | None, body: list[Row], numeric: set[int]
) -> Layout:
    """A row that starts with `#` is data if it has the table's shape, under a first column of names."""
    top = (units or header or Row(0, [])).line
    width = header.filled_width if header else max(row.filled_width for row in body)
    placed = {row.line for row in (header, units, *body) if row}
    aside, more = {}, []
    for row in (row for row in filled if row.line not in placed and any(row.cells)):
        figures = [row.cell(column) for column in numeric]
        fits = row.line > top and 1 < len(row.cells) >= width >= row.filled_width
        has_figures = any(looks_numeric(cell) or _FLAWED_FIGURE.fullmatch(cell) for cell in figures)
        is_named = has_figures or (top and not re.match(r"#+\s", row.cells[0]) and all(map(is_gap, figures)))
        if not is_comment(row):
            aside[row.line] = "above the table"
        elif fits and is_named and 0 not in numeric and (top or not re.match(r"#+\s", row.cells[0])):
            more.append(row)
        else:
            aside[row.line] = "a comment"
    return Layout(header, units, sorted([*body, *more]) if more else body, aside)
