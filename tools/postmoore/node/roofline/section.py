"""node.roofline in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Section, Table, grouped, varying
from postmoore.core.records import WARNING
from postmoore.node.roof import BYTES, FLOPS, PEAK, roofline_chart

COLUMNS = ("result", "reached" + BYTES, "reached" + FLOPS, "intensity", "roof_threads", "bound_by", "roof_fraction")


def section(results: Section) -> Iterator[Block]:
    if placed := [record for record in results.records if "intensity" in record.metrics]:
        yield roofline_chart([under_roof[0] for under_roof in grouped(placed, ["target", PEAK])], placed)
    columns = ["target", *varying(results.records), *COLUMNS, WARNING]
    yield Table.of("The share of the roof", results.records, columns)
