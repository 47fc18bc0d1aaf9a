"""node.save: its parameters and metrics."""

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.models import InputRecords, Params
from postmoore.core.records import observed
from postmoore.node.save.section import section

# Each metric, and the field of the target that it fills.
FIELDS = {
    "write_bytes_per_s": "storage.write_bandwidth",
    "read_bytes_per_s": "storage.read_bandwidth",
    "storage_nodes": "storage.nodes",
    "node_bytes_per_s": "storage.node_bandwidth",
    "memcpy_bytes_per_s": "storage.memcpy_bandwidth",
    "cores": "storage.node_cores",
    "detour_rate_hz": "fabric.noise_rate",
    "detour_s": "fabric.noise_duration",
}


class SaveParams(Params):
    records: InputRecords | None = None
    """A run folder with results of `node memory`, `node noise` or `node storage` on the target."""
    memory_records: InputRecords | None = None
    """More results. In a study, `{from: EXPERIMENT}`."""
    noise_records: InputRecords | None = None
    """More results. In a study, `{from: EXPERIMENT}`."""
    storage_records: InputRecords | None = None
    """More results. In a study, `{from: EXPERIMENT}`."""
    tier: str | None = None
    """The tier that stands for the target's storage, where several were measured."""


_METHOD = (
    "Medians over the jobs. The file system's bandwidths are the best on the most nodes that were measured, and "
    "`storage.nodes` becomes that number: a larger job may get more. A node's bandwidth is the best on one node."
)

EXPERIMENT = Experiment(
    title="A target file with the measured values, for the break-even and fabric models",
    params=SaveParams,
    run="postmoore.node.save.run:run",
    origin="measured",
    metrics={name: observed(field) for name, field in FIELDS.items()},
    planning=Planning(product="target"),
    needs=Needs(
        facets=("storage", "fabric", "noc", "qpu"),  # all, since the file stands for the whole target
        prices=lambda params: True,
    ),
    comparing=Comparing(is_diagnostic=True),
    reporting=Reporting(section=section, method=_METHOD),
    cli=CommandLine(
        argument="records",
        exports=(Export(("-o", "--output"), "target", "Write the target file."),),
        example="postmoore node save results/node -o targets/measured.yaml",
    ),
)
