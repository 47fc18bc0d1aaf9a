"""node.describe in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Answer, Block, Cell, Finding, Section, Table, Value, grouped
from postmoore.core.hostlist import compress_hosts
from postmoore.core.records import WARNING, Record
from postmoore.node.describe.metrics import LABELS, METRICS

_MOST_COLUMNS = 4


def section(results: Section) -> Iterator[Block]:
    """Nodes of a target that are alike share a column. A few pages of memory more or less are no difference."""
    telling = [name for name in (*METRICS, *LABELS) if name not in ("memory_bytes", "numa_layout")]
    yield _answer(grouped(results.records, ["target", *telling]))
    for nodes in grouped(results.records, ["target"]):
        if len(kinds := grouped(nodes, telling)) > 1:
            yield Finding(f"The nodes of {nodes[0].target} are of {len(kinds)} kinds.", level="warning")
        for warned in grouped((record for record in nodes if WARNING in record.labels), [WARNING]):
            yield Finding(f"On {nodes[0].target}, {warned[0].labels[WARNING]}.", level="warning")
    kinds = grouped(results.records, ["target", *telling])
    titles = {"cpu": "CPU"} | {name: metric.label for name, metric in METRICS.items()} | LABELS
    for start in range(0, len(kinds), _MOST_COLUMNS):
        shown = kinds[start : start + _MOST_COLUMNS]
        rows: list[list[Cell]] = [
            [title, *(Value(nodes[0], name) for nodes in shown)]
            for name, title in titles.items()
            if any(nodes[0].get(name) is not None for nodes in shown)
        ]
        names = [f"{nodes[0].target} ({compress_hosts(str(r.labels['machine']) for r in nodes)})" for nodes in shown]
        yield Table("What each node is", ["", *names], rows)


def _answer(kinds: list[list[Record]]) -> Answer:
    parts: list[Value | str] = []
    for first, *_ in kinds[:2]:
        parts.append(f"; a node of {first.target} has " if parts else f"A node of {first.target} has ")
        if "cores" in first.metrics and "memory_bytes" in first.metrics:
            parts += [Value(first, "cores"), f" core{'s' * (first.metrics['cores'] != 1)}"]
            parts += [f" of {first.get('cpu')}"] if len(kinds) == 1 and first.get("cpu") else []
            parts += [" and ", Value(first, "memory_bytes"), " of memory"]
        else:
            parts.append("the parts that the table lists")
    return Answer(*parts, f"; there are {len(kinds)} kinds of node in all." if len(kinds) > 2 else ".")
