"""Lines of `i j value`, read quickly when they are clean, and one by one to forgive them or to name the bad one."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postmoore.core.errors import InputError
from postmoore.quantum.anneal.problem import Floats, Indices

_ROW = np.dtype([("row", "i8"), ("column", "i8"), ("value", "f8")])
_INDEX = re.compile(r"\+?(\d{1,18})(?:\.0*)?", re.ASCII)
_VALUE = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?", re.ASCII)


def content(lines: list[str], start: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that has some before a `#`, with the line's number."""
    for number, line in enumerate(islice(lines, start, None), start + 1):
        if words := line.partition("#")[0].replace("−", "-").replace("\u200b", "").split():
            yield number, words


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


def read_triples(path: Path, lines: list[str], start: int) -> Triples:
    """All lines from index `start` on. None is skipped."""
    first = next(content(lines, start), None)
    table = _clean_table(lines[first[0] - 1 :]) if first else None
    if table is None:
        table = np.array([_triple(words, path, line) for line, words in content(lines, start)], _ROW)
    rows, columns, values = (np.ascontiguousarray(table[name]) for name in ("row", "column", "value"))
    return Triples(rows, columns, values, path, lines, start)


def _clean_table(lines: list[str]) -> NDArray[np.void] | None:
    try:
        table = np.loadtxt(lines, _ROW, ndmin=1)
    except ValueError:
        return None
    is_sound = np.isfinite(table["value"]).all() and min(table["row"].min(), table["column"].min()) >= 0
    return table if is_sound else None


def _triple(words: list[str], path: Path, line: int) -> tuple[int, int, float]:
    if len(words) != 3:
        cause = f"has {len(words)} word{'s' * (len(words) != 1)}, where `i j value` was expected"
        raise InputError(cause, file=path, line=line, fix="Put spaces between them, and # before a comment.")
    row, column = (whole_number(word, path, line) for word in words[:2])
    if not _VALUE.fullmatch(words[2]) or not math.isfinite(value := float(words[2].lower().replace("d", "e"))):
        fix = "Write a decimal point." if "," in words[2] else ""
        raise InputError(f"'{words[2]}' is not a finite number", file=path, line=line, fix=fix)
    return row, column, value


def whole_number(word: str, path: Path, line: int) -> int:
    if not (match := _INDEX.fullmatch(word)):
        raise InputError(f"'{word}' is not a whole number of 0 or more", file=path, line=line)
    return int(match[1])
