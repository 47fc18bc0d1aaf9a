"""collectives.topology in the report."""

from collections.abc import Iterator

from postmoore.collectives.topology.metrics import QUALITY, SIZE
from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, grouped, varying


def section(results: Section) -> Iterator[Block]:
    records = results.records
    for group in grouped(records, ["note"]):
        yield from [Finding(f"On {group[0].target}, {group[0].get('note')}.")] if group[0].get("note") else []
    names = [*(name for name in varying(records) if name != "design"), "shape"]
    note = "Prices are of 2017, for switches and the cables between them."
    yield Table.of("Size and cost", records, [*names, *SIZE], note)
    note = "Hops are between switches. Throughput is the share of its link's rate that every node can send."
    yield Table.of("Distance and throughput", records, [*names, *QUALITY], note)
    for group in grouped((record for record in records if "design" in record.params), ["point"]):
        yield Finding(
            f"The cheapest for {group[0].params['dragonflies']:,} nodes is the {group[0].get('shape')}, at $",
            Value(group[0], "cost_per_node_usd"),
            " a node. Under uniform traffic and minimal routing its nodes can send ",
            Value(group[0], "uniform_minimal_throughput"),
            " of their links' rate.",
        )
    if len(listed := [record for record in records if "design" in record.params]) > 1:
        axes = {"x": "cost_per_node_usd", "y": "uniform_minimal_throughput"}
        encoding = {at: {"field": name, "type": "quantitative", "scale": {"zero": False}} for at, name in axes.items()}
        encoding |= {"color": {"field": "ports", "type": "nominal"}}
        spec = {"mark": {"type": "point", "filled": True, "size": 60}, "encoding": encoding}
        yield Chart("Throughput against cost", spec, listed)
