"""Lines of `i j value`, read quickly when they are clean, and one by one to forgive them or to name the bad one."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import COMMENT, DecimalMark, Row, decimal_mark
from postmoore.core.tables.delimited import Delimited
from postmoore.quantum.problems.problem import Floats, Indices

_ROW = np.dtype([("row", "i8"), ("column", "i8"), ("value", "f8")])
_INDEX = re.compile(r"\+?(\d{1,18})(?:\.0*)?", re.ASCII)
FIRST_HEADINGS = ("i", "u", "row", "source", "from", "head")
_SECOND_HEADINGS = ("j", "v", "col", "column", "target", "to", "tail")
_MOST_TITLES = 50
_VALUE_HEADINGS = ("value", "weight", "w", "bias", "coeff", "coefficient")


def content(lines: list[str], start: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that has some before a `#`, with the line's number."""
    for number, line in enumerate(islice(lines, start, None), start + 1):
        if words := _words(COMMENT.sub("", line).replace("−", "-").replace("\u200b", "")):
            yield number, words


def _words(line: str) -> list[str]:
    """Commas separate only where nothing else does, as they may be decimal marks."""
    if ";" in line or len(words := line.split()) > 1:
        words = [word.strip("\"'").removesuffix(",") for word in line.replace(";", " ").split()]
    elif words:
        words = [quoted or plain for quoted, plain in re.findall(r'"([^"]*)"|([^,]+)', words[0])]
    return [] if words == ["sep="] else list(filter(None, words))


@dataclass(frozen=True)
class Triples:
    rows: Indices
    columns: Indices
    values: Floats
    path: Path
    lines: list[str]
    start: int

    def refuse(self, wrong: NDArray[np.bool_], cause: str, fix: str = "") -> None:
        """Raises at the first triple that is marked."""
        if wrong.any():
            line, _ = next(islice(content(self.lines, self.start), int(wrong.argmax()), None))
            raise InputError(cause, file=self.path, line=line, fix=fix)

    def check_indices(self, first: int, last: int) -> None:
        outside = (np.minimum(self.rows, self.columns) < first) | (np.maximum(self.rows, self.columns) > last)
        self.refuse(outside, f"has an index outside {first} to {last}", f"This format counts from {first}.")


def read_triples(
    ledger: Ledger, lines: list[str], start: int, decimal: DecimalMark | None = None, usual: str | None = None
) -> Triples:
    """All lines from index `start` on. `usual` is the value if no line has one.

    Entries are read or refused, so only what stands around them enters the ledger.
    """
    path, first = ledger.file, _first_of_table(lines, start)
    opening = lines[first[0] - 1] if first else ""
    headings = _headings(opening)
    if first and headings:
        for line, _ in content(lines[: first[0] - 1], start):
            ledger.leave_out(line, "above the headings")
        start = first[0]
    is_in_order = not headings or (
        len(headings) == 3 and headings[0] in FIRST_HEADINGS and headings[1] in _SECOND_HEADINGS
    )
    table = None
    if first and is_in_order and decimal != "comma":
        table = _clean_table(lines[start if headings else first[0] - 1 :], "," if opening.count(",") == 2 else None)
    if table is None:
        found = [Row(line, words) for line, words in content(lines, start)]
        if headings:
            found = _by_headings(found, Row(start, headings), ledger)
        if usual and all(len(row.cells) == 2 for row in found):
            found = [Row(row.line, [*row.cells, usual]) for row in found]
        table = _typed_table(found, path, decimal, ";" if ";" in COMMENT.sub("", opening) else " ")
    rows, columns, values = (np.ascontiguousarray(table[name]) for name in ("row", "column", "value"))
    return Triples(rows, columns, values, path, lines, start)


def _first_of_table(lines: list[str], start: int) -> tuple[int, list[str]] | None:
    """Only above headings can a title be told from a damaged entry."""
    for number, words in islice(content(lines, start), _MOST_TITLES):
        if _headings(lines[number - 1]):
            return number, words
        if _INDEX.fullmatch(words[0]):
            break
    return next(content(lines, start), None)


def _headings(line: str) -> list[str]:
    """None unless the line names both indices. pandas leaves its own index without a name."""
    names = [
        name.strip(" \"'") for name in re.split(r"[,;\t]" if re.search(r"[,;\t]", line) else " +", line.strip(" "))
    ]
    names = [name.lower() for number, name in enumerate(names) if name or not number]
    return names if set(names) & set(FIRST_HEADINGS) and set(names) & set(_SECOND_HEADINGS) else []


def _by_headings(rows: list[Row], header: Row, ledger: Ledger) -> list[Row]:
    """The value is in the column with such a name, or else in the only other one."""
    headings, path = header.cells, ledger.file
    order = [
        next(k for k, name in enumerate(headings) if name in names) for names in (FIRST_HEADINGS, _SECOND_HEADINGS)
    ]
    others = [k for k, name in enumerate(headings) if name and k not in order]
    values = [k for k in others if headings[k] in _VALUE_HEADINGS] or others
    if len(values) > 1:
        raise InputError("has several columns that could hold the values", file=path, fix="Call one of them `value`.")
    if unread := [headings[k] for k in others if k not in values]:
        ledger.leave_out(header.line, f"the column{'s' * (len(unread) > 1)} {', '.join(unread)}")
    for line, words in rows:
        if len(words) != len(headings):
            raise InputError(f"has {len(words)} values under {len(headings)} headings", file=path, line=line)
    return [Row(line, [words[k] for k in order + values]) for line, words in rows]


def _clean_table(lines: list[str], separator: str | None) -> NDArray[np.void] | None:
    if any("#" in COMMENT.sub("", line) for line in lines if "#" in line):  # NumPy would take #REF! for a comment
        return None
    try:
        with warnings.catch_warnings(action="error"):  # NumPy warns of a table without rows
            table = np.loadtxt(lines, _ROW, delimiter=separator, ndmin=1)
    except (ValueError, UserWarning):
        return None
    is_sound = np.isfinite(table["value"]).all() and min(table["row"].min(), table["column"].min()) >= 0
    return table if is_sound else None


def _typed_table(rows: list[Row], path: Path, decimal: DecimalMark | None, separator: str) -> NDArray[np.void]:
    for line, words in rows:
        if len(words) != 3:
            cause = f"has {len(words)} word{'s' * (len(words) != 1)}, where `i j value` was expected"
            raise InputError(cause, file=path, line=line, fix="Put spaces between them, and # before a comment.")
    if decimal:
        mark = "," if decimal == "comma" else "."
    else:
        mark = decimal_mark([Row(line, words[2:]) for line, words in rows], separator, path)
    table = Delimited(path, None, rows, mark)
    triples = []
    for row in rows:
        first, second = (whole_number(word, path, row.line) for word in row.cells[:2])
        word, value = row.cells[2], math.nan
        with suppress(InputError):
            value = table.number(row, 2)
        if not math.isfinite(value):
            raise InputError(f"'{word}' is not a finite number", file=path, line=row.line)
        triples.append((first, second, value))
    return np.array(triples, _ROW)


def whole_number(word: str, path: Path, line: int) -> int:
    if not (match := _INDEX.fullmatch(word)):
        raise InputError(f"'{word}' is not a whole number of 0 or more", file=path, line=line)
    return int(match[1])
