"""A generated trace in the report."""

from collections.abc import Iterator

from postmoore.app.trace.params import TOTALS
from postmoore.app.trace.sentences import mpi_share
from postmoore.core.blocks import Block, Section, Table, varying


def section(results: Section) -> Iterator[Block]:
    yield mpi_share(results.records)
    yield Table.of("Traces", results.records, ["pattern", *varying(results.records), *TOTALS])
