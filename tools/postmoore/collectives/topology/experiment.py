"""collectives.topology: its parameters, metrics and section."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from postmoore.collectives.citations import DRAGONFLY_PAPER
from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import Count, OneOrMore, Params
from postmoore.core.records import Metric
from postmoore.models.fabric.facet import MAX_NODES


class TopologyParams(Params):
    dragonflies: Annotated[Count, Field(ge=2, le=MAX_NODES)] | None = None
    """Lists the cheapest dragonflies with at least this many nodes, in place of the target's own topology."""
    radices: Annotated[tuple[Annotated[Count, Field(ge=2, le=128)], ...], OneOrMore, Field(min_length=1)] = (
        36, 48, 60, 72,
    )  # fmt: skip
    """The routers that those dragonflies can have, by their ports."""
    designs: Annotated[Count, Field(ge=1)] = 15
    """How many of them to list."""


_THROUGHPUTS = {
    f"{traffic}_{routing.lower()}_throughput": Metric(label=f"{traffic.capitalize()}, {routing}", better="higher")
    for routing in ("minimal", "Valiant")
    for traffic in ("uniform", "worst")
}
METRICS = {
    "cost_per_node_usd": Metric(label="Cost a node ($)", better="lower"),
    "cost_usd": Metric(label="Cost ($)", better="lower"),
    "node_count": Metric(label="Nodes"),
    "switches": Metric(label="Switches"),
    "ports": Metric(label="Ports"),
    "diameter": Metric(label="Diameter", better="lower"),
    "mean_hops": Metric(label="Mean hops", better="lower"),
    "bisection_links": Metric(label="Bisection cables", better="higher"),
    "bisection_fraction": Metric(label="Of full bisection", better="higher"),
    "bisection_bytes_per_s": Metric(label="Bisection bandwidth", better="higher"),
    "node_cables": Metric(label="Node cables"),
    "electrical_cables": Metric(label="Electrical cables"),
    "optical_cables": Metric(label="Optical cables"),
} | _THROUGHPUTS
_SIZE = ("node_count", "switches", "ports", "electrical_cables", "optical_cables", "cost_usd", "cost_per_node_usd")
_QUALITY = ("diameter", "mean_hops", "bisection_links", "bisection_fraction", "bisection_bytes_per_s", *_THROUGHPUTS)


def section(results: Section) -> Iterator[Block]:
    records = results.records
    for own in grouped(records, ["note"]):
        yield from [Finding(f"On {own[0].target}, {own[0].get('note')}.")] if own[0].get("note") else []
    names = [*(name for name in varying(records) if name != "design"), "shape"]
    note = "Prices are of 2017, for switches and the cables between them."
    yield Table.of("Size and cost", records, [*names, *_SIZE], note)
    note = "Hops are between switches. Throughput is the share of its link's rate that every node can send."
    yield Table.of("Distance and throughput", records, [*names, *_QUALITY], note)
    for own in grouped((record for record in records if "design" in record.params), ["point"]):
        yield Finding(
            f"The cheapest for {own[0].params['dragonflies']:,} nodes is the {own[0].get('shape')}, at $",
            Value(own[0], "cost_per_node_usd"),
            " a node. Under uniform traffic and minimal routing its nodes can send ",
            Value(own[0], "uniform_minimal_throughput"),
            " of their links' rate.",
        )
    if len(listed := [record for record in records if "design" in record.params]) > 1:
        axes = {"x": "cost_per_node_usd", "y": "uniform_minimal_throughput"}
        encoding = {at: {"field": name, "type": "quantitative", "scale": {"zero": False}} for at, name in axes.items()}
        encoding |= {"color": {"field": "ports", "type": "nominal"}}
        spec = {"mark": {"type": "point", "filled": True, "size": 60}, "encoding": encoding}
        yield Chart("Throughput against cost", spec, listed)


_METHOD = (
    "Distances count the cables between two switches that have nodes, on the graph as it is wired. The bisection "
    "is the smallest cut over a few ways to halve the nodes, so the true one can be smaller. Cost is that of the "
    "dragonfly paper, in US dollars of 2017: a cubic in the ports of each switch, and a price for each cable "
    "between switches, without the nodes' own. Cables within a dragonfly's group count as electrical, and all "
    "others as optical. Throughput is the rate at which the busiest cable is full. Minimal routing splits evenly "
    "over shortest paths, and Valiant's goes by way of a random router. The worst case is the harder of each "
    "group sending to one other group, and each router to one neighbour."
)

EXPERIMENT = Experiment(
    title="Distances, bisection and cost of a fabric, and the cheapest dragonflies of a size",
    params=TopologyParams,
    run="postmoore.collectives.topology.run:run",
    origin="modelled",
    metrics=METRICS,
    planning=Planning(check="postmoore.collectives.topology.run:check", default_target="unstated"),
    needs=Needs(facets=("fabric",)),
    comparing=Comparing(coordinates=("design",)),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=(DRAGONFLY_PAPER,),
    ),
    cli=CommandLine(
        facet_options={
            name: f"fabric.{name}"
            for name in (
                *("topology", "nodes", "radix", "levels", "taper", "nodes_per_switch"),
                *("routers_per_group", "groups", "global_links", "file", "optical_price"),
            )
        },
        columns=("shape", *_SIZE, *_QUALITY),
        example="postmoore collectives topology --dragonflies 10000",
    ),
)
