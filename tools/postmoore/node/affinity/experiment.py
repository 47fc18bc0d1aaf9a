"""node.affinity: its parameters and metrics."""

from dataclasses import replace

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Reporting
from postmoore.core.launch import Resources
from postmoore.core.models import Positive
from postmoore.core.placement import Placement
from postmoore.core.records import Metric
from postmoore.node.affinity.section import COLUMNS, section


class AffinityParams(Placement):
    threads: Positive = 1
    """OpenMP threads in each rank."""

    def resources(self) -> Resources:
        return replace(super().resources(), threads=self.threads)


EXPERIMENT = Experiment(
    title="Where the target's launcher lets each rank and thread run",
    params=AffinityParams,
    run="postmoore.node.affinity.run:run",
    origin="measured",
    metrics={
        "crowded_threads": Metric(label="Threads that must wait for a CPU", better="lower"),
        "overlapping_ranks": Metric(label="Ranks that overlap", better="lower"),
        "idle_cores": Metric(label="Idle cores", better="lower"),
        "split_threads": Metric(label="Threads across NUMA nodes", better="lower"),
    },
    needs=Needs(
        timed=True,  # as the jobs are whose placement it shows
        launches=True,
        resources=AffinityParams.resources,
    ),
    comparing=Comparing(is_diagnostic=True),
    reporting=Reporting(
        section=section,
        method=(
            "The ranks are started as a `command` experiment's are. Each opens an OpenMP region, in which every thread "
            "reads its mask. Crowded threads and idle cores are what remains under the best assignment that the masks "
            "allow. An MPI that binds ranks only inside MPI_Init, as MVAPICH does, is not seen."
        ),
        citations=("Milfeld, amask: A Tool for Evaluating Affinity Masks in Many-Core Processors, 2017",),
    ),
    cli=CommandLine(
        columns=COLUMNS,
        exports=(Export(("--masks",), "masks", "Save every thread's mask and the topology, as JSON."),),
        example="postmoore node affinity --ranks 2 --threads 2 --results masks",
    ),
)
