"""collectives.import in the report."""

from collections.abc import Iterator

from postmoore.collectives.answers import answer
from postmoore.collectives.timings_section import charts, doubts, fallbacks, tables
from postmoore.core.blocks import Block, Section


def section(results: Section) -> Iterator[Block]:
    for part in (answer, charts, doubts, fallbacks, tables):
        yield from part(results.records)
