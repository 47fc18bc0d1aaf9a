"""node.save in the report."""

from collections.abc import Iterator

from postmoore.core.answers import counted, listed
from postmoore.core.blocks import Answer, Block, Section, Table, varying
from postmoore.core.records import WARNING


def section(results: Section) -> Iterator[Block]:
    records = results.records
    figures = list(dict.fromkeys(name for record in records for name in record.metrics))
    targets = listed(record.target for record in records)
    yield Answer(f"This compares nothing: it saved {counted(len(figures), 'figure')} of {targets} for models to use.")
    yield Table.of("What was saved", records, ["target", *varying(records), *figures, "note", WARNING])
