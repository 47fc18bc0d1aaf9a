"""node.roofline: its parameters and metrics."""

from typing import Annotated

from pydantic import Field

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Reporting
from postmoore.core.models import InputRecords, Number, Params
from postmoore.core.records import observed, rate
from postmoore.node.roof import BANDWIDTH, BYTES, FLOPS, PEAK
from postmoore.node.roofline.section import COLUMNS, section


class RooflineParams(Params):
    of: InputRecords
    """The results to place. Each metric whose name ends in `_bytes_per_s` or `_flop_per_s` gives a row."""
    roof: InputRecords
    """The results of `node memory` on the same target."""
    intensity: Annotated[Number, Field(gt=0)] | None = None
    """The program's operations for each byte of memory traffic. Without it, its one rate over its one bandwidth."""


_METHOD = (
    "A bandwidth is divided by triad's, and a floating-point rate by the lower of the peak rate and intensity "
    "times triad. The roof is that of as many cores as the result used, or of the next higher count that was "
    "measured. Bytes and operations are as each result counts them: a codec counts only the array that it is given."
)

EXPERIMENT = Experiment(
    title="The share of the node's roofline that other results reach",
    params=RooflineParams,
    run="postmoore.node.roofline.run:run",
    origin="measured",
    metrics={
        "roof_fraction": rate("Share of the roof"),
        "reached" + BYTES: rate("Bandwidth reached"),
        "reached" + FLOPS: rate("Rate reached"),
        "intensity": observed("Intensity", "FLOP/B"),
        BANDWIDTH: observed("Triad"),
        PEAK: observed("Peak rate"),
    },
    comparing=Comparing(is_diagnostic=True, coordinates=("result", "ranks", "threads", "nodes")),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=("Williams, Waterman and Patterson, Roofline: An Insightful Visual Performance Model, 2009",),
    ),
    cli=CommandLine(
        columns=COLUMNS,
        argument="of",
        example="postmoore node roofline results/app --roof results/memory",
    ),
)
