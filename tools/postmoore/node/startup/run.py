"""Times the start of a program on a host, apart from anything that it does."""

import statistics
from collections.abc import Iterator

from postmoore.core.context import Context
from postmoore.core.errors import RunError
from postmoore.core.records import Result
from postmoore.node.startup.experiment import PROGRAMS, StartupParams


def run(params: StartupParams, context: Context) -> Iterator[Result]:
    seconds = []
    for _ in range(1 + params.samples):
        outcome = context.launch(PROGRAMS[params.program or "empty"], output=context.folder / "log.txt")
        if outcome.problem:
            raise RunError(f"the program {outcome.problem}")
        seconds.append(outcome.seconds)
    del context.commands[1:]
    metrics = {"startup_s": statistics.median(seconds[1:]), "first_start_s": seconds[0]}
    yield Result(metrics=metrics, samples={"startup_s": seconds[1:]})
