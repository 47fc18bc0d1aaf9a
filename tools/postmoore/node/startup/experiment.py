"""node.startup: its parameters and metrics."""

from typing import Annotated, Literal

from pydantic import Field

from postmoore.core.experiment import CommandLine, Experiment, Needs, Planning, Reporting
from postmoore.core.launch import PYTHON
from postmoore.core.models import AnyCase, Count, Params
from postmoore.core.records import Metric

PROGRAMS = {"empty": ["true"], "python": [PYTHON, "-c", "import numpy"]}


class StartupParams(Params):
    program: Annotated[Literal["empty", "python"], AnyCase] | None = None
    """`empty` does nothing. `python` imports NumPy, which reads many small files. Without it, both."""
    samples: Annotated[Count, Field(ge=3)] = 9
    """Timed starts."""


_METHOD = (
    "The wall time from starting a program to its end, loading the host's modules and mounting its image included. "
    "The first start is shown apart, as it may find the files uncached. A job pays this once, so it is no part of "
    "any other experiment's steady state."
)

EXPERIMENT = Experiment(
    title="The time to start a program, with the host's modules and image",
    params=StartupParams,
    run="postmoore.node.startup.run:run",
    origin="measured",
    metrics={
        "startup_s": Metric(label="Start-up time", better="lower", deterministic=False),
        "first_start_s": Metric(label="First start", deterministic=False),
    },
    planning=Planning(default_sweeps={"program": tuple(PROGRAMS)}),
    needs=Needs(timed=True, launches=True),
    reporting=Reporting(
        method=_METHOD,
        citations=("Kuity and Peddoju, Performance Evaluation of Container-Based HPC Ecosystem Using OpenPOWER, 2017",),
    ),
    cli=CommandLine(example="postmoore node startup --set host.container=no --set host.container=yes"),
)
