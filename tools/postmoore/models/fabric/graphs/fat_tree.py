"""Fat trees. Only the leaves taper, and a tree that is not full has only the switches that it needs."""

import math
from dataclasses import dataclass

import numpy as np

from postmoore.core.errors import InputError
from postmoore.models.fabric.facet import MAX_NODES, Fabric
from postmoore.models.fabric.graphs.network import MAX_LINKS, Integers, Network, Tier, check_size

_RADIX = 36


@dataclass(eq=False, kw_only=True)
class FatTree(Network):
    def hops(self, sources: Integers, destinations: Integers) -> Integers:
        """Up and down one level for each tier that parts the two."""
        parted = [tier.of_switch[sources] != tier.of_switch[destinations] for tier in self.tiers]
        return np.asarray(2 * np.sum(parted, axis=0))


def fat_tree(fabric: Fabric) -> FatTree:
    radix = fabric.radix or _RADIX
    half = radix // 2
    down = fabric.nodes_per_switch or int(radix * fabric.taper / (fabric.taper + 1))
    up = math.ceil(down / fabric.taper - 1e-9)
    if radix < 4 or down + up > radix:
        cause = f"a fat tree's leaf with {down} nodes and {up} uplinks needs {max(4, down + up)} ports, not {radix}"
        raise InputError(cause, fix="Change `radix`, `taper` or `nodes_per_switch`.")
    levels = fabric.levels or 2
    while not fabric.levels and down * half ** (levels - 2) * radix < (fabric.nodes or 0):
        levels += 1
    capacity = down * half ** (levels - 2) * radix
    nodes = fabric.nodes or capacity
    if nodes > capacity:
        cause = f"a fat tree of {levels} levels with {down} nodes on a leaf reaches {capacity:,} nodes, not {nodes:,}"
        raise InputError(cause, fix="Add a level, or leave `levels` out.")
    check_size("nodes", nodes, MAX_NODES)

    # A pod is a leaf at first, and then all that hangs under one row of `width` switches.
    leaves = pods = -(-nodes // down)
    first, width, pod_of_leaf, links, tiers = 0, 1, np.arange(leaves), [], []
    for level in range(2, levels + 1):
        exits = width * up
        check_size("cables", pods * exits * (levels - 1), MAX_LINKS)
        tiers.append(Tier(pod_of_leaf, np.full(pods, exits)))
        pod, cable = np.divmod(np.arange(pods * exits), exits)
        # A top switch with ports to spare takes several cables from each pod.
        above = cable // (radix // pods) if level == levels else pod // half * exits + cable
        links.append(np.column_stack([first + pod * width + cable // up, first + pods * width + above]))
        first, pods, width, up, pod_of_leaf = first + pods * width, -(-pods // half), exits, half, pod_of_leaf // half
    cables = np.concatenate(links)
    switches = int(cables.max()) + 1
    return FatTree(
        shape=f"fat tree, {levels} levels, {down} nodes a leaf" + f", taper {fabric.taper:g}" * (fabric.taper > 1),
        switches=switches,
        links=cables,
        is_optical=np.ones(len(cables), bool),
        switch_of_node=np.arange(nodes) // down,
        radix=np.full(switches, radix),
        tiers=tiers,
    )
