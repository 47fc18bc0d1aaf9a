"""collectives.topology in the report."""

from collections.abc import Iterator, Sequence

from postmoore.collectives.topology.metrics import QUALITY, SIZE
from postmoore.core.answers import bar_chart, ranked
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, case_of, grouped, varying
from postmoore.core.records import Record


def section(results: Section) -> Iterator[Block]:
    records = results.records
    yield from _answer(records)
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
    if len(designs := [record for record in records if "design" in record.params]) > 1:
        axes = {"x": "cost_per_node_usd", "y": "uniform_minimal_throughput"}
        encoding = {at: {"field": name, "type": "quantitative", "scale": {"zero": False}} for at, name in axes.items()}
        encoding |= {"color": {"field": "ports", "type": "nominal"}}
        spec = {"mark": {"type": "point", "filled": True, "size": 60}, "encoding": encoding}
        yield Chart("Throughput against cost", spec, designs)


def _answer(records: Sequence[Record]) -> Iterator[Block]:
    """By the cost for each node, as the networks may differ in size."""
    cost = "cost_per_node_usd"
    priced = ranked(records, cost, ["id"])
    if not priced:
        first = records[0]
        yield Answer(
            f"The network of {first.target} joins ",
            Value(first, "node_count"),
            " nodes with ",
            Value(first, "switches"),
            " switches.",
        )
        return

    def name(record: Record) -> str:
        return f"the {record.get('shape')}" + f" of {record.target}" * ("target" in varying(records))

    first, *rest = priced
    size = f"{first.metrics['node_count']:,.0f} nodes"
    if rest:
        lead = f"Of {len(priced):,} networks, {name(first)} costs least for each of its {size}: $"
        yield Answer(lead, Value(first, cost), ", against $", Value(rest[0], cost), " for the next.")
        if "design" not in first.params:
            yield bar_chart(
                "Cost for each node",
                priced,
                cost,
                lambda r: f"{case_of(r, varying(records))}: {r.get('shape')}",
                "network",
            )
    else:
        yield Answer(f"With {size}, {name(first)} costs $", Value(first, cost), " a node, at the prices of 2017.")
