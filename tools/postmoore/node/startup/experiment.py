"""node.startup: what it costs to start a program on a host, apart from anything that it does."""

import statistics
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from postmoore.core.context import Context
from postmoore.core.errors import RunError
from postmoore.core.experiment import CommandLine, Experiment, Needs, Planning, Reporting
from postmoore.core.launch import PYTHON
from postmoore.core.models import AnyCase, Count, Params
from postmoore.core.records import Metric, Result

_PROGRAMS = {"empty": ["true"], "python": [PYTHON, "-c", "import numpy"]}


class StartupParams(Params):
    program: Annotated[Literal["empty", "python"], AnyCase] | None = None
    """`empty` does nothing. `python` imports NumPy, which reads many small files. Without it, both."""
    samples: Annotated[Count, Field(ge=3)] = 9
    """Timed starts."""


def run(params: StartupParams, context: Context) -> Iterator[Result]:
    seconds = []
    for _ in range(1 + params.samples):
        outcome = context.launch(_PROGRAMS[params.program or "empty"], output=context.folder / "log.txt")
        if outcome.problem:
            raise RunError(f"the program {outcome.problem}")
        seconds.append(outcome.seconds)
    del context.commands[1:]
    metrics = {"startup_s": statistics.median(seconds[1:]), "first_start_s": seconds[0]}
    yield Result(metrics=metrics, samples={"startup_s": seconds[1:]})


_METHOD = (
    "The wall time from starting a program to its end, loading the host's modules and mounting its image included. "
    "The first start is shown apart, as it may find the files uncached. A job pays this once, so it is no part of "
    "any other experiment's steady state."
)

EXPERIMENT = Experiment(
    title="The time to start a program, with the host's modules and image",
    params=StartupParams,
    run="postmoore.node.startup.experiment:run",
    origin="measured",
    metrics={
        "startup_s": Metric(label="Start-up time", better="lower", deterministic=False),
        "first_start_s": Metric(label="First start", deterministic=False),
    },
    planning=Planning(default_sweeps={"program": tuple(_PROGRAMS)}),
    needs=Needs(timed=True, launches=True),
    reporting=Reporting(
        method=_METHOD,
        citations=("Kuity and Peddoju, Performance Evaluation of Container-Based HPC Ecosystem Using OpenPOWER, 2017",),
    ),
    cli=CommandLine(example="postmoore node startup --set host.container=no --set host.container=yes"),
)
