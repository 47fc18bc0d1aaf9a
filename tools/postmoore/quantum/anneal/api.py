"""The annealing functions of the public Python interface."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import dimod

from postmoore.core.errors import InputError
from postmoore.core.models import validate
from postmoore.core.targets import TargetLibrary, build_target
from postmoore.quantum.anneal.chip.graph import Chip, chip_of, from_properties
from postmoore.quantum.anneal.params import ProblemParams, ProgramParams
from postmoore.quantum.anneal.programs import problem_of, program_of
from postmoore.quantum.anneal.solve.experiment import SamplingParams
from postmoore.quantum.anneal.solve.sampling import sample_with
from postmoore.quantum.anneal.solve.trials import device_time, solve
from postmoore.quantum.anneal.stream.words import decode, encode
from postmoore.quantum.problems.problem import Problem, from_dimod

TargetLike = str | PathLike[str] | Mapping[str, Any] | None


@dataclass(frozen=True)
class AnnealSolution:
    """The best assignment by variable, and the metrics and labels of `anneal.solve`."""

    best: dict[Any, int]
    metrics: dict[str, float]
    labels: dict[str, Any]


def anneal_emit(problem: Any = None, *, target: TargetLike = None, **options: Any) -> bytes:
    """The instruction stream for a dimod binary quadratic model or a problem file.

    `target` is a name, a file, or a mapping such as `{"qpu": {"topology": "zephyr"}}`. The options are the parameters
    of `anneal.emit`.
    """
    chip = _chip(target)
    model, rest = _problem(problem, chip, options)
    params = validate(ProgramParams, rest)
    return encode(model, program_of(model, chip, params, params.seed))


def anneal_decode(stream: bytes | str | PathLike[str], *, physical: bool = False) -> Any:
    """The dimod model in a stream or its file. An objective that was maximised is negated.

    With `physical`, it is the Ising model on the chip's qubits.
    """
    decoded = decode(stream) if isinstance(stream, bytes) else decode(Path(stream).read_bytes(), Path(stream))
    program = decoded.program
    return (
        program.physical().to_dimod("SPIN", program.embedding.qubits.tolist())
        if physical
        else decoded.problem.to_dimod()
    )


def anneal_solve(
    problem: Any = None,
    *,
    sampler: Any = "annealing",
    target: TargetLike = None,
    sampler_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> AnnealSolution:
    """Like `anneal.solve`, whose parameters are the options. `sampler` is a name or any dimod sampler.

    A structured sampler, such as `DWaveSampler`, is its own target unless one is given. It gets the embedded and
    rounded model with `auto_scale=False`, `num_reads` and the `sampler_options`. The time that it reports becomes
    `qpu_access_time_s`.
    """
    chip, is_named = _chip(target), isinstance(sampler, str)
    if chip is None and hasattr(sampler, "edgelist"):
        chip = from_properties({"qubits": sampler.nodelist, "couplers": sampler.edgelist} | dict(sampler.properties))
    if is_named and sampler_options:
        raise InputError("`sampler_options` are for a dimod sampler")
    model, rest = _problem(problem, chip, options)
    params = validate(SamplingParams, rest | ({"sampler": sampler} if is_named else {}))
    trials = solve(
        model,
        chip,
        params,
        params.seed,
        None
        if is_named
        else lambda ising, labels: sample_with(sampler, ising, labels, params.reads, sampler_options or {}),
    )
    trial = next((trial for trial in trials if "fewest_value_bits" in trial.result.metrics), trials[-1])
    metrics = dict(trial.result.metrics)
    if trial.samples.qpu_time_s is not None:
        metrics["qpu_access_time_s"] = trial.samples.qpu_time_s
    elif chip and not trial.samples.is_exact:
        metrics |= device_time(trial, chip, params).metrics
    return AnnealSolution(trial.best(model), metrics, dict(trial.result.labels))


def _chip(target: TargetLike) -> Chip | None:
    if target is None:
        return None
    if isinstance(target, Mapping):
        return chip_of(build_target("target", dict(target)))
    return chip_of(TargetLibrary(Path.cwd()).load(str(target)))


def _problem(source: Any, chip: Chip | None, options: dict[str, Any]) -> tuple[Problem, dict[str, Any]]:
    """The problem, and the options that are not about it."""
    if isinstance(source, dimod.BinaryQuadraticModel):
        rest = {name: value for name, value in options.items() if name != "maximize"}
        return replace(from_dimod(source), maximize=bool(options.get("maximize"))), rest
    of_problem = {name: value for name, value in options.items() if name in ProblemParams.model_fields}
    problem = problem_of(validate(ProblemParams, of_problem | {"problem": source}), chip)
    return problem, {name: value for name, value in options.items() if name not in of_problem}
