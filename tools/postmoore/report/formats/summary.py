"""The report's answer, warnings and failures as Markdown, for a message or a ticket."""

import re
from collections.abc import Iterator, Sequence

from postmoore.report.compose.document import Document, Grid, Item, Paragraph, Text
from postmoore.report.compose.sentences import prose
from postmoore.report.formats.pdf import status_line


def render_summary(document: Document) -> str:
    blocks = [f"# {_escape(document.title)}", _line(prose(document.description)), _escape(status_line(document))]
    for part in document.parts:
        items = [*document.recommendation, *part.items] if part.anchor == "answer" else part.all_items
        if part.anchor not in ("answer", "decision"):
            items = [item for item in items if isinstance(item, Paragraph) and item.level not in ("plain", "left-out")]
        blocks += [f"## {_escape(part.title)}", *(block for item in items for block in _blocks(item))] if items else []
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escape(text: str) -> str:
    # An underscore between letters is no emphasis, and names are full of them.
    return re.sub(r"[\\`*\[\]<>|#&~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]", r"\\\g<0>", re.sub(r"\s+", " ", text))


def _line(parts: Sequence[Text]) -> str:
    return _escape("".join(part.text for part in parts if part.style != "aside"))


def _blocks(item: Item) -> Iterator[str]:
    if isinstance(item, Paragraph) and item.level != "left-out":
        yield ("**Warning.** " if item.level == "warning" else "") + _line(item.parts)
    elif isinstance(item, Grid):
        rule = ["---:" if is_numeric else "---" for is_numeric in item.numeric]
        lines = [list(map(_escape, item.headings)), rule, *([_line(cell) for cell in row] for row in item.rows)]
        yield f"### {_escape(item.title)}"
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
        yield _escape(item.note)
