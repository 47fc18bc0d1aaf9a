"""Where a trace's ranks lie on the fabric, and how fast they compute."""

import statistics
from collections import defaultdict

from postmoore.app.replay.params import ReplayParams
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.hostlist import expand_hosts
from postmoore.core.records import PREDICTIONS, Record, read_records
from postmoore.core.units import unit_of
from postmoore.models.fabric.allocation import Allocation, allocate, choose_nodes
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.build import build_network


def place(params: ReplayParams, fabric: Fabric, ranks: int) -> Allocation:
    names, each = list(dict.fromkeys(expand_hosts(params.node_list or ""))), params.ranks_per_node
    nodes = params.nodes or len(names) or -(-ranks // (each or 1))
    if names and len(names) != nodes:
        raise InputError(f"the node list has {len(names):,} nodes, not {nodes:,}")
    if nodes > ranks or (each and nodes != -(-ranks // each)):
        cause = f"the trace's {ranks:,} ranks do not fill {nodes:,} nodes" + f" with {each} each" * bool(each)
        raise InputError(cause, fix="A replay is at its trace's number of ranks.")
    network = build_network(fabric, nodes)
    return allocate(network, choose_nodes(network, nodes, params.placement, names), ranks, sockets=fabric.sockets)


def speed_of(params: ReplayParams, target: str) -> tuple[float, str]:
    """With its source, in words. From records, it is the geometric mean over the rows that both targets have."""
    if not params.speed_from:
        return params.speed or 1.0, "as stated" if params.speed else "as recorded"
    metric, records = params.speed_metric, read_records(params.speed_from)
    usable = [r for r in records if r.status == "ok" and r.origin not in PREDICTIONS and _is_wanted(r, params)]
    if not (having := [record for record in usable if record.metrics.get(metric, 0) > 0]):
        known = did_you_mean(metric, {name for record in usable for name in record.metrics})
        raise InputError(f"speed_from: no measured or imported record that was selected has {metric}", fix=known)
    if (unit := unit_of(metric)) != "s" and not (unit.endswith("/s") or metric.endswith(("_per_s", "_per_day"))):
        raise InputError(f"speed_metric: {metric} is no time or rate", fix="Its name must end in _s or _per_s.")
    here, there = (_by_row(having, name, metric) for name in (target, str(params.recorded_on)))
    if not (ratios := [here[row] / there[row] for row in here if row in there]):
        cause = f"speed_from: {target} and {params.recorded_on} have no {metric} under the same parameters"
        raise InputError(cause, fix="Give a `speed` instead.")
    ratio = statistics.geometric_mean(ratios)
    source = f"from {metric} against {params.recorded_on}, in {len(ratios)} of {len(here | there)} rows"
    return (1 / ratio if unit == "s" else ratio), source


def _is_wanted(record: Record, params: ReplayParams) -> bool:
    return all(str(record.get(name)).casefold() == value.casefold() for name, value in params.speed_where.items())


def _by_row(records: list[Record], target: str, metric: str) -> dict[str, float]:
    """The median of the repeats. Each target's figures may come from a file of its own."""
    rows = defaultdict(list)
    for record in (record for record in records if record.target == target):
        rows[repr(sorted(item for item in record.params.items() if item[0] != "file"))].append(record.metrics[metric])
    if not rows:
        known = did_you_mean(target, {record.target for record in records})
        raise InputError(f"speed_from: no record of '{target}' has {metric}", fix=known)
    return {row: statistics.median(values) for row, values in rows.items()}
