"""Reads Slurm's `topology.conf`, and the output of `scontrol show topology`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.hostlist import expand_hosts
from postmoore.core.ledger import Ledger
from postmoore.models.fabric.facet import MAX_NODES
from postmoore.models.fabric.graphs.network import MAX_LINKS, MAX_SWITCHES, Network, check_size

SWITCH = re.compile(r"(SwitchName|BlockName)\s*=", re.I)
_SETTING = re.compile(r'(\w+)\s*=\s*("[^"]*"|(?:[^\s=,]|,\s*(?!\w+\s*=))*,?)(?:\s+|$)')
_KEYS = ("SwitchName", "Switches", "Nodes", "LinkSpeed", "Level")


class Switch(NamedTuple):
    line: int
    name: str
    children: list[str]
    nodes: list[str]


def read_topology_conf(lines: list[tuple[int, str]], path: Path, ledger: Ledger) -> Network:
    def switches() -> Iterator[Switch]:
        for number, line in _statements(lines):
            try:
                yield Switch(number, *_switch(line))
            except InputError as error:
                raise InputError(error.cause, file=path, line=number, fix=error.fix) from error

    network = tree_of(switches(), path, "topology.conf")
    # Every statement has been read or refused by now.
    for number, line in lines:
        if line.startswith("#") and SWITCH.search(line):
            ledger.leave_out(number, "commented out")
        else:
            ledger.take(number)
    return network


def tree_of(described: Iterable[Switch], path: Path, source: str) -> Network:
    switches: dict[str, tuple[int, list[str]]] = {}
    switch_of_node: dict[str, int] = {}
    shared, empty, named = set(), [], 0
    for number, name, children, nodes in described:
        empty += [] if children or nodes else [name]
        if name in switches:
            raise InputError(f"names the switch '{name}' twice", file=path, line=number)
        shared |= {node for node in nodes if switch_of_node.setdefault(node, len(switches)) != len(switches)}
        switches[name] = (number, children)
        named += len(children) + len(nodes)
        check_size("nodes", len(switch_of_node), MAX_NODES)
        check_size("switches", len(switches), MAX_SWITCHES)
        check_size("cables", named, MAX_LINKS)
    index, links = {name: number for number, name in enumerate(switches)}, []
    for name, (number, children) in switches.items():
        for child in dict.fromkeys(children):
            if child not in index or child == name:
                cause = f"no other line describes the switch '{child}'"
                raise InputError(cause, file=path, line=number, fix=did_you_mean(child, index.keys() - {name}))
            links.append((index[name], index[child]))
    if not switch_of_node:
        raise InputError("lists no node", file=path, fix="A leaf's line is like SwitchName=s0 Nodes=n[1-16].")
    return Network(
        shape=f"site, from {source}",
        switches=len(index),
        links=np.array(links, np.int64).reshape(-1, 2),
        is_optical=np.ones(len(links), bool),
        switch_of_node=np.array(list(switch_of_node.values())),
        node_names=list(switch_of_node),
        remarks=[f"{source} does not count cables, so their number, bisection, cost and contention are unknown"]
        + ["a node on several switches is placed at its first"] * bool(shared)
        + (
            [f"the switch {empty[0]} has no nodes" + f", nor have {len(empty) - 1} more" * (len(empty) > 1)]
            if empty
            else []
        ),
    )


def _statements(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Without comments, and joined where a line ends in a backslash."""
    start, joined = 0, ""
    for number, line in [*lines, (0, "")]:
        text = line.partition("#")[0].strip()
        start, joined = start or number, joined + text.removesuffix("\\")
        if not text.endswith("\\"):
            yield from [(start, joined.strip())] if joined.strip() else []
            start, joined = 0, ""


def _switch(line: str) -> tuple[str, list[str], list[str]]:
    if line.lower().startswith("include"):
        raise InputError("includes another file", fix="Save the output of `scontrol show topology` instead.")
    if line.lower().startswith("block"):
        raise InputError("describes blocks, which name no switches", fix="Use the output of `ibnetdiscover`.")
    settings = {}
    for key, value in _SETTING.findall(line):
        if key.lower() not in map(str.lower, _KEYS):
            raise InputError(f"unknown key '{key}'", fix=did_you_mean(key, _KEYS))
        if key.lower() in settings:
            raise InputError(f"gives {key} twice", fix="Describe one switch on a line.")
        settings[key.lower()] = value.strip('"').removesuffix("(null)")
    if _SETTING.sub("", line) or not settings.get("switchname"):
        raise InputError("is not a switch", fix="Write it like SwitchName=s0 Nodes=n[1-16], or with Switches=s[0-3].")
    children = expand_hosts(settings.get("switches", ""))
    if children and settings.get("nodes") and "level" not in settings:
        raise InputError("has both Switches and Nodes, which Slurm refuses", fix="Give the nodes a leaf of their own.")
    # scontrol lists all the nodes below an upper switch.
    return settings["switchname"], children, [] if children else expand_hosts(settings.get("nodes", ""))
