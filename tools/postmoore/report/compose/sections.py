"""Asks each tool for its blocks, and puts them in a reader's order: the answer, one chart, its limits, the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from postmoore.core import registry
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, varying
from postmoore.core.errors import InputError
from postmoore.core.output import left_out_of, tell
from postmoore.core.records import WARNING, Record
from postmoore.core.runfolder import ExperimentInfo, Run
from postmoore.report.compose.charts import draw, obstacle_to_drawing, width_of
from postmoore.report.compose.document import MOST_ROWS, ChartStyle, Figure, Item, Paragraph, Text
from postmoore.report.compose.nodes import node_blocks
from postmoore.report.compose.sentences import grid_of, in_readers_words, paragraph_of, prose

# These keep the page of a very large run small and quick. Whatever they leave out, the page says.
_MOST_MARKS = 3000
_MOST_CELLS = 60_000
_MOST_SVG_BYTES = 3_000_000
_MOST_BLOCKS = 300
_MOST_LIMITS = 3  # warnings that stand unfolded
_MOST_BYTES_DRAWN_TWICE = 300_000
_PHONE_WIDTH = 370  # pixels, within the page's margins


@dataclass
class Sorted:
    answers: list[Paragraph] = field(default_factory=list)
    shown: list[Item] = field(default_factory=list)
    folded: list[Item] = field(default_factory=list)


def experiment_items(run: Run, name: str, records: list[Record], anchor: str, style: ChartStyle | None) -> Sorted:
    """Without a `style`, no chart is drawn."""
    info = run.info.experiments[name]
    blocks = [*_tool_blocks(run, name, [r for r in records if r.status == "ok"]), *node_blocks(records, info)]
    blocks += map(Finding, left_out_of(records))
    # Half of the page's allowance is shared equally, and half by the number of records.
    share = (1 / len(run.info.experiments) + len(records) / max(1, len(run.records))) / 2
    items = items_of(blocks, run, info, anchor, style, share)
    answers = [item for item in items if isinstance(item, Paragraph) and item.level == "answer"]
    warnings = [item for item in items if isinstance(item, Paragraph) and item.level == "warning"]
    # Chosen among the blocks, so that the text is the same whether or not charts are drawn.
    has_chart = any(isinstance(block, Chart) for block in blocks)
    is_main = (lambda item: isinstance(item, Figure) or _is_notice(item)) if has_chart else _is_short_table
    shown = [*[item for item in items if is_main(item)][:1], *warnings[:_MOST_LIMITS]]
    if len(warnings) > _MOST_LIMITS:
        shown.append(Paragraph([Text(f"{len(warnings) - _MOST_LIMITS:,} more warnings are folded below.")], "aside"))
    placed = set(map(id, [*answers, *shown]))
    return Sorted(answers, shown, [item for item in items if id(item) not in placed])


def _is_notice(item: Item) -> bool:
    return isinstance(item, Paragraph) and item.level == "left-out"


def _is_short_table(item: Item) -> bool:
    return not isinstance(item, Paragraph | Figure) and not item.folded and len(item.rows) <= 12


def items_of(
    blocks: Sequence[Block], run: Run, info: ExperimentInfo, anchor: str, style: ChartStyle | None, share: float = 1
) -> list[Item]:
    cells_left, svg_left, left_out = _MOST_CELLS * share, max(_MOST_SVG_BYTES * share, 800_000), 0
    items: list[Item] = []
    if style and any(isinstance(block, Chart) for block in blocks) and (obstacle := obstacle_to_drawing()):
        style = None
        tell(f"Warning: {anchor}: {obstacle}")
        items.append(Paragraph(prose(obstacle), "left-out"))
    kept = [block for number, block in enumerate(blocks) if number < _MOST_BLOCKS or isinstance(block, Answer)]
    for number, block in enumerate(kept):
        if isinstance(block, Finding):
            items.append(paragraph_of(block, run.info))
        elif isinstance(block, Table):
            most = max(50, min(MOST_ROWS, int(cells_left / max(1, len(block.headings)))))
            cells_left -= min(most, len(block.rows)) * len(block.headings)
            items += [grid_of(block, info, run.info, most)] if block.rows else []
        elif style and svg_left > 0:
            items.append(item := _figure(block, info, f"{anchor}-{number}", style))
            if isinstance(item, Figure):
                svg_left -= len(item.svg)
                cells_left -= len(item.values.rows) * len(item.values.headings) if item.values else 0
        elif style:
            left_out += 1
    if left_out := left_out + len(blocks) - len(kept):
        text = f"{left_out} more charts and tables are left out to keep the page small."
        items.append(Paragraph([Text(text)], "left-out"))
    return items


def _tool_blocks(run: Run, name: str, records: list[Record]) -> list[Block]:
    info = run.info.experiments[name]
    if not records:
        return []
    try:
        section = registry.experiment(info.kind).reporting.section
    except InputError:  # its package is not installed here
        section = None
    if section is None:
        return [_plain_table(records, info)]
    try:
        return list(section(Section(records, run.artifact, run.info.targets, run.info.baseline)))
    except Exception as error:  # the results took long to get, and must come out all the same
        tell(f"Warning: the section of '{name}' failed: {error!r}")
        problem = Finding(f"This section could not be drawn ({error!r}). Its records follow.", level="warning")
        return [problem, _plain_table(records, info)]


def _plain_table(records: list[Record], info: ExperimentInfo) -> Table:
    return Table.of("Results", records, ["target", *varying(records), *(info.columns or info.metrics), WARNING])


def _figure(chart: Chart, info: ExperimentInfo, anchor: str, style: ChartStyle) -> Figure | Paragraph:
    records, count = chart.records, len(chart.records if chart.rows is None else chart.rows)
    if count > 10 * _MOST_MARKS or (count > _MOST_MARKS and chart.rows is None):
        step = math.ceil(count / _MOST_MARKS)
        thinned = (
            replace(chart, records=records[::step]) if chart.rows is None else replace(chart, rows=chart.rows[::step])
        )
        chart = replace(thinned, note=f"Only one in {step} of its {count:,} points is drawn. {chart.note}")
    title, note = (in_readers_words(text).replace("`", "") for text in (chart.title, chart.note))
    try:
        svg, values = draw(chart, info, anchor, style)
    except ValueError as error:
        tell(f"Warning: the chart '{title}' failed: {error}")
        return Paragraph([Text(f"The chart '{title}' could not be drawn.")], "left-out")

    def draw_for_phone() -> str:
        return draw(chart, info, f"{anchor}-phone", replace(style, is_for_phone=True))[0]

    is_too_wide = width_of(svg) > _PHONE_WIDTH and len(svg) < _MOST_BYTES_DRAWN_TWICE
    return Figure(title, svg, records, note, values, draw_for_phone if is_too_wide else None)
