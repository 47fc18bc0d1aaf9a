"""collectives.topology: a result for the target's fabric, or for each dragonfly of a size."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from postmoore.collectives.topology.designs import cheapest_dragonflies
from postmoore.collectives.topology.experiment import TopologyParams
from postmoore.collectives.topology.measures import measure
from postmoore.collectives.topology.throughput import throughputs
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.output import show
from postmoore.core.records import Label, Result
from postmoore.core.targets import Target
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.build import build_network
from postmoore.models.fabric.graphs.dragonfly import Dragonfly
from postmoore.models.fabric.graphs.network import Network

# The paper's cubic rests on two prices, of 24 and 48 ports, and it uses it up to here.
_MOST_PRICED_PORTS = 128


def check(params: TopologyParams, target: Target) -> None:
    if not params.dragonflies:
        if "fabric" not in target.facets:
            fix = "Give a target such as sharp-128, a topology's keys, a site's --file, or --dragonflies."
            raise InputError(f"target '{target.name}' has no `fabric` facet", fix=fix)
        build_network(target.facet("fabric"))


def run(params: TopologyParams, context: Context) -> Iterator[Result]:
    fabric = context.target.facet("fabric") if "fabric" in context.target.facets else Fabric()
    if not params.dragonflies:
        yield _result(build_network(fabric), fabric, {"radices": None, "designs": None})
        return
    networks = list(islice(cheapest_dragonflies(params.dragonflies, params.radices, fabric), params.designs))
    if not networks:
        cause = f"no dragonfly of routers with {show(params.radices)} ports carries {params.dragonflies:,} nodes"
        raise InputError(cause, fix="Offer larger ones in --radices.")
    for number, network in enumerate(networks, start=1):
        yield _result(network, fabric, {"design": number})


def _result(network: Network, fabric: Fabric, params: dict[str, Any]) -> Result:
    metrics, remarks = measure(network, fabric), list(network.remarks)
    labels: dict[str, Label] = {"shape": network.shape, **(network.ledger.labels() if network.ledger else {})}
    if isinstance(network, Dragonfly):
        metrics |= throughputs(network)
        labels |= {"a": network.a, "g": network.g, "h": network.h, "p": network.nodes // network.switches}
    if metrics.get("ports", 0) > _MOST_PRICED_PORTS:
        del metrics["cost_usd"], metrics["cost_per_node_usd"]
        remarks.append(f"the cost model does not reach switches of more than {_MOST_PRICED_PORTS} ports")
    elif "cost_usd" in metrics:
        labels |= fabric.model_dump(include=set(Fabric.PRICES))
    return Result(params=params, labels=labels | ({"note": "; ".join(remarks)} if remarks else {}), metrics=metrics)
