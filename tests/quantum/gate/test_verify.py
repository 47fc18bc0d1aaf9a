import math

import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import random_clifford

from postmoore.quantum.gate.circuits.sources import Source
from postmoore.quantum.gate.circuits.surface import SurfaceCode
from postmoore.quantum.gate.compile.compiler import compile_source
from postmoore.quantum.gate.machine.keys import GateKeys
from postmoore.quantum.gate.stream.code import Code, Part, Program
from postmoore.quantum.gate.stream.isa import load_isa
from postmoore.quantum.gate.stream.listing import assemble
from postmoore.quantum.gate.verify.verdicts import compiled_equals_source

GRID = {"grid": "fit", "gates": ["rz", "sx", "x", "cx"]}


def small():
    circuit = QuantumCircuit(4)
    circuit.h(0)
    circuit.ccx(0, 1, 3)
    circuit.cry(0.4, 3, 2)
    circuit.cx(2, 0)
    return circuit


def dynamic():
    circuit = QuantumCircuit(3, 3)
    circuit.u(1.0, 0.3, 0.2, 0)
    circuit.cx(0, 1)
    circuit.measure(1, 1)
    with circuit.if_test((1, True)):
        circuit.ry(0.7, 2)
    circuit.ry(0.3, [0, 2])
    circuit.measure([0, 2], [0, 2])
    return circuit


def changed(rows, change):
    rows, wanted = list(rows), {"opcode": "sx", "qubit": "cx", "angle": "rz"}[change]
    # A phase before the first sx may change nothing, on a qubit that is then measured.
    first = next(n for n, row in enumerate(rows) if row[0] == "sx")
    at = next(n for n in range(first, len(rows)) if rows[n][0] == wanted)
    name, target, control, value = rows[at]
    rows[at] = {
        "opcode": ("x", target, control, value),
        "qubit": (name, control, target, value),
        "angle": (name, target, control, value + math.pi),
    }[change]
    return rows


@pytest.mark.parametrize(
    ("build", "method"),
    [
        (small, "unitary"),
        (lambda: random_clifford(12, seed=1).to_circuit(), "Stim"),
        (SurfaceCode(3, 2).circuit, "Stim"),
        (dynamic, "outcome distribution"),
    ],
)
def test_each_method_accepts_the_routed_circuit_and_catches_a_change(build, method):
    source = Source(build)
    program = compile_source(source, load_isa("64"), GateKeys(**GRID)).program
    verdict = compiled_equals_source(source.circuit, program)
    assert (verdict.outcome, verdict.method) == ("equal", method)
    for change in ("opcode", "qubit", "angle"):
        parts = [Part(Code.of(changed(program.code().rows(), change)))]
        verdict = compiled_equals_source(source.circuit, Program(program.outline, parts.copy))
        assert (verdict.outcome, verdict.method) == ("different", method), change


def test_a_lost_global_phase_and_a_nearly_clifford_angle_do_not_pass():
    program = compile_source(Source(small), load_isa("64"), GateKeys()).program
    turned = small()
    turned.global_phase = 1e-3
    assert compiled_equals_source(turned, program).outcome == "different"
    wide = QuantumCircuit(30)
    wide.h(range(30))
    program = compile_source(Source(wide.copy), load_isa("64"), GateKeys()).program
    wide.rz(1e-4, 0)
    assert compiled_equals_source(wide, program).outcome == "not checked"


@pytest.mark.parametrize(("old", "new"), [("\nh q2", "\nx q2"), ("\nh q2", "\nh q1"), (" 0.78539816", " 0.78539826")])
def test_a_changed_stream_fails_at_its_instruction(run, tmp_path, old, new):
    run("emit", "half-adder", keep_listing=True)
    [good] = run("verify", "half-adder", stream=tmp_path / "stream.pmq")
    assert (good.status, good.labels["method"]) == ("ok", "unitary")
    (tmp_path / "b.lst").write_text((tmp_path / "stream.lst").read_text().replace(old, new, 1))
    assemble(tmp_path / "b.lst", tmp_path / "b")
    [bad] = run("verify", "half-adder", stream=tmp_path / "b")
    assert (bad.status, bad.labels["decoded_vs_compiled"]) == ("failed", "different")
    assert new.strip() in bad.message


@pytest.mark.parametrize("qpu", [None, GRID])
@pytest.mark.parametrize("isa", ["gate-cisc", "gate-mask"])
def test_the_surface_code_is_proved_with_loops_macros_and_masks(run, isa, qpu):
    [result] = run("verify", "surface-code", qpu, distance=5, isa=isa, loops=True)
    assert result.labels == {"decoded_vs_compiled": "equal", "compiled_vs_source": "equal", "method": "Stim"}


def test_a_large_circuit_is_not_checked_and_says_so(run):
    [result] = run("verify", "qft", circuit_size=24)
    assert (result.labels["decoded_vs_compiled"], result.labels["compiled_vs_source"]) == ("equal", "not checked")
    assert "not Clifford" in result.labels["warning"]
