"""compress.estimate in the report."""

from collections.abc import Iterator

from postmoore.compress.forecast.savings import savings
from postmoore.core.blocks import Block, Section


def section(results: Section) -> Iterator[Block]:
    return savings(results)
