"""gate.verify in the report."""

from collections.abc import Iterator

from postmoore.core.answers import counted
from postmoore.core.blocks import Answer, Block, Section, Table, Value, grouped, varying
from postmoore.core.records import WARNING


def section(results: Section) -> Iterator[Block]:
    """A stream that differs from its circuit is a failed record, which the report lists itself."""
    records = results.records
    largest = max(records, key=lambda record: record.metrics["stream_bytes"])
    streams = f"{counted(len(records), 'stream')} in {counted(len(grouped(records, ['isa'])), 'format')}"
    yield Answer(
        f"{streams} passed the check against the circuit; the largest has ", Value(largest, "stream_bytes"), "."
    )
    labels = [name for record in records for name in record.labels if name != WARNING]
    columns = ["target", *varying(records), *labels, "stream_bytes", "max_angle_error_rad", "angle_precision_rad"]
    yield Table.of("What was checked", records, [*columns, WARNING])
