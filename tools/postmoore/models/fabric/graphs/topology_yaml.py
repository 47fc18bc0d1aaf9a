"""Reads a tree from Slurm's `topology.yaml`."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.hostlist import expand_hosts
from postmoore.core.ledger import Ledger
from postmoore.models.fabric.graphs.network import Network
from postmoore.models.fabric.graphs.topology_conf import Switch, tree_of

_KEYS = ("switch", "children", "nodes")


def read_topology_yaml(text: str, path: Path, ledger: Ledger) -> Network:
    """The cluster's default topology, which is the first unless one says so."""
    try:
        topologies = _items(yaml.compose(text, yaml.BaseLoader), path)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"is not valid YAML: {getattr(error, 'problem', 'it cannot be parsed')}"
        raise InputError(cause, file=path, line=mark and mark.line + 1) from error
    described = [_keys(topology, path) for topology in topologies]
    flags = [_text(keys.get("cluster_default"), path).lower() in ("true", "yes", "on") for keys in described]
    chosen = flags.index(True) if any(flags) else 0
    starts = [topology.start_mark.line + 1 for topology in topologies]
    for line in list(ledger.left_out):
        if max(sum(start <= int(line) for start in starts) - 1, 0) == chosen:
            ledger.take(line)
        else:
            ledger.leave_out(line, "not the cluster's default topology")
    if "tree" not in described[chosen]:
        fix = "Use the output of `ibnetdiscover`."
        raise InputError("the default topology is no tree of switches", file=path, line=starts[chosen], fix=fix)
    switches = _items(_keys(described[chosen]["tree"], path).get("switches"), path)
    return tree_of(_switches(switches, path), path, "topology.yaml")


def _switches(entries: list[yaml.Node], path: Path) -> Iterator[Switch]:
    for entry in entries:
        line, given = entry.start_mark.line + 1, {key: _text(value, path) for key, value in _keys(entry, path).items()}
        try:
            if unknown := [key for key in given if key not in _KEYS]:
                raise InputError(f"unknown key '{unknown[0]}'", fix=did_you_mean(unknown[0], _KEYS))
            if not given.get("switch") or (given.get("children") and given.get("nodes")):
                raise InputError("needs a `switch`, with either `children` or `nodes`")
            children, nodes = (expand_hosts(given.get(key, "")) for key in _KEYS[1:])
        except InputError as error:
            raise InputError(error.cause, file=path, line=line, fix=error.fix) from error
        yield Switch(line, given["switch"], children, nodes)


def _items(node: yaml.Node | None, path: Path) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode) or not node.value:
        raise _misshapen(node, "a list of topologies, and in a tree a list of `switches`", path)
    return list(node.value)


def _keys(node: yaml.Node, path: Path) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _misshapen(node, "`key: value` lines", path)
    keys = {_text(key, path).lower(): value for key, value in node.value}
    if len(keys) < len(node.value):
        raise _misshapen(node, "each key once", path)
    return keys


def _text(node: yaml.Node | None, path: Path) -> str:
    if node and not isinstance(node, yaml.ScalarNode):
        raise _misshapen(node, 'text, such as "n[1-4]"', path)
    return str(node.value) if node else ""


def _misshapen(node: yaml.Node | None, expected: str, path: Path) -> InputError:
    return InputError(f"expected {expected}", file=path, line=node.start_mark.line + 1 if node else None)
