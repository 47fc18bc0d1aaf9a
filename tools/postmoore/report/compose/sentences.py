"""A section's findings and tables as text that knows its records, in the reader's words."""

import re
from collections.abc import Sequence

from postmoore.core import registry
from postmoore.core.blocks import Answer, Cell, Finding, Table, Value
from postmoore.core.output import heading, show, show_field
from postmoore.core.runfolder import ExperimentInfo, Run, RunInfo
from postmoore.core.units import is_currency
from postmoore.report.compose.document import Grid, Paragraph, Text, marked_with_origins, with_origins

_STYLES = {"✓": "good", "✕": "bad", "?": "unsure", "recommended": "good", "inadmissible": "bad", "incomplete": "unsure"}


def in_readers_words(text: str) -> str:
    """Without the path of a sample inside its package, and without the target of figures that name none."""
    return re.sub(r"package:\w+/(?:[\w.-]+/)*| on unstated\b|\bunstated, ", "", text)


def prose(text: str, style: str = "") -> list[Text]:
    """What stands in backticks is set as code."""
    pieces = re.split(r"`([^`\n]+)`", in_readers_words(text))
    return [Text(piece, style="code" if odd % 2 and not style else style) for odd, piece in enumerate(pieces) if piece]


def rounded(value: float, unit: str) -> str:
    """As one would say it: `2.3 times`, `87%` or `6.21 M EUR`."""
    if unit == "×":
        digits = _digits_apart(value, 1) if 0.9 < value < 1.1 or value >= 100 else 2
        return f"{show(float(value), '', digits)} times"
    if unit in ("", "%"):
        return show(value, unit, _digits_apart(value, 100 if unit else 1))
    return show(float(f"{value:.3g}") if is_currency(unit) else value, unit, 3)


def _digits_apart(value: float, whole: float) -> int:
    """Enough that nearly certain does not read as certain, nor nearly level as level. Past 12 lies only noise."""
    return next((digits for digits in range(3, 13) if float(f"{value:.{digits}g}") != whole), 3)


def text_of(cell: Cell, run: RunInfo, is_rounded: bool = False) -> Text:
    if not isinstance(cell, Value):
        return Text(in_readers_words(str(cell or "")).replace("`", ""))
    record, name, info = cell.record, cell.name, run.experiments[cell.record.experiment]
    if cell.text is not None:
        return Text(cell.text, [record], style=_STYLES.get(cell.text[:1], ""))
    if name not in record.metrics or name in record.params or name in record.labels:
        text = in_readers_words(show_field(record, name, info))
        text = "not stated" if (name, text) == ("target", "unstated") else text
        return Text(text, style=_STYLES.get(text, "") if name == "verdict" else "")
    value = record.metrics[name]
    text = rounded(value, info.metrics[name].unit) if is_rounded else show_field(record, name, info)
    return Text(text, [record], name, value, is_rounded=is_rounded)


def paragraph_of(finding: Finding, run: RunInfo) -> Paragraph:
    is_answer = isinstance(finding, Answer)
    texts: list[Text] = []
    for number, part in enumerate(finding.parts):
        if isinstance(part, str):
            texts += prose(part)
            continue
        text = text_of(part, run, is_rounded=is_answer)
        end = next((later for later in finding.parts[number + 1 :] if isinstance(later, Value)), None)
        texts.append(_without_unit(text, text_of(end, run, is_answer)) if part.is_bare and end else text)
    return Paragraph(with_one_origin(texts), "answer" if is_answer else finding.level)


def _without_unit(start: Text, end: Text) -> Text:
    """`2 µs to 4 µs` becomes `2 to 4 µs`. `900 ns to 4 µs` stays."""
    (number, unit), (_, end_unit) = (
        re.split(r"(?<=\d)(?=[ %×]|$)", f"{each.text} ", maxsplit=1) for each in (start, end)
    )
    return start._replace(text=number, is_rounded=True) if unit == end_unit else start


def with_one_origin(texts: Sequence[Text]) -> list[Text]:
    """Where all numbers have the same origin, it is said once, at the end of the first sentence that has one."""
    origins = {tuple(text.origins) for text in texts if text.origins}
    if len(origins) != 1 or len(origin := origins.pop()) > 1:
        return marked_with_origins(texts)
    mark = Text(f" ({origin[0]})", style="origin")
    first = min(number for number, text in enumerate(texts) if text.origins)
    for number, text in enumerate(texts[first + 1 :], first + 1):
        if not text.records and not text.style and (end := re.search(r"\.(?= |$)", text.text)):
            before, after = Text(text.text[: end.start()]), Text(text.text[end.start() :])
            return [*texts[:number], before, mark, after, *texts[number + 1 :]]
    return [*texts, mark]


def grid_of(table: Table, info: ExperimentInfo, run: RunInfo, most: int) -> Grid:
    rows = [[[text_of(cell, run)] for cell in row] for row in table.rows[:most]]
    note = table.note
    if len(table.rows) > most:
        note = f"Only the first {most:,} of {len(table.rows):,} rows are here. The CSV export has all records. {note}"
    named = table.headings[: table.names_are_text]
    headings = [*(heading(name, info) for name in named), *table.headings[len(named) :]]
    # The origin is added below, and a target that no row states says nothing.
    is_unstated = "target" in named and all(row[list(named).index("target")][0].text == "not stated" for row in rows)
    kept = [n for n in range(len(headings)) if n >= len(named) or named[n] not in ("origin", *["target"] * is_unstated)]
    headings, rows = [in_readers_words(headings[n]) for n in kept], [[row[n] for n in kept] for row in rows]
    title, note = (in_readers_words(text).replace("`", "").strip() for text in (table.title, note))
    return Grid(title, *with_origins(headings, rows), note, table.folded)


def recommendation_text(run: Run) -> str:
    findings = (block for block in registry.of_decision("section:recommendation")(run) if isinstance(block, Finding))
    return " ".join("".join(text.text for text in paragraph_of(finding, run.info).parts) for finding in findings)
