"""What every log reader gives: runs of a benchmark program, and their rows."""

import re
from dataclasses import dataclass, field
from typing import Any

from postmoore.core.records import Label, Status

NUMBER = re.compile(r"\d+(?:\.\d*)?(?:[eE][-+]?\d{1,2})?")
WHOLE = re.compile(r"\d{1,15}")
_IMPOSSIBLE = re.compile(rf"[-+]?(?:nan(?:\(\w*\))?|inf(?:inity)?)|-{NUMBER.pattern}", re.I)


@dataclass
class Row:
    line: int
    params: dict[str, Any]
    metrics: dict[str, float] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    status: Status = "ok"
    message: str | None = None

    def marked(self, status: Status, message: str) -> "Row":
        """Without numbers, so that no comparison can use it."""
        return Row(self.line, self.params, {}, self.labels, status, message)


@dataclass
class Run:
    """One start of a program. Each tool's reader is a subclass, which is fed the lines that follow its banner."""

    line: int
    tool: str
    params: dict[str, Any] = field(default_factory=dict)  # as far as the log has stated them
    labels: dict[str, Label] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    setup: frozenset[str] = frozenset()  # what the lines before it say about its settings
    other_lines: list[int] = field(default_factory=list)  # read, but neither a row's first line nor a `#` line
    unread_columns: dict[int, list[str]] = field(default_factory=dict)  # by their header's line

    def read(self, number: int, line: str, is_unfinished: bool) -> None:
        """`is_unfinished` marks a last line without its line end."""
        raise NotImplementedError

    def close(self) -> None:
        pass


def why_impossible(figures: list[str]) -> str | None:
    found = next(filter(_IMPOSSIBLE.fullmatch, figures), None)
    return found and f"the log gives {found}, which no measurement can be"


def microseconds(text: str) -> float:
    """The float nearest to what is printed, which a division would miss."""
    digits, _, exponent = text.lower().partition("e")
    return float(f"{digits}e{int(exponent or 0) - 6}")


def is_cut(fields: list[str], columns: int, is_unfinished: bool, last_decimals: int) -> bool:
    """A file that ends within its last number has fewer decimals there than the row before, or than the usual two."""
    return len(fields) < columns or (is_unfinished and decimals(fields[-1]) < last_decimals)


def decimals(text: str) -> int:
    return len(text.partition(".")[2])
