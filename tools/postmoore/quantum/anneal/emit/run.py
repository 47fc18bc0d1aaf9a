"""anneal.emit. Only `run` loads Ocean, as `check` is called where a study is planned, which may lack it."""

from collections.abc import Iterator

from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import Result
from postmoore.core.targets import Target
from postmoore.quantum.anneal.chip.checks import annealer_of, format_of
from postmoore.quantum.anneal.emit.experiment import EmitParams


def check(params: EmitParams, target: Target) -> None:
    format_of(params)
    if annealer_of(target) is None and params.with_payload:
        raise InputError("a payload is made for one chip", fix="Give an annealer as --target.")


def run(params: EmitParams, context: Context) -> Iterator[Result]:
    from postmoore.quantum.anneal.chip.graph import chip_of
    from postmoore.quantum.anneal.programs import describe, keep, keep_map, problem_of, program_of
    from postmoore.quantum.anneal.stream import outputs
    from postmoore.quantum.anneal.stream.words import encode

    chip = chip_of(context.target)
    problem = problem_of(params, chip)
    program = program_of(problem, chip, params, context.seed or 0)
    stream = encode(problem, program)
    result = describe(problem, program, stream)
    result.params = {"with_payload": None}  # it changes no number, and must not keep rows from matching
    keep(result, context.folder, "stream", "stream.isa", stream)
    keep(result, context.folder, "listing", "listing.txt", outputs.listing(problem, program))
    keep_map(result, context.folder, program, chip)
    if chip and params.with_payload:
        payload = outputs.payload(program, chip, params.reads, params.anneal_time)
        keep(result, context.folder, "payload", "payload.json", payload)
    yield result
