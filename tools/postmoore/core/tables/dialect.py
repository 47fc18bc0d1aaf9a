"""Splits a text table into cells. No other place guesses a separator."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from postmoore.core.errors import InputError
from postmoore.core.tables.cells import COMMENT, DecimalMark, Row, looks_numeric
from postmoore.core.text import read_text

_SAMPLE_LINES = 2000
_END = "\0"  # no text holds it, so it shows whether the last quote was closed


def read_rows(path: Path, decimal: DecimalMark | None = None, most: int | None = None) -> tuple[list[Row], str]:
    """Every row as text, comments too, and their separator. `most` limits the lines."""
    text = read_text(path)
    if most and text.count("\n") > most:
        raise InputError(f"has more than the limit of {most:,} lines", file=path, fix="Split it, or keep fewer rows.")
    lines = text.split("\n")
    declared = re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" "), re.IGNORECASE)
    if declared:
        lines[0] = ""
    separator = declared[1] if declared else _separator(lines[:_SAMPLE_LINES], decimal)
    return list(_split(lines, separator, path)), separator


def _separator(lines: list[str], decimal: DecimalMark | None) -> str:
    """The first candidate that most rows with digits contain. The comma is late, as it may be a decimal mark."""
    with_digits = [line for line in lines if re.search(r"\d", line)]
    uncommented = [line for line in with_digits if not COMMENT.match(line.lstrip())]
    sample = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in uncommented or with_digits]
    for candidate in "\t;|":
        if sum(candidate in line for line in sample) > len(sample) / 2:
            return candidate
    has_spaced_decimals = all(
        re.fullmatch(r"(\S+,\d\S*\s+)+\S+,\d\S*", line) and all(map(looks_numeric, line.split()))
        for line in sample[-3:]
    )
    has_commas = sum("," in line for line in sample) > len(sample) / 2
    if has_commas and decimal != "comma" and not has_spaced_decimals:
        return ","
    if decimal == "comma" and any('",' in line for line in lines):
        return ","
    return " " if sum(len(line.split()) > 1 for line in sample) > len(sample) / 2 else ";"


def _split(lines: list[str], separator: str, path: Path) -> Iterator[Row]:
    start = 0  # of the row that is being read
    cells_of = partial(csv.reader, delimiter=separator, skipinitialspace=True)

    def fed() -> Iterator[str]:
        for number, line in enumerate(lines):
            line = " ".join(line.split()) if separator == " " else line
            # A lone quote in a comment must not swallow the rows below it.
            is_comment = number == start and '"' in line and re.match(r"\s*#+\s", line)
            is_open = is_comment and next(cells_of([line, _END]))[-1].endswith(_END)
            yield (line.replace('"', "'") if is_open else line) + "\n"
        yield _END

    reader = cells_of(fed())
    try:
        for cells in reader:
            end = reader.line_num
            if end - start > 1 and (end > len(lines) or _swallows_rows(cells, separator)):
                cause = "opens a quote that it does not close, so the rows below would become part of one cell"
                raise InputError(cause, file=path, line=start + 1, fix='Close it, or write a quote in a cell as "".')
            if end <= len(lines):
                yield Row(start + 1, [cell.strip() for cell in cells])
            start = end
    except csv.Error as error:
        fix = "Is a quote left open?"
        raise InputError(f"cannot be split into cells: {error}", file=path, line=start + 1, fix=fix) from error


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Two stray quotes close each other. A line between them then looks like a row of the table."""
    inner = (line.split(separator) for cell in cells for line in cell.split("\n")[1:])
    return any(len(parts) == len(cells) > 1 and any(looks_numeric(part.strip()) for part in parts) for parts in inner)
