"""noc.paper: its parameters and metrics."""

from typing import Annotated, Literal

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import AnyCase
from postmoore.core.records import Metric
from postmoore.noc.paper.section import section
from postmoore.noc.params import DEFAULT_TARGET, FACETS, EngineParams


class PaperParams(EngineParams):
    part: Annotated[Literal["claims", "sensitivity"], AnyCase] = "claims"
    """The paper's figures beside ours, or how much each parameter matters that it leaves open."""


EXPERIMENT = Experiment(
    title="The claims of Guan et al. (2017) about a photonic memory switch, beside ours",
    params=PaperParams,
    run="postmoore.noc.paper.run:run",
    origin="simulated",
    metrics={
        "tdm_bytes_per_s": Metric(label="Bandwidth for 75 µs, round robin", better="lower"),
        "fixed_bytes_per_s": Metric(label="Bandwidth for 75 µs, fixed", better="lower"),
        "crossover_bytes_per_s": Metric(label="Bandwidth from which fixed is no slower"),
        "tdm_time_s": Metric(label="Time at 12 GB/s, round robin", better="lower"),
        "fixed_time_s": Metric(label="Time at 12 GB/s, fixed", better="lower"),
        "tdm_hops": Metric(label="Hops of a response, round robin"),
        "fixed_hops": Metric(label="Hops of a response, fixed"),
        "nearest_slope": Metric(label="Hops per n, nearest access"),
        "uniform_slope": Metric(label="Hops per n, uniform access"),
        "farthest_slope": Metric(label="Hops per n, farthest access"),
    },
    planning=Planning(default_target=DEFAULT_TARGET),
    needs=Needs(facets=FACETS, launches=True, packages=("numpy",)),
    comparing=Comparing(coordinates=("source", "parameter", "value")),
    reporting=Reporting(
        section=section,
        method=(
            "The paper is H. Guan, S. Rumley, K. Wen, D. Donofrio, J. Shalf and K. Bergman, Reconfigurable Silicon "
            "Photonic Interconnect for Many-Core Architecture, LNCS 10524, 2017. Its figures are taken from its text, "
            "not its plots. Ours come from STREAM on one hot module, by bisection to 0.1 GB/s up to 64 GB/s, at the "
            "target's M. The dead time is zero, but 100 ns for the crossover: the paper does not say which it used, "
            "and without one there is no crossover. Hops per n are the growth of the mean hops from a 9 x 9 to a "
            "17 x 17 mesh, without switching. Where SST is absent, its stored results for the default system stand in "
            "and are marked imported."
        ),
    ),
    cli=CommandLine(
        columns=("source", "parameter", "value", "fixed_bytes_per_s", "tdm_bytes_per_s", "crossover_bytes_per_s"),
        example="postmoore noc paper --engine fast,sst",
    ),
)
