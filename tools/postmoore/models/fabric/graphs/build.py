"""From a `fabric` facet to its graph."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.text import numbered_lines
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs import ibnetdiscover, topology_conf, topology_yaml
from postmoore.models.fabric.graphs.dragonfly import dragonfly
from postmoore.models.fabric.graphs.fat_tree import fat_tree
from postmoore.models.fabric.graphs.network import Network, tier_of


def build_network(fabric: Fabric, nodes: int | None = None) -> Network:
    """`nodes` is the size of a job. A fat tree grows to hold it, and so does a switch of no stated size."""
    network: Network
    if fabric.topology == "fat-tree":
        network = fat_tree(fabric)
        if nodes and nodes > network.nodes:
            network = fat_tree(fabric.model_copy(update={"nodes": nodes, "levels": None}))
            network.remarks.append(f"the fabric is grown to hold the job: {network.shape}")
    elif fabric.topology == "dragonfly":
        a, g, h = fabric.routers_per_group or 1, fabric.groups or 1, fabric.global_links or 1
        network = dragonfly(a, g, h, fabric.nodes_per_switch, fabric.radix)
    elif fabric.topology == "site" and fabric.file:
        network = read_site(fabric.file)
    else:
        network = _single_switch(fabric.nodes or fabric.radix or nodes, fabric.radix)
    if nodes and nodes > network.nodes:
        raise InputError(f"the fabric ({network.shape}) has {network.nodes:,} nodes, and the job needs {nodes:,}")
    return network


def _single_switch(nodes: int | None, radix: int | None) -> Network:
    if nodes is None:
        raise InputError("the fabric has no size", fix="Give it `nodes`, or another topology.")
    if radix and nodes > radix:
        raise InputError(f"one switch of {radix} ports cannot hold {nodes:,} nodes", fix="Set `topology: fat-tree`.")
    return Network(
        shape="one switch",
        switches=1,
        links=np.zeros((0, 2), np.int64),
        is_optical=np.zeros(0, bool),
        switch_of_node=np.zeros(nodes, np.int64),
        radix=np.array([radix or nodes]),
    )


def read_site(path: Path) -> Network:
    plain = str.maketrans({"\xa0": " ", "\u201c": '"', "\u201d": '"'})
    indented = [line.translate(plain) for _, line in numbered_lines(path)]
    lines = [(number, line.strip()) for number, line in enumerate(indented, start=1)]
    ledger = Ledger.of_lines(path, lines)
    if any(ibnetdiscover.DEVICE.match(line) for _, line in lines):
        network = _in_order(_largest_part(ibnetdiscover.read_ibnetdiscover(lines, path, ledger)))
    elif any(topology_conf.SWITCH.search(line.partition("#")[0]) for _, line in lines):
        network = _largest_part(topology_conf.read_topology_conf(lines, path, ledger))
    elif any(re.search(r"\btopology\"?\s*:", line.partition("#")[0], re.I) for _, line in lines):
        network = _largest_part(topology_yaml.read_topology_yaml("\n".join(indented), path, ledger))
    else:
        fix = "Run `ibnetdiscover` without -p or -l, or `scontrol show topology`."
        cause = "is neither the output of ibnetdiscover nor a topology.conf or topology.yaml"
        raise InputError(cause, file=path, fix=fix)
    return replace(network, ledger=ledger)


def _in_order(network: Network) -> Network:
    """A scan starts anywhere. Schedulers number nodes by name, with n9 before n10."""
    keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in network.node_names]
    order = np.argsort(keys)
    names = [network.node_names[node] for node in order]
    return replace(network, switch_of_node=network.switch_of_node[order], node_names=names)


def _largest_part(network: Network) -> Network:
    """No job spans two fabrics."""
    parts, part_of = connected_components(network.adjacency)
    if parts == 1:
        return network
    is_kept = part_of == np.bincount(part_of[network.switch_of_node]).argmax()
    number, nodes, links = np.cumsum(is_kept) - 1, is_kept[network.switch_of_node], is_kept[network.links[:, 0]]
    remark = f"the file has {parts} separate fabrics: this is the largest, without {(~nodes).sum():,} other nodes"
    return Network(
        shape=network.shape,
        switches=int(is_kept.sum()),
        links=number[network.links[links]],
        is_optical=network.is_optical[links],
        switch_of_node=number[network.switch_of_node[nodes]],
        radix=None if network.radix is None else network.radix[is_kept],
        node_names=[name for name, kept in zip(network.node_names, nodes, strict=True) if kept],
        tiers=[tier_of(np.arange(is_kept.sum()), number[network.links[links]]) for _ in network.tiers],
        remarks=[*network.remarks, remark],
    )
