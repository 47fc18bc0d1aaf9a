"""A program for other readers: a listing for people, D-Wave's payload, and a map of the chip."""

import base64
import json
from typing import Any

import dwave.graphs
import numpy as np

from postmoore.quantum.anneal.chip.graph import Chip, find, full_graph
from postmoore.quantum.anneal.stream.program import Program
from postmoore.quantum.problems.problem import Floats, Problem

_MOST_DRAWN_COUPLERS = 4000


def listing(problem: Problem, program: Program) -> str:
    word, words = program.format.word, program.words()
    fields = ", ".join(f"{name} {bits}" for name, bits in word.fields.items())
    chains = zip(problem.labels, program.embedding.chains(), strict=True)
    lines = [
        f"# {problem.convention}",
        f"# format {program.format.name!r}: {word.bits} bits {{{fields}}}, on {program.chip or 'connected qubits'!r}",
        f"# h = code x {program.h_step!r}, J = code x {program.j_step!r}",
        f"# scale {program.scale!r}, offset {program.offset!r}, chain strength {program.chain_strength!r}",
        *(f"# chain {label!r}: {' '.join(map(str, chain))}" for label, chain in chains),
        "# first second code  # value, word",
    ]
    data = word.pack(words)
    for index, (first, second, code) in enumerate(zip(*(column.tolist() for column in words.values()), strict=True)):
        name, step = ("h", program.h_step) if first == second else ("J", program.j_step)
        digits = data[index * word.word_bytes : (index + 1) * word.word_bytes][::-1].hex()
        lines.append(f"{first:7} {second:7} {code:6}  # {name} = {code * step:<12.6g} {digits}")
    return "\n".join(lines) + "\n"


def payload(program: Program, chip: Chip, reads: int, anneal_time_s: float) -> str:
    """The request that D-Wave's client makes for the rounded values, in its `qp` encoding."""
    qubits, linear = program.embedding.qubits, np.full(chip.span, np.nan)
    linear[qubits] = program.biases * program.h_step
    one, other = chip.listed_couplers.T
    is_active = ~np.isnan(linear[one] + linear[other])
    listed = (np.minimum(one, other) * chip.span + np.maximum(one, other))[is_active]
    heads, tails = qubits[program.heads], qubits[program.tails]
    keys = np.minimum(heads, tails) * chip.span + np.maximum(heads, tails)
    order = np.argsort(keys, kind="stable")
    # A coupler that is not found gets position -1, which is the added zero.
    quadratic = np.append(program.couplings[order] * program.j_step, 0.0)[find(keys[order], listed)]
    data = {"format": "qp", "lin": _doubles(linear[chip.listed_qubits]), "quad": _doubles(quadratic), "offset": 0}
    params = {"num_reads": reads, "annealing_time": round(anneal_time_s * 1e6, 6), "auto_scale": False}
    return json.dumps({"solver": chip.identity, "data": data, "type": "ising", "params": params}) + "\n"


def _doubles(values: Floats) -> str:
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


def chip_map(program: Program, chip: Chip) -> dict[str, Any] | None:
    """The part of the chip that is in use, as docs/anneal.md specifies it. None for an unknown kind of graph."""
    if not chip.family:
        return None
    layout = getattr(dwave.graphs, f"{chip.family}_layout")(full_graph(chip.family, chip.shape))
    qubits, owners = program.embedding.qubits, program.embedding.owners
    used, idle = (
        np.array([layout[qubit] for qubit in part.tolist()]).reshape(-1, 2).round(5)
        for part in (qubits, np.setdiff1d(chip.qubits, qubits))
    )
    margin = 0.5 / max(chip.shape[0], 2)
    is_near = ((idle >= used.min(axis=0) - margin) & (idle <= used.max(axis=0) + margin)).all(axis=1)
    couplers = np.column_stack([program.heads, program.tails])
    if is_partial := len(couplers) > _MOST_DRAWN_COUPLERS:
        couplers = couplers[owners[program.heads] == owners[program.tails]]
    return {
        "schema": 1,
        "chip": chip.name,
        "positions": used.tolist(),
        "variables": owners.tolist(),
        "couplers": couplers.tolist(),
        "only_chains": is_partial,
        "idle": idle[is_near].tolist(),
    }
