"""compress.generate in the report."""

from collections.abc import Iterator

from postmoore.core.answers import counted, listed
from postmoore.core.blocks import Answer, Block, Section, Table, span, varying


def section(results: Section) -> Iterator[Block]:
    records = results.records
    fields = f"{counted(len(records), 'synthetic field')} ({listed(record.get('pattern') for record in records)})"
    yield Answer(f"This compares nothing: it made {fields} of ", *span(records, "original_bytes"), ".")
    columns = ["pattern", *varying(records), "shape", "original_bytes", "value_min", "value_max"]
    yield Table.of("The fields", records, columns, folded=True)
