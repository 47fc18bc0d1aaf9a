"""collectives.tune: its parameters and metrics."""

from typing import Annotated, Literal

from pydantic import Field

from postmoore.collectives import family
from postmoore.collectives.family import Datatype, Placement, Sizes, parse_sizes
from postmoore.collectives.tune.section import section
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.models import AnyCase, Count, OneOrMore, Seconds
from postmoore.core.records import rate

_Algorithm = Literal[
    "basic_linear",
    "nonoverlapping",
    "recursive_doubling",
    "ring",
    "segmented_ring",
    "rabenseifner",
    "reduce_scatter_allgather",
    "tree",
    "recexch",
    "k_reduce_scatter_allgather",
    "recursive_multiplying",
    "smp",
]


class TuneParams(Placement):
    sizes: Sizes = parse_sizes("4B..1MiB")
    """Sizes, or a range that doubles, such as 4B..4KiB."""
    datatype: Datatype = "float32"
    """The type that is summed."""
    algorithms: Annotated[tuple[Annotated[_Algorithm, AnyCase], ...], OneOrMore] | None = None
    """Without it, all that the MPI has."""
    launches: Annotated[Count, Field(ge=1)] = 6
    """Launches with the file, and as many without. A gain is claimed only from six or more."""
    budget: Annotated[Seconds, Field(ge=0)] = 0.2
    """The time for one size in one launch."""


_METHOD = (
    "Each algorithm is forced in a launch of its own, and timed as in collectives.run. In Open MPI, the call "
    "stack inside a reduction shows which algorithm really ran. MPICH runs with device collectives off and "
    "fallback as an error, so a call that returns ran the forced algorithm. The fastest confirmed one goes into "
    "the file where it beat the default. Fresh launches with and without the file then alternate. A gain is "
    "claimed where the whole 95% interval of their ratio lies above 1.02, and never on oversubscribed cores."
)

EXPERIMENT = Experiment(
    title="The best allreduce algorithm for each size, as a file for the MPI",
    params=TuneParams,
    run="postmoore.collectives.tune.run:run",
    origin="measured",
    metrics=family.METRICS | {"tuning_speedup": rate("Tuning speed-up", "×")},
    planning=Planning(product="rules"),
    needs=Needs(timed=True, launches=True, resources=TuneParams.resources, packages=("mpi4py",), extra="mpi"),
    comparing=Comparing(
        coordinates=("collective", "message_bytes", "algorithm", "op", "buffer", "statistic"), match=family.MATCH
    ),
    reporting=Reporting(
        section=section,
        method=_METHOD,
    ),
    cli=CommandLine(
        exports=(Export(("-o", "--output"), "rules", "Save the Open MPI rules file or MPICH selection file."),),
        columns=(
            "nodes",
            "ranks",
            "message_bytes",
            "algorithm",
            "algorithm_ran",
            "latency_s",
            "chosen",
            "tuning_speedup",
            "gain",
        ),
        example="postmoore collectives tune --ranks 64 --sizes 4B..1MiB -o allreduce.rules",
    ),
)
