"""A recording in the report."""

from collections.abc import Iterator

from postmoore.app.trace.params import TOTALS
from postmoore.app.trace.sentences import mpi_share, warnings
from postmoore.core.blocks import Block, Section, Table, varying


def section(results: Section) -> Iterator[Block]:
    yield mpi_share(results.records)
    yield from warnings(results.records)
    yield Table.of("Recordings", results.records, [*varying(results.records), *TOTALS, "clock_used"])
