"""Where the ranks of a job lie in a fabric, and the tree of switches that aggregates for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from postmoore.core.errors import InputError, did_you_mean
from postmoore.models.fabric.graphs.network import Integers, Network

_MOST_SWEEPS = 8


@dataclass(frozen=True)
class Tree:
    depth: Integers  # of each switch below the root, and -1 outside the tree
    parent: Integers


@dataclass(eq=False)
class Allocation:
    """Of the first communicator. The others are taken to lie alike."""

    network: Network
    node: Integers  # of each rank, counted within the job
    socket: Integers  # of each rank, counted within the job
    switch: Integers  # of each rank
    communicators: int
    communicators_on_a_node: int

    @property
    def ranks(self) -> int:
        return len(self.node)

    @cached_property
    def nodes(self) -> int:
        return 1 + int(np.count_nonzero(np.diff(self.node)))

    @cached_property
    def tree(self) -> Tree:
        """Shortest paths from the switch that is nearest to all of the job's."""
        network, leaves = self.network, np.unique(self.switch)
        # Each sweep adds the leaf that is farthest from the last guess, until a guess is as good as it seemed.
        bound = network.distances_from(int(leaves[0]))
        for _ in range(_MOST_SWEEPS):
            depth = network.distances_from(int(bound.argmin()))
            if depth[leaves].max() == bound.min():
                break
            bound = np.maximum(bound, network.distances_from(int(leaves[depth[leaves].argmax()])))
        child, above = network.adjacency.tocoo().coords
        upward = depth[above] == depth[child] - 1
        parent = np.full(network.switches, network.switches)
        np.minimum.at(parent, child[upward], above[upward])
        is_used = np.isin(np.arange(network.switches), leaves)
        for level in range(int(depth[leaves].max()), 0, -1):
            is_used[parent[is_used & (depth == level)]] = True
        return Tree(np.where(is_used, depth, -1), parent)


def allocate(network: Network, chosen: Integers, ranks: int, communicators: int = 1, sockets: int = 1) -> Allocation:
    """Ranks fill the `chosen` nodes in equal blocks. Rank r is in communicator r modulo their number."""
    rank, each = np.arange(0, ranks, communicators), -(-ranks // len(chosen))
    node = rank * len(chosen) // ranks
    place = rank + (-node * ranks // len(chosen))
    socket = node * sockets + place * sockets // each
    switch = network.switch_of_node[chosen[node]]
    return Allocation(network, node, socket, switch, communicators, min(communicators, each))


def choose_nodes(network: Network, count: int, placement: str, names: Sequence[str] = ()) -> Integers:
    if names:
        if not network.node_names:
            raise InputError("only a site's fabric has node names", fix="Use `placement`, or set `fabric.file`.")
        index = {name: number for number, name in enumerate(network.node_names)}
        if unknown := next((name for name in names if name not in index), None):
            raise InputError(f"the fabric has no node '{unknown}'", fix=did_you_mean(unknown, index))
        return np.array([index[name] for name in names])
    if placement == "spread":
        return np.arange(count) * network.nodes // count
    if placement == "random":
        return np.random.default_rng(0).permutation(network.nodes)[:count]
    return np.arange(count)
