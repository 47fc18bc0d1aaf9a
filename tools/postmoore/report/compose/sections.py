"""Asks each tool for its blocks, and gives them units, origins and links."""

import math
from collections.abc import Iterator
from dataclasses import replace

from postmoore.core import registry
from postmoore.core.blocks import Block, Cell, Chart, Finding, Section, Table, Value, varying
from postmoore.core.errors import InputError
from postmoore.core.output import heading, left_out_of, show_field, tell
from postmoore.core.records import WARNING, Record
from postmoore.core.runfolder import ExperimentInfo, Run
from postmoore.report.compose.answer import MOST_ROWS
from postmoore.report.compose.charts import draw, obstacle_to_drawing
from postmoore.report.compose.document import Figure, Grid, Item, Paragraph, Text, marked_with_origins, with_origins
from postmoore.report.compose.nodes import node_blocks

# These keep the page of a very large run small and quick. Whatever they leave out, the page says.
_MOST_MARKS = 3000
_MOST_CELLS = 60_000
_MOST_SVG_BYTES = 6_000_000
_MOST_BLOCKS = 300


def section_items(run: Run, name: str, records: list[Record], anchor: str, with_charts: bool) -> Iterator[Item]:
    info = run.info.experiments[name]
    # Half of the page's allowance is shared equally, and half by the number of records.
    share = (1 / len(run.info.experiments) + len(records) / max(1, len(run.records))) / 2
    cells_left, svg_left, left_out = _MOST_CELLS * share, max(_MOST_SVG_BYTES * share, 800_000), 0
    blocks = [*node_blocks(records, info), *_tool_blocks(run, name, [r for r in records if r.status == "ok"])]
    if with_charts and any(isinstance(block, Chart) for block in blocks) and (obstacle := obstacle_to_drawing()):
        with_charts = False
        tell(f"Warning: {name}: {obstacle}")
        yield Paragraph([Text(obstacle)], "left-out")
    yield from (Paragraph([Text(parts)], "note") for parts in left_out_of(records))
    for number, block in enumerate(blocks[:_MOST_BLOCKS]):
        if isinstance(block, Finding):
            parts = [_text(part, info) for part in block.parts]
            yield Paragraph(marked_with_origins(parts), block.level)
        elif isinstance(block, Table):
            most = max(50, min(MOST_ROWS, int(cells_left / max(1, len(block.headings)))))
            cells_left -= min(most, len(block.rows)) * len(block.headings)
            yield from [_grid(block, info, most)] if block.rows else []
        elif with_charts and svg_left > 0:
            item = _figure(block, info, f"{anchor}-{number}")
            svg_left -= len(item.svg) if isinstance(item, Figure) else 0
            yield item
        elif with_charts:
            left_out += 1
    if left_out := left_out + max(0, len(blocks) - _MOST_BLOCKS):
        yield Paragraph([Text(f"{left_out} more charts and tables are left out to keep the page small.")], "left-out")


def _tool_blocks(run: Run, name: str, records: list[Record]) -> list[Block]:
    info = run.info.experiments[name]
    if not records:
        return [Finding("This experiment has no results.", level="warning")]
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


def _text(cell: Cell, info: ExperimentInfo) -> Text:
    if not isinstance(cell, Value):
        return Text(str(cell or ""))
    record, name = cell.record, cell.name
    if name in record.metrics and name not in record.params and name not in record.labels:
        return Text(show_field(record, name, info), [record], name, record.metrics[name])
    return Text(show_field(record, name, info))


def _grid(table: Table, info: ExperimentInfo, most: int) -> Grid:
    rows = [[[_text(cell, info)] for cell in row] for row in table.rows[:most]]
    note = table.note
    if len(table.rows) > most:
        note = f"Only the first {most:,} of {len(table.rows):,} rows are here. The CSV export has all records. {note}"
    headings = [heading(name, info) for name in table.headings]
    if "origin" in table.headings:  # it is added below
        column = list(table.headings).index("origin")
        headings, rows = headings[:column] + headings[column + 1 :], [row[:column] + row[column + 1 :] for row in rows]
    return Grid(table.title, *with_origins(headings, rows), note.strip(), table.folded)


def _figure(chart: Chart, info: ExperimentInfo, anchor: str) -> Figure | Paragraph:
    records, count = chart.records, len(chart.records if chart.rows is None else chart.rows)
    if count > 10 * _MOST_MARKS or (count > _MOST_MARKS and chart.rows is None):
        step = math.ceil(count / _MOST_MARKS)
        thinned = (
            replace(chart, records=records[::step]) if chart.rows is None else replace(chart, rows=chart.rows[::step])
        )
        chart = replace(thinned, note=f"Only one in {step} of its {count:,} points is drawn. {chart.note}")
    try:
        return Figure(chart.title, draw(chart, info, anchor), records, chart.note)
    except ValueError as error:
        tell(f"Warning: the chart '{chart.title}' failed: {error}")
        return Paragraph([Text(f"The chart '{chart.title}' could not be drawn.")], "left-out")
