"""anneal.solve. Only `run` loads Ocean, as `check` is called where a study is planned, which may lack it."""

from collections.abc import Iterator

from postmoore.core.context import Context
from postmoore.core.output import csv_text
from postmoore.core.records import Result
from postmoore.core.targets import Target
from postmoore.quantum.anneal.chip.checks import annealer_of, format_of
from postmoore.quantum.anneal.solve.experiment import SolveParams

_PLACE = {"scheduler", "partition", "constraint", "nodelist"}


def check(params: SolveParams, target: Target) -> None:
    format_of(params)
    annealer_of(target)


def run(params: SolveParams, context: Context) -> Iterator[Result]:
    from postmoore.quantum.anneal.chip.graph import chip_of
    from postmoore.quantum.anneal.programs import keep, keep_map, problem_of, warn
    from postmoore.quantum.anneal.solve.trials import device_time, solve

    chip = chip_of(context.target)
    problem = problem_of(params, chip)
    trials = solve(problem, chip, params, context.seed or 0)
    last, host = trials[-1], context.target.host
    solution = [{"variable": label, "value": value} for label, value in last.best(problem).items()]
    keep(last.result, context.folder, "solution", "solution.csv", csv_text(solution))
    if last.program:
        keep(last.result, context.folder, "stream", "stream.isa", last.stream)
        keep_map(last.result, context.folder, last.program, chip)
    elif host and host.model_dump(include=_PLACE) == context.host.model_dump(include=_PLACE):
        last.result.origin = "measured"
    elif last.result.samples.pop("time_to_solution_s", None):
        del last.result.metrics["time_to_solution_s"]
        warn(last.result, "it ran on the study's `run_on` and not on this target, so no time is given")
    yield from (trial.result for trial in trials)
    if chip and not last.samples.is_exact:
        yield device_time(last, chip, params)
