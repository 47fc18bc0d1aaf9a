"""node.roofline in the report."""

from collections.abc import Iterator

from postmoore.core.answers import ranked
from postmoore.core.blocks import Answer, Block, Section, Table, Value, grouped, varying
from postmoore.core.records import WARNING
from postmoore.node.roof import BYTES, FLOPS, PEAK, roofline_chart

COLUMNS = ("result", "reached" + BYTES, "reached" + FLOPS, "intensity", "roof_threads", "bound_by", "roof_fraction")


def section(results: Section) -> Iterator[Block]:
    first, *rest = ranked(results.records, "roof_fraction", ["id"], highest=True)
    roof = f" of what {first.labels['bound_by']} allows on {first.target}"
    most = f", the most of {len(rest) + 1} results" * bool(rest)
    name = str(first.params["result"]).partition(":")[0]
    yield Answer(f"{name} reaches a share of ", Value(first, "roof_fraction"), f"{roof}{most}.")
    if placed := [record for record in results.records if "intensity" in record.metrics]:
        yield roofline_chart([under_roof[0] for under_roof in grouped(placed, ["target", PEAK])], placed)
    columns = ["target", *varying(results.records), *COLUMNS, WARNING]
    yield Table.of("The share of the roof", results.records, columns)
