"""From arrays back to a Qiskit circuit, and to OpenQASM or QPY."""

import io
import math
import re
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import accumulate
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit, qasm2, qasm3, qpy
from qiskit.circuit import ClassicalRegister, Clbit, QuantumRegister
from qiskit.circuit.classical import expr
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError

from postmoore.core.errors import InputError
from postmoore.core.files import whole_file, write_text
from postmoore.quantum.gate.compile.repeats import BadStructure, expanded, runs
from postmoore.quantum.gate.machine.keys import MAX_CLBITS, MAX_INSTRUCTIONS, MAX_QUBITS
from postmoore.quantum.gate.stream.code import Code, Outline, Row
from postmoore.quantum.gate.stream.files import open_stream
from postmoore.quantum.gate.stream.operations import BRANCHES, DELAY_UNITS, GATES, Shape

STANDARD = get_standard_gate_name_mapping()
_MOST_NESTING = 100


def circuit_of(code: Code, outline: Outline) -> QuantumCircuit:
    """`code` has no loops or macros left."""
    name, names = "q", {name for name, _, _ in outline.registers}
    while name in names:
        name += "_"
    circuit = QuantumCircuit(QuantumRegister(outline.qubits, name), global_phase=outline.global_phase)
    for name, first, size in outline.registers:
        circuit.add_bits([Clbit() for _ in range(first - circuit.num_clbits)])
        circuit.add_register(ClassicalRegister(size, name))
    circuit.add_bits([Clbit() for _ in range(outline.clbits - circuit.num_clbits)])
    if closer := _append(circuit, code.rows(), 0):
        raise BadStructure(f"'{closer}' has no branch")
    return circuit


def _append(circuit: QuantumCircuit, rows: Iterator[Row], depth: int) -> str | None:
    """Adds rows up to an `else` or `end`, and tells which it was."""
    tests: list[tuple[Clbit, bool]] = []
    barrier: list[int] = []
    for name, target, control, value in rows:
        if name in GATES:
            shape = GATES[name]
            gate = STANDARD[name].base_class(value) if shape in (Shape.TURN, Shape.TWO_TURN) else STANDARD[name]
            circuit.append(gate, [target] if shape in (Shape.ONE, Shape.TURN) else [control, target], copy=False)
        elif name in ("measure", "measure_reset", "reset"):
            if name != "reset":
                circuit.measure(target, control)
            if name != "measure":
                circuit.reset(target)
        elif name == "delay":
            unit = list(DELAY_UNITS)[control]
            circuit.delay(int(value) if value.is_integer() and value < 2**63 else value, target, unit)
        elif name == "barrier":
            barrier.append(target)
            if not control:
                circuit.barrier(barrier)
                barrier = []
        elif name == "barrier_all":
            circuit.barrier()
        elif name in ("zero", "one"):
            tests.append((circuit.clbits[control], name == "one"))
        elif name in BRANCHES:
            _append_branch(circuit, name, tests, rows, depth + 1)
            tests = []
        else:
            return name
    return None


def _append_branch(
    circuit: QuantumCircuit, name: str, tests: list[tuple[Clbit, bool]], rows: Iterator[Row], depth: int
) -> None:
    if depth > _MOST_NESTING:
        raise BadStructure(f"branches nest deeper than the limit of {_MOST_NESTING}")
    condition = _condition(circuit, tests, is_negated=name in ("unless", "until"))
    with (circuit.if_test if name in ("if", "unless") else circuit.while_loop)(condition) as otherwise:
        closer = _append(circuit, rows, depth)
    if closer == "else" and name in ("if", "unless"):
        with otherwise:
            closer = _append(circuit, rows, depth)
    if closer != "end":
        raise BadStructure(f"'{name}' has no 'end'")


def _condition(circuit: QuantumCircuit, tests: list[tuple[Clbit, bool]], is_negated: bool) -> Any:
    """On a whole register where it can be, as OpenQASM 2 knows nothing else."""
    bits, number = [bit for bit, _ in tests], sum(value << place for place, (_, value) in enumerate(tests))
    for register in circuit.cregs:
        if register.size == len(bits) and list(register) == bits:
            return expr.not_equal(register, number) if is_negated else (register, number)
    if len(tests) == 1:
        return bits[0], tests[0][1] != is_negated
    terms = [expr.lift(bit) if value else expr.logic_not(bit) for bit, value in tests]
    whole = reduce(expr.logic_and, terms) if terms else expr.lift(True)
    return expr.logic_not(whole) if is_negated else whole


def gate_decode(stream: str | Path) -> QuantumCircuit:
    """The Qiskit circuit in a stream. Its `metadata` has the `initial_layout` and `final_layout` of a routed one."""
    with open_stream(Path(stream)) as opened, opened.structure_checked():
        outline, code = opened.header.circuit, opened.whole()
        _check_size(outline, (len(body) * count for body, count, _ in runs([code], outline.clbits)), Path(stream))
        circuit = circuit_of(Code.joined(expanded([code], outline.clbits)), outline)
    circuit.metadata = outline.model_dump(mode="json", include={"initial_layout", "final_layout"}, exclude_none=True)
    return circuit


def _check_size(outline: Outline, lengths: Iterable[int], path: Path) -> None:
    passed = {
        f"{MAX_QUBITS:,} qubits": outline.qubits > MAX_QUBITS,
        f"{MAX_CLBITS:,} classical bits": outline.clbits > MAX_CLBITS,
        f"{MAX_INSTRUCTIONS:,} instructions": any(total > MAX_INSTRUCTIONS for total in accumulate(lengths)),
    }
    if limit := next((name for name, is_passed in passed.items() if is_passed), None):
        raise InputError(f"passes the limit of {limit} in a circuit", file=path, fix="Decode it to a listing (.lst).")


def delay_units(circuit: QuantumCircuit) -> set[str]:
    names = circuit.count_ops()
    outside_blocks = {each.operation.unit for each in circuit.get_instructions("delay")} if "delay" in names else set()
    nested = (
        [each.operation for each in circuit.data if each.is_control_flow()] if circuit.has_control_flow_op() else []
    )
    return outside_blocks.union(*(delay_units(block) for operation in nested for block in operation.blocks))


def qpy_keeps_units() -> bool:
    """Tried out, since it depends on the release of Qiskit."""
    circuit, file = QuantumCircuit(1), io.BytesIO()
    circuit.delay(1, 0, "s")
    qpy.dump(circuit, file)
    file.seek(0)
    return delay_units(qpy.load(file)[0]) == {"s"}


def write_qpy(circuit: QuantumCircuit, path: Path) -> None:
    if (units := delay_units(circuit) - {"dt"}) and not qpy_keeps_units():
        raise InputError(f"QPY would turn a delay in {min(units)} into one in dt", file=path, fix="Write OpenQASM 3.")
    with whole_file(path) as temporary, temporary.open("wb") as file:
        qpy.dump(circuit, file)


def write_qasm(circuit: QuantumCircuit, path: Path, version: int) -> None:
    try:
        text = _qasm2(circuit) if version == 2 else _qasm3(circuit)
    except QiskitError as error:
        cause = f"OpenQASM {version} cannot hold this circuit: {error.message}"
        raise InputError(cause, file=path, fix="Write a .qpy file.") from error
    write_text(path, text + "".join(f"// {key}: {value}\n" for key, value in circuit.metadata.items()))


def _qasm2(circuit: QuantumCircuit) -> str:
    if "delay" in circuit.count_ops():
        raise QiskitError("it has no unit for a delay")
    return f"{qasm2.dumps(circuit)}\n// global_phase, which OpenQASM 2 cannot state: {circuit.global_phase!r}\n"


def _qasm3(circuit: QuantumCircuit) -> str:
    """Qiskit's exporter leaves out global phases: that of the circuit, and that in its definition of ecr."""
    text: str = qasm3.dumps(circuit, disable_constants=True)
    if phase := math.remainder(STANDARD["ecr"].definition.global_phase, math.tau):
        text = re.sub(r"^gate ecr .*\{\n", lambda head: f"{head[0]}  gphase({phase!r});\n", text, flags=re.MULTILINE)
    return text + (f"gphase({circuit.global_phase!r});\n" if circuit.global_phase else "")
