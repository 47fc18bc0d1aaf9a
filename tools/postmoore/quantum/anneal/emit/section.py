"""anneal.emit in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Section, Table, varying
from postmoore.core.records import WARNING
from postmoore.quantum.anneal.blocks import STREAM_COLUMNS, conventions, embedding_maps, fewest_qubits

_LOSSES = ("lost_couplings", "lost_biases", "objective_error_bound")


def section(results: Section) -> Iterator[Block]:
    records = results.records
    yield from fewest_qubits(records)
    yield from conventions(records)
    yield Table.of(
        "The streams", records, [*varying(records), "variables", *STREAM_COLUMNS, "stream_bytes", *_LOSSES, WARNING]
    )
    yield from embedding_maps(results, records)
