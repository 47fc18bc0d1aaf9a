"""The two verdicts: decoded equals compiled, and compiled equals source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from qiskit import QuantumCircuit

from postmoore.quantum.gate.circuits.simulate import NotApplicable, Step, distribution, split_readout, steps_of, unitary
from postmoore.quantum.gate.compile.raising import circuit_of
from postmoore.quantum.gate.stream.code import Code, Program
from postmoore.quantum.gate.stream.codec import angle_between
from postmoore.quantum.gate.stream.files import GateStream, blocks_of
from postmoore.quantum.gate.stream.listing import text_of
from postmoore.quantum.gate.stream.masks import HAS_ANGLE
from postmoore.quantum.gate.verify import clifford

EQUAL, DIFFERENT, NOT_CHECKED = "equal", "different", "not checked"
# Qiskit's own synthesis is good to about 1e-8.
TOLERANCE = 1e-6
_DOUBLE_ROUNDING = 4e-15


@dataclass(frozen=True)
class Verdict:
    outcome: str
    method: str
    detail: str = ""
    error: float | None = None


def decoded_equals_compiled(stream: GateStream, program: Program) -> Verdict:
    """A block at a time, so at any size."""
    method, worst, done = "instruction by instruction", 0.0, 0
    for name, value in program.outline:
        if (found := getattr(stream.header.circuit, name)) != value:
            return Verdict(DIFFERENT, method, f"the header has {name} {found}, not {value}")
    wanted: Iterable[Code] = blocks_of(part.code for part in program.parts())
    for decoded, compiled in zip_longest(blocks_of(stream.running()), wanted, fillvalue=Code.empty(0)):
        count = min(len(decoded), len(compiled))
        a, b = decoded[:count], compiled[:count]
        has_angle, differs = HAS_ANGLE[b.op], (a.op != b.op) | (a.target != b.target) | (a.control != b.control)
        errors = angle_between(a.value[has_angle], b.value[has_angle])
        differs[has_angle] |= errors > stream.header.format.angle_precision + _DOUBLE_ROUNDING
        differs |= ~has_angle & (a.value != b.value)
        if differs.any() or len(decoded) != len(compiled):
            row = int(differs.argmax()) if differs.any() else count
            got, due = (next(map(text_of, code[row : row + 1].rows()), "the end") for code in (decoded, compiled))
            return Verdict(DIFFERENT, method, f"instruction {done + row + 1:,} is `{got}`, not `{due}`")
        worst, done = max(worst, float(errors.max(initial=0))), done + count
    return Verdict(EQUAL, method, error=worst)


def compiled_equals_source(source: QuantumCircuit, program: Program) -> Verdict:
    """By the first method that applies. The compiled circuit is rebuilt from the arrays that are encoded."""
    outline, reasons = program.outline, []
    initial = outline.initial_layout or range(source.num_qubits)
    final = outline.final_layout or range(source.num_qubits)
    try:
        first, second = steps_of(source), steps_of(circuit_of(program.code(), outline))
    except NotApplicable as reason:
        return Verdict(NOT_CHECKED, "none", str(reason))
    for method, check in (("unitary", _by_unitary), ("Stim", _by_stim), ("outcome distribution", _by_distribution)):
        try:
            fault = check(first, second, initial, final)
        except NotApplicable as reason:
            reasons.append(str(reason))
        else:
            return Verdict(DIFFERENT if fault else EQUAL, method, fault)
    return Verdict(NOT_CHECKED, "none", "; ".join(reasons))


def _by_unitary(source: list[Step], compiled: list[Step], initial: Sequence[int], final: Sequence[int]) -> str:
    (first, first_readout), (second, second_readout) = split_readout(source), split_readout(compiled)
    actual, in_order = unitary(second, initial, final), range(len(initial))
    if (error := np.abs(unitary(first, in_order, in_order) - actual).max()) > TOLERANCE:
        return f"the unitaries differ by {error:.2g}"
    is_same = {clbit: final[qubit] for clbit, qubit in first_readout.items()} == second_readout
    return "" if is_same else "the measurements differ"


def _by_stim(source: list[Step], compiled: list[Step], initial: Sequence[int], final: Sequence[int]) -> str:
    return "" if clifford.are_equal(source, compiled, initial, final) else "the stabiliser flows differ"


def _by_distribution(source: list[Step], compiled: list[Step], initial: Sequence[int], final: Sequence[int]) -> str:
    if not any(step.kind == "measure" or step.blocks for step in source):
        raise NotApplicable("it measures nothing")
    second, first = distribution(compiled), distribution(source)
    distance = sum(abs(first.get(bits, 0) - second.get(bits, 0)) for bits in first.keys() | second.keys()) / 2
    return f"the distributions differ by {distance:.2g}" if distance > TOLERANCE else ""
