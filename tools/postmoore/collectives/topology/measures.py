"""A network's distances, bisection and cost."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import laplacian, maximum_flow
from scipy.sparse.linalg import eigsh

from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.dragonfly import Dragonfly
from postmoore.models.fabric.graphs.fat_tree import FatTree
from postmoore.models.fabric.graphs.network import Integers, Network

Ports = TypeVar("Ports", float, NDArray[np.float64])


def router_cost(ports: Ports) -> Ports:
    """In US dollars of 2017: equation 9 of Teh et al."""
    return 0.0901 * ports**3 - 9.73 * ports**2 + 477 * ports


def measure(network: Network, fabric: Fabric) -> dict[str, float]:
    diameter, mean = distances(network)
    metrics: dict[str, float] = {"node_count": network.nodes, "switches": network.switches}
    metrics |= {"diameter": diameter, "mean_hops": mean}
    if network.radix is None:
        return metrics
    optical = int(network.is_optical.sum())
    electrical = len(network.links) - optical
    cost = router_cost(network.radix.astype(float)).sum()
    cost += electrical * fabric.electrical_price + optical * fabric.optical_price
    metrics |= {"ports": int(network.radix.max()), "node_cables": network.adapters or network.nodes}
    metrics |= {"electrical_cables": electrical, "optical_cables": optical}
    metrics |= {"cost_usd": round(cost), "cost_per_node_usd": cost / network.nodes}
    if network.nodes > 1:
        metrics["bisection_links"] = links = bisection(network)
        metrics["bisection_fraction"] = links / (network.nodes // 2)
        metrics |= {"bisection_bytes_per_s": links * fabric.link_bandwidth} if fabric.link_bandwidth else {}
    return metrics


def distances(network: Network) -> tuple[int, float]:
    """The most and the mean number of cables between two different switches that have nodes."""
    leaves = np.unique(network.switch_of_node)
    most = total = 0
    for sources in np.array_split(leaves, 1 + len(leaves) ** 2 // 2**20):
        hops = network.hops(sources[:, None], leaves)
        most, total = max(most, int(hops.max())), total + int(hops.sum())
    return most, total / max(1, len(leaves) * (len(leaves) - 1))


def bisection(network: Network) -> int:
    """The fewest cables that part the nodes in halves, over a few likely halves. The true minimum is NP-hard."""
    return min(_cut(network, order) for order in _orders(network))


def _orders(network: Network) -> Iterator[Integers]:
    switches = network.switch_of_node
    yield np.sort(switches)
    if isinstance(network, Dragonfly):
        yield switches[np.argsort(switches % network.a, kind="stable")]
    if network.switches > 3 and not isinstance(network, FatTree):
        # The Fiedler vector, as the second largest eigenvector of a shifted Laplacian, which needs no factoring.
        matrix = laplacian(network.adjacency.astype(float))
        shifted = 2 * matrix.diagonal().max() * sparse.eye_array(network.switches) - matrix
        start = np.random.default_rng(0).random(network.switches)
        vector = eigsh(shifted, 2, which="LA", v0=start, tol=1e-6)[1][:, 0]
        yield switches[np.argsort(vector[switches], kind="stable")]


def _cut(network: Network, order: Integers) -> int:
    """The flow from the first half of the nodes, given by their switches, to the second."""
    count = network.switches
    first, second = (np.bincount(half, minlength=count) for half in np.split(order, [len(order) // 2]))
    graph = sparse.block_array(
        [
            [network.adjacency, None, sparse.csr_array(second[:, None])],
            [sparse.csr_array(first[None, :]), sparse.csr_array((1, 1)), None],
            [None, None, sparse.csr_array((1, 1))],
        ],
        format="csr",
        dtype=np.int32,
    )
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    return int(maximum_flow(graph, count, count + 1).flow_value)
