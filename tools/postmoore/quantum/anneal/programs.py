"""The steps from parameters to a program, and the result that describes it."""

import json
from pathlib import Path

import numpy as np

from postmoore.core.errors import InputError
from postmoore.core.records import WARNING, Result
from postmoore.quantum.anneal.chip.checks import format_of
from postmoore.quantum.anneal.chip.embedding import embed
from postmoore.quantum.anneal.chip.graph import Chip
from postmoore.quantum.anneal.params import ProblemParams, ProgramParams
from postmoore.quantum.anneal.stream import outputs
from postmoore.quantum.anneal.stream.program import Program, compile_program, losses
from postmoore.quantum.problems.generators import generate
from postmoore.quantum.problems.graphs import regular_graph
from postmoore.quantum.problems.problem import Problem
from postmoore.quantum.problems.readers import read_problem


def problem_of(params: ProblemParams, chip: Chip | None = None) -> Problem:
    if params.problem:
        return read_problem(params.problem, params.input_format, params.maximize, params.vartype, params.decimal)
    seed = params.instance or 0
    if params.variables:
        return generate(str(params.generate), regular_graph(params.variables, params.degree or 3, seed), seed)
    if chip is None:
        raise InputError("a generated problem needs --variables, or an annealer whose graph it can fill")
    return generate(str(params.generate), chip.graph, seed)


def program_of(problem: Problem, chip: Chip | None, params: ProgramParams, seed: int) -> Program:
    word_format = format_of(params)
    embedding = embed(problem, chip, params.embedding, params.embed_time_limit, seed)
    return compile_program(problem, embedding, chip, word_format, params.chain_strength, params.scale)


def describe(problem: Problem, program: Program | None = None, stream: bytes = b"") -> Result:
    result = Result(
        labels={"convention": problem.convention, "maximized": problem.maximize, "note": problem.convention},
        metrics={"variables": problem.objective.size, "couplings": len(problem.objective.couplings)},
    )
    result.labels |= problem.ledger.labels() if problem.ledger else {}
    if program is None:
        return result
    embedding, (lost_biases, lost_couplings) = program.embedding, losses(problem, program)
    result.labels |= {"format": program.format.name, "bits": program.format.value_bits, "embedded_by": embedding.method}
    result.labels |= {"chip": program.chip} if program.chip else {}
    result.metrics |= {
        "physical_qubits": len(embedding.qubits),
        "max_chain_length": int(embedding.lengths.max()),
        "mean_chain_length": float(embedding.lengths.mean()),
        "scale_factor": program.scale,
        "instructions": program.instructions,
        "instruction_bytes": program.instructions * program.format.word.word_bytes,
        "stream_bytes": len(stream),
        "lost_couplings": lost_couplings,
        "lost_biases": lost_biases,
        "max_coefficient_error": program.coefficient_error,
        "objective_error_bound": program.objective_error,
    }
    if embedding.lengths.max() > 1:
        result.metrics["applied_chain_strength"] = program.chain_strength
        if not np.any(embedding.owners[program.heads] == embedding.owners[program.tails]):
            warn(result, "the chain couplers round to zero, so nothing holds the chains together")
    if embedding.was_cut_short:
        warn(result, "the time limit ended the search for shorter chains, so another run may find others")
    return result


def warn(result: Result, doubt: str) -> None:
    result.labels[WARNING] = f"{result.labels[WARNING]}; {doubt}" if WARNING in result.labels else doubt


def keep(result: Result, folder: Path, artifact: str, name: str, content: bytes | str) -> None:
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode(errors="backslashreplace"))
    result.artifacts[artifact] = name


def keep_map(result: Result, folder: Path, program: Program, chip: Chip | None) -> None:
    if chip and (drawing := outputs.chip_map(program, chip)):
        keep(result, folder, "map", "map.json", json.dumps(drawing))
