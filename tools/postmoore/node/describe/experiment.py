"""node.describe: its metrics and its section."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Cell, Finding, Section, Table, Value, grouped
from postmoore.core.experiment import CommandLine, Experiment, Needs, Reporting
from postmoore.core.hostlist import compress_hosts
from postmoore.core.launch import Resources
from postmoore.core.models import Params
from postmoore.core.records import WARNING, Metric

_METRICS = {
    "cores": Metric(label="Cores"),
    "hardware_threads": Metric(label="Hardware threads"),
    "sockets": Metric(label="Sockets"),
    "numa_nodes": Metric(label="NUMA nodes"),
    "highest_clock_hz": Metric(label="Highest clock"),
    **{f"l{level}_cache_bytes": Metric(label=f"One L{level} cache") for level in range(1, 5)},
    "memory_bytes": Metric(label="Memory"),
    "allowed_cpus": Metric(label="CPUs that the job may use"),
    "cpu_quota": Metric(label="CPU quota of its cgroup"),
    "memory_limit_bytes": Metric(label="Memory limit of its cgroup"),
    "gpus": Metric(label="GPUs"),
}
_LABELS = {
    "cpu": "CPU",
    "vectors": "Vector instructions",
    "caches": "Data caches",
    "numa_layout": "NUMA layout",
    "governor": "Governor",
    "huge_pages": "Transparent huge pages",
    "system": "System",
    "virtual": "Virtual machine",
    "container": "Container",
    "locked_memory": "Limit on locked memory",
    "network": "Network devices",
    "file_systems": "File systems",
    "gpu_models": "GPU models",
    "mpi": "MPI launchers",
    "compilers": "Compilers",
}
_MOST_COLUMNS = 4


class DescribeParams(Params):
    pass


def section(results: Section) -> Iterator[Block]:
    """Nodes of a target that are alike share a column. A few pages of memory more or less are no difference."""
    telling = [name for name in (*_METRICS, *_LABELS) if name not in ("memory_bytes", "numa_layout")]
    for own in grouped(results.records, ["target"]):
        if len(kinds := grouped(own, telling)) > 1:
            yield Finding(f"The nodes of {own[0].target} are of {len(kinds)} kinds.", level="warning")
        for warned in grouped((record for record in own if WARNING in record.labels), [WARNING]):
            yield Finding(f"On {own[0].target}, {warned[0].labels[WARNING]}.", level="warning")
    kinds = grouped(results.records, ["target", *telling])
    titles = {"cpu": "CPU"} | {name: metric.label for name, metric in _METRICS.items()} | _LABELS
    for start in range(0, len(kinds), _MOST_COLUMNS):
        shown = kinds[start : start + _MOST_COLUMNS]
        rows: list[list[Cell]] = [
            [title, *(Value(own[0], name) for own in shown)]
            for name, title in titles.items()
            if any(own[0].get(name) is not None for own in shown)
        ]
        names = [f"{own[0].target} ({compress_hosts(str(r.labels['machine']) for r in own)})" for own in shown]
        yield Table("What each node is", ["", *names], rows)


EXPERIMENT = Experiment(
    title="What the node is: processor, memory, limits, devices and software",
    params=DescribeParams,
    run="postmoore.node.describe.run:run",
    origin="measured",
    metrics=_METRICS,
    needs=Needs(
        timed=True,  # for the whole node
        resources=lambda params: Resources(whole_node=True),
    ),
    reporting=Reporting(
        section=section,
        method=(
            "Read from /sys and /proc inside a job, with the target's modules loaded. MPI launchers and compilers are "
            "those on the job's PATH, and in an image they are the image's. What the kernel does not tell is left out."
        ),
    ),
    cli=CommandLine(columns=("cpu", *_METRICS, *list(_LABELS)[1:]), example="postmoore node describe"),
)
