"""The report as a PDF, set by Typst."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typst

from postmoore import __version__
from postmoore.report.compose.document import Cell, Document, Figure, Grid, Item, Paragraph, Text, words
from postmoore.report.compose.sentences import prose
from postmoore.report.formats.page import template_text

_TEXT_WIDTH_PT = 498
_GUTTER_PT = 12
_POINTS_PER_PIXEL = 0.66
_CHARACTERS_IN_A_LINE = 115
_MOST_ROWS = 80
_MOST_COLUMNS = 14
_MOST_FOLDED_CELLS = 240


def status_line(document: Document) -> str:
    counts = [
        f"{count:,} {status.replace('ok', 'result' if count == 1 else 'results')}"
        for status, count in document.counts.items()
    ]
    return f"{', '.join(counts)}. {document.dates}"


def render_pdf(document: Document) -> bytes:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        parts = []
        for part in document.parts:
            # The first page has the answers alone. Their tables of gains follow it.
            is_first = part.anchor == "answer"
            lead = [item for item in part.items if not (isinstance(item, Grid) and item.folded and is_first)]
            rest = [*(item for item in part.items if not any(item is each for each in lead)), *part.folded]
            items = _items([*document.recommendation, *lead] if is_first else lead, folder)
            more = _items(rest, folder)
            parts.append({"title": part.title, "subtitle": part.subtitle, "items": items, "more": more})
        description = _texts(prose(document.description))
        about = {"title": document.title, "description": description, "status": status_line(document)}
        data = json.dumps(about | {"version": __version__, "parts": parts}, ensure_ascii=False)
        (folder / "data.json").write_text(data, encoding="utf-8", errors="replace")
        (folder / "report.typ").write_text(template_text("report.typ"), encoding="utf-8")
        pdf: bytes = typst.compile(str(folder / "report.typ"), root=str(folder))
    return pdf


def _breakable(text: str) -> str:
    """Paths and digests have no spaces, and would run into the next column."""
    return re.sub(r"\S{18,}", lambda word: re.sub(r"([_/:]|[^_/:]{16})(?=.)", "\\1\u200b", word[0]), text)


def _texts(parts: Sequence[Text]) -> list[dict[str, Any]]:
    return [{"text": _breakable(part.text), "style": part.style, "number": part.order is not None} for part in parts]


def _items(items: Sequence[Item], folder: Path) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for item in items:
        if isinstance(item, Grid) and item.folded and len(item.rows) * max(6, len(item.headings)) > _MOST_FOLDED_CELLS:
            item = Paragraph(
                [Text(f"The table '{item.title}' ({len(item.rows):,} rows) is in report.html.", style="origin")]
            )
        if isinstance(item, Paragraph):
            found.append(
                {"type": "paragraph", "level": item.level, "parts": _texts(item.parts), "log": item.log[-800:]}
            )
        elif isinstance(item, Grid):
            found += map(_grid, _narrow(_with_record_ids(item)))
        else:
            figure = _figure(item, folder, f"{len(list(folder.iterdir()))}.svg")
            beside = found[-1].get("figures", []) if found else []
            if beside and sum(other["width"] + _GUTTER_PT for other in beside) + figure["width"] <= _TEXT_WIDTH_PT:
                beside.append(figure)
            else:
                found.append({"type": "figures", "figures": [figure]})
    return found


def _with_record_ids(grid: Grid) -> Grid:
    """Paper has no links, so a row from one record names it."""
    rows = list(grid.rows[:_MOST_ROWS])
    note = f"The first {len(rows)} rows; report.html has more. {grid.note}" if len(rows) < len(grid.rows) else grid.note
    ids = [{record.id[:8] for cell in row for text in cell for record in text.records} for row in rows]
    if not any(len(cited) == 1 for cited in ids):
        return Grid(grid.title, grid.headings, rows, note)
    cells = [words(next(iter(cited)) if len(cited) == 1 else "", "origin") for cited in ids]
    return Grid(
        grid.title, [*grid.headings, "Record"], [[*row, cell] for row, cell in zip(rows, cells, strict=True)], note
    )


def _narrow(grid: Grid) -> list[Grid]:
    """Splits a wide table. Each piece repeats the first columns, which name the row, and the last, its origin."""
    width = len(grid.headings)
    if width <= _MOST_COLUMNS:
        return [grid]
    head, tail = range(min(4, max(1, [*grid.numeric, True].index(True)))), range(width - 2, width)
    step = _MOST_COLUMNS - len(head) - len(tail)
    pieces: list[Grid] = []
    for start in range(len(head), tail[0], step):
        columns = [*head, *range(start, min(start + step, tail[0])), *tail]
        title = f"{grid.title} (continued)" if pieces else grid.title
        rows = [[row[column] for column in columns] for row in grid.rows]
        pieces.append(Grid(title, [grid.headings[column] for column in columns], rows, grid.note))
    return pieces


def _length(cell: Cell) -> int:
    return sum(len(text.text) for text in cell)


def _grid(grid: Grid) -> dict[str, Any]:
    widths, needed = [], 0
    for column, heading in enumerate(grid.headings):
        longest = max((_length(row[column]) for row in grid.rows), default=0)
        word = max(map(len, heading.split()), default=1)
        needed += max(longest, len(heading)) + 2
        # Long text wraps, so it gets less than its share.
        widths.append(max(word * 1.15, min(longest, 12) + max(0, longest - 12) ** 0.6) + 1.5)
    return {
        "type": "grid",
        "title": grid.title,
        "headings": list(grid.headings),
        "numeric": grid.numeric,
        "widths": widths,
        "fits": needed <= _CHARACTERS_IN_A_LINE,
        "rows": [[_texts(cell) for cell in row] for row in grid.rows],
        "note": grid.note,
    }


def _figure(figure: Figure, folder: Path, name: str) -> dict[str, Any]:
    # The font that Typst carries, so that labels show on a machine that has none of its own.
    (folder / name).write_text(
        re.sub(r'font-family="[^"]*"', 'font-family="Libertinus Serif"', figure.svg), encoding="utf-8"
    )
    pixels = re.search(r'width="([\d.]+)"', figure.svg)
    natural = float(pixels[1]) * _POINTS_PER_PIXEL if pixels else _TEXT_WIDTH_PT
    half = (_TEXT_WIDTH_PT - _GUTTER_PT) // 2
    width = half if half < natural < 1.2 * half else min(natural, _TEXT_WIDTH_PT)
    return {
        "title": figure.title,
        "origins": ", ".join(figure.origins),
        "file": name,
        "width": width,
        "note": figure.note,
    }
