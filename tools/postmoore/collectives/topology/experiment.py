"""collectives.topology: its parameters and method."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from postmoore.collectives.topology.metrics import METRICS, QUALITY, SIZE
from postmoore.collectives.topology.section import section
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import Count, OneOrMore, Params
from postmoore.core.records import Record
from postmoore.models.fabric.facet import MAX_NODES, Fabric


class TopologyParams(Params):
    dragonflies: Annotated[Count, Field(ge=2, le=MAX_NODES)] | None = None
    """Lists the cheapest dragonflies with at least this many nodes, in place of the target's own topology."""
    radices: Annotated[tuple[Annotated[Count, Field(ge=2, le=128)], ...], OneOrMore, Field(min_length=1)] = (
        36, 48, 60, 72,
    )  # fmt: skip
    """The routers that those dragonflies can have, by their ports."""
    designs: Annotated[Count, Field(ge=1)] = 15
    """How many of them to list."""


def add_costs(record: Record, target: Mapping[str, Any]) -> None:
    """Puts the target's cable prices in the place of those with which the point ran."""
    if "cost_usd" not in record.metrics or "design" in record.params:  # a new price searches the designs anew
        return
    metrics, nodes = record.metrics, record.metrics["node_count"]
    for name, cables in (("electrical_price", "electrical_cables"), ("optical_price", "optical_cables")):
        # The first release stored no prices. It had them in the key, so a record that is still found had the defaults.
        earlier = float(record.labels.get(name, Fabric.model_fields[name].default))
        record.labels[name] = price = target.get("fabric", {}).get(name, earlier)
        if price != earlier:
            cost = metrics["cost_per_node_usd"] * nodes + (price - earlier) * metrics[cables]
            metrics |= {"cost_usd": round(cost), "cost_per_node_usd": cost / nodes}


_PAPER = (
    "M. Y. Teh, J. J. Wilke, K. Bergman and S. Rumley, Design Space Exploration of the Dragonfly Topology, "
    "ISC High Performance 2017 Workshops, LNCS 10524"
)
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
    needs=Needs(facets=("fabric",), prices=lambda params: bool(params.dragonflies)),
    comparing=Comparing(coordinates=("design",), add_costs=add_costs),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=(_PAPER,),
    ),
    cli=CommandLine(
        facet_options={
            name: f"fabric.{name}"
            for name in (
                *("topology", "nodes", "radix", "levels", "taper", "nodes_per_switch"),
                *("routers_per_group", "groups", "global_links", "file", "optical_price"),
            )
        },
        columns=("shape", *SIZE, *QUALITY),
        example="postmoore collectives topology --dragonflies 10000",
    ),
)
