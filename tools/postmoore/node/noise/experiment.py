"""node.noise: its parameters and method."""

from typing import Annotated

from pydantic import Field

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Reporting
from postmoore.core.launch import Resources
from postmoore.core.models import Number, Params, Seconds
from postmoore.core.records import PART
from postmoore.node.noise.metrics import METRICS
from postmoore.node.noise.section import section


class NoiseParams(Params):
    duration: Annotated[Seconds, Field(ge=0.01, le=600)] = 5.0
    """How long every core works. A detour that comes less often may be missed."""
    max_noise: Annotated[Number, Field(gt=0)] = 0.05
    """The target is too noisy to trust if a core loses more than this share, or is this much slower than the rest."""


_METHOD = (
    "Every core at once repeats the same 15,000 dependent integer steps, which touch no memory. The time lost is "
    "what a core's mean exceeds its 5th percentile by. A detour is a quantum over 1.2 times the core's median, and "
    "its length is the excess. A node's lost share and tail are its worst core's. The test says nothing of "
    "memory, the network, or times at which it did not run."
)

EXPERIMENT = Experiment(
    title="System noise: detours and slow cores under fixed work",
    params=NoiseParams,
    run="postmoore.node.noise.run:run",
    origin="measured",
    metrics=METRICS,
    needs=Needs(timed=True, resources=lambda params: Resources(whole_node=True), packages=("numpy",)),
    comparing=Comparing(is_diagnostic=True, coordinates=(PART, "cpu")),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=("Cook, Kurth, Austin, Williams and Deslippe, Performance Variability on Xeon Phi, 2017",),
    ),
    cli=CommandLine(example="postmoore node noise --duration 2s"),
)
