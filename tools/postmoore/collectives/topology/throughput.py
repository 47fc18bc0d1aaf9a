"""What share of their links' rate the nodes of a dragonfly can send, from the load on its busiest cable."""

import numpy as np
from numpy.typing import NDArray

from postmoore.models.fabric.graphs.dragonfly import Dragonfly

Floats = NDArray[np.float64]


def throughputs(network: Dragonfly) -> dict[str, float]:
    a, g, p = network.a, network.g, network.nodes / network.switches
    router = np.arange(network.switches)
    uniform = _busiest(network, np.full((network.switches, a), p / network.switches))
    # The hardest of two kinds of pattern: a whole router sends to its neighbour, or a whole group to one other.
    worst = p * (a > 1)
    if g > 1:
        ends = network.links[network.is_optical] // a
        cables = np.bincount(np.concatenate([ends[:, 0] - ends[:, 1], ends[:, 1] - ends[:, 0]]) % g, minlength=g)
        away = network.hops(router[:, None], router[:a]).reshape(g, -1).mean(axis=1)
        for group in {1 + int(cables[1:].argmin()), 1 + int(away[1:].argmax())}:
            worst = max(worst, _busiest(network, np.outer(router // a == group, np.full(a, p / a))))
    # By way of a random router, any pattern becomes two uniform ones.
    loads = {"uniform_minimal": uniform, "worst_minimal": worst}
    loads |= {"uniform_valiant": 2 * uniform, "worst_valiant": 2 * uniform}
    return {f"{name}_throughput": min(1.0, 1 / load) for name, load in loads.items()}


def _busiest(network: Dragonfly, demand: Floats) -> float:
    """`demand` is what each router sends to each of group 0. The other groups get the same, shifted round."""
    a, g, graph = network.a, network.g, network.adjacency.tocoo()
    if not network.is_symmetric:
        each = (_loads(network, np.roll(demand, a * group, axis=0), group) for group in range(g))
        return float(sum(each, np.zeros(graph.nnz)).max())
    source, target = graph.coords
    alike = (source % a * a + target % a) * g + (target // a - source // a) % g
    return float(np.bincount(np.unique(alike, return_inverse=True)[1], _loads(network, demand, 0)).max())


def _loads(network: Dragonfly, demand: Floats, group: int) -> Floats:
    """On each cable. Every router splits its flow evenly over the cables that lead closer."""
    graph, count = network.adjacency.tocoo(), network.switches
    source, target = graph.coords
    loads = np.zeros(graph.nnz)
    for column in range(network.a):
        distance = network.hops(np.array(group * network.a + column), np.arange(count))
        flow = demand[:, column].copy()
        closer = np.flatnonzero(distance[source] > distance[target])
        ways = np.bincount(source[closer], graph.data[closer], count)
        for level in range(int(distance.max()), 0, -1):
            edges = closer[distance[source[closer]] == level]
            each = flow[source[edges]] / ways[source[edges]]
            loads[edges] += each
            flow += np.bincount(target[edges], each * graph.data[edges], count)
    return loads
