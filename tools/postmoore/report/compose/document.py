"""The report before it has a format: text that knows its records. The page, PDF and summary all show this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from postmoore.core.records import Record

MOST_ROWS = 1000  # of a table


class Text(NamedTuple):
    text: str
    records: Sequence[Record] = ()  # that it comes from
    metric: str | None = None  # set where the text is this metric of the first record, and nothing else
    order: float | None = None  # set for numbers
    style: str = ""  # good, bad, unsure, strong, code, aside or origin
    is_rounded: bool = False  # as in a sentence
    calculation: str = ""  # of a number that comes from several records
    link: str = ""  # an anchor on the page

    @property
    def origins(self) -> list[str]:
        return sorted({record.origin for record in self.records}) if self.order is not None else []


Cell = Sequence[Text]


@dataclass(frozen=True)
class Paragraph:
    parts: Sequence[Text]
    level: str = "plain"  # or answer, note, warning, skip, failure, aside or left-out
    log: str = ""


@dataclass(frozen=True)
class Grid:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    folded: bool = False

    @property
    def numeric(self) -> list[bool]:
        columns = range(len(self.headings))
        return [any(text.order is not None for row in self.rows for text in row[column]) for column in columns]


@dataclass(frozen=True)
class Figure:
    title: str
    svg: str
    records: Sequence[Record]
    note: str = ""
    values: Grid | None = None  # of its marks
    draw_for_phone: Callable[[], str] | None = None  # set where it is too wide for one

    @property
    def origins(self) -> list[str]:
        return sorted({record.origin for record in self.records})


Item = Paragraph | Grid | Figure


@dataclass(frozen=True)
class Part:
    title: str
    anchor: str
    items: Sequence[Item]
    subtitle: str = ""
    folded: Sequence[Item] = ()  # what most readers pass over
    folded_as: str = "More"

    @property
    def all_items(self) -> list[Item]:
        return [*self.items, *self.folded]


@dataclass(frozen=True)
class ChartStyle:
    """In pixels. Without a width, each chart has the size that its section gave it."""

    width: float | None = None
    font_size: float = 12
    is_for_phone: bool = False


AS_ON_THE_PAGE = ChartStyle()


@dataclass(frozen=True)
class Document:
    title: str
    description: str
    counts: dict[str, int]  # of records, by status
    dates: str
    parts: Sequence[Part] = field(default_factory=list)
    recommendation: Sequence[Item] = ()  # it stands before the first part's items
    what_if: dict[str, Any] | None = None  # the decision's inputs, for the page to move


def words(text: str, style: str = "") -> Cell:
    return [Text(text, style=style)]


def with_origins(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> tuple[list[str], list[list[Cell]]]:
    """Adds a column for the origin of each row's numbers. Where they differ within a row, it follows each number."""
    origins = [sorted({origin for cell in row for text in cell for origin in text.origins}) for row in rows]
    if not any(origins):
        return list(headings), [list(row) for row in rows]
    marked = [
        [*(map(marked_with_origins, row) if len(its_origins) > 1 else row), words(", ".join(its_origins), "origin")]
        for row, its_origins in zip(rows, origins, strict=True)
    ]
    return [*headings, "Origin"], marked


def marked_with_origins(texts: Sequence[Text]) -> list[Text]:
    marked = []
    for text in texts:
        marked += [text, Text(f" ({' against '.join(_in_order(text))})", style="origin")] if text.origins else [text]
    return marked


def _in_order(text: Text) -> list[str]:
    return list(dict.fromkeys(record.origin for record in text.records))
