"""`import` in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Finding, Section, Table, grouped, varying
from postmoore.core.records import WARNING
from postmoore.external import figures
from postmoore.external.import_.params import ImportParams


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    metrics = list(dict.fromkeys(name for record in records for name in record.metrics))
    settings = [name for record in records for name in record.params if name not in ImportParams.model_fields]
    yield from figures.answer(results, metrics)
    for first, *_ in grouped((record for record in records if "footnotes" in record.labels), ["file"]):
        yield Finding(f"Below the table in {first.params['file']} stands: {first.labels['footnotes']}")
    yield from figures.charts(records, metrics)
    yield Table.of(
        "The figures as stated", records, ["target", *varying(records), *settings, *metrics, "note", WARNING]
    )
