"""`each: node`: which nodes fall behind the others, and which were not tested."""

import statistics
from collections.abc import Iterator

from postmoore.core.blocks import Block, Chart, Finding, Value, grouped, varying
from postmoore.core.hostlist import compress_hosts
from postmoore.core.records import NODE, Record
from postmoore.core.runfolder import ExperimentInfo

# A node is an outlier when it is behind the median node by both margins (the second is Iglewicz and Hoaglin's).
_LEAST_SHORTFALL = 0.10
_LEAST_DEVIATIONS = 3.5
_SIGMAS_PER_MAD = 1.4826
_FEWEST_NODES = 3


def node_blocks(records: list[Record], info: ExperimentInfo) -> Iterator[Block]:
    for group in grouped((record for record in records if NODE in record.params), ["target"]):
        target, good = group[0].target, [record for record in group if record.status == "ok"]
        tested = {record.params[NODE] for record in good}
        if untested := {record.params[NODE] for record in group} - tested:
            yield Finding(f"Untested nodes of {target}: {compress_hosts(untested)}.", level="warning")
        if failed := {record.params[NODE] for record in group if record.status == "failed"}:
            yield Finding(f"Nodes of {target} with a failure: {compress_hosts(failed)}.", level="warning")
        if len(tested) < _FEWEST_NODES:
            yield Finding(f"{target} has fewer than {_FEWEST_NODES} tested nodes, too few to tell an outlier.")
            continue
        timings = [name for name, metric in info.metrics.items() if metric.better and not metric.deterministic]
        judged = {name: found for name in timings if (found := _slowness(good, name, info))}
        findings = [finding for name, found in judged.items() for finding in _outliers(good, name, found, info)]
        if judged:
            yield from findings or [Finding(f"No outlier among the nodes of {target}: {compress_hosts(tested)}.")]
            yield _chart(good, *next(iter(judged.items())), info)


def _slowness(records: list[Record], metric: str, info: ExperimentInfo) -> dict[str, float]:
    """How many times worse than the median node each node is: the geometric mean over the rows."""
    usable = [record for record in records if record.metrics.get(metric, 0) > 0]
    sign = 1 if info.metrics[metric].better == "lower" else -1
    ratios: dict[str, list[float]] = {}
    for row in grouped(usable, [name for name in varying(usable) if name not in (NODE, "repeat")]):
        nodes = {
            group[0].params[NODE]: statistics.median(r.metrics[metric] for r in group) for group in grouped(row, [NODE])
        }
        middle = statistics.median(nodes.values())
        for node, value in nodes.items() if len(nodes) >= _FEWEST_NODES else ():
            ratios.setdefault(node, []).append((value / middle) ** sign)
    return {node: statistics.geometric_mean(group) for node, group in ratios.items()}


def _outliers(
    records: list[Record], metric: str, slowness: dict[str, float], info: ExperimentInfo
) -> Iterator[Finding]:
    middle = statistics.median(slowness.values())
    spread = _SIGMAS_PER_MAD * statistics.median(abs(value - middle) for value in slowness.values())
    limit = middle + max(_LEAST_SHORTFALL, _LEAST_DEVIATIONS * spread)
    if slow := [node for node, value in slowness.items() if value > limit]:
        worst = max(slow, key=slowness.__getitem__)
        example = next(r for r in records if r.params[NODE] == worst and metric in r.metrics)
        yield Finding(
            f"Outliers of {example.target} in {info.metrics[metric].label}: {compress_hosts(slow)}. ",
            f"The worst is {worst}, {slowness[worst]:.2f} times worse than the median node, for example with ",
            Value(example, metric),
            ".",
            level="warning",
        )


def _chart(records: list[Record], metric: str, slowness: dict[str, float], info: ExperimentInfo) -> Chart:
    spec = {
        "mark": {"type": "point", "filled": True},
        "width": 520,
        "height": 150,
        "encoding": {
            "x": {"field": NODE, "type": "nominal", "sort": None, "axis": {"labelOverlap": True}},
            "y": {"field": "slowness", "type": "quantitative", "title": "Times worse than the median"},
        },
    }
    rows = [{NODE: node, "slowness": value} for node, value in slowness.items()]
    return Chart(f"{info.metrics[metric].label} on each node of {records[0].target}", spec, records, rows)
