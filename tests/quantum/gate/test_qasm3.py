"""What Qiskit's OpenQASM 3 importer gets wrong, against the same circuits built in Python or written in OpenQASM 2."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, qasm2, qpy
from qiskit.quantum_info import Operator

from postmoore.core.errors import InputError
from postmoore.quantum.gate.circuits.sources import read_source
from postmoore.quantum.gate.compile.raising import gate_decode, qpy_keeps_units, write_qpy
from support import write

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\nqubit[4] q; bit[4] c;\n'
QASM2 = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[4]; '


@pytest.fixture
def emitted(run, tmp_path):
    def unitary_and_labels(text):
        (result,) = run("emit", write(tmp_path / "c.qasm", text), isa="gate-128")
        return Operator(gate_decode(tmp_path / result.artifacts["stream"])), result.labels

    return unitary_and_labels


@pytest.mark.parametrize(
    ("third", "second"),
    [
        ("gate g(theta, phi) a { ry(theta) a; rz(phi) a; } g(0.3, 1.1) q[0];", "ry(0.3) q[0]; rz(1.1) q[0];"),
        ("gate g(z, unused, a) b { rx(z) b; ry(a) b; } g(1, 2, 3) q[1];", "rx(1) q[1]; ry(3) q[1];"),
        (
            "gate g(t, p) a { rx(t) a; ry(p) a; } gate f(t, p) a { g(p, 2*t) a; } inv @ f(0.2, 0.7) q[0];",
            "ry(-0.4) q[0]; rx(-0.7) q[0];",
        ),
        (
            "gate g(t, p) a { gphase(t); rx(p) a; } ctrl @ g(0.2, 0.7) q[0], q[1];",
            "p(0.2) q[0]; crx(0.7) q[0], q[1];",
        ),
        (
            "gate g(t, p) a { rx(t) a; ry(p) a; } for int i in [2:-1:1] { g(i, 0.5) q[0]; }",
            "rx(2) q[0]; ry(0.5) q[0]; rx(1) q[0]; ry(0.5) q[0];",
        ),
        ("rz(pi/2**3) q[0]; rx(2**-1) q[1]; ry(-2**2) q[2];", "rz(pi/8) q[0]; rx(0.5) q[1]; ry(-4) q[2];"),
        ("cx q[0:1], q[3:-1:2];", "cx q[0], q[3]; cx q[1], q[2];"),
        ("let r = q[3:-1:0]; x r[0]; h r[2:-1];", "x q[3]; h q[1]; h q[0];"),
        ("ctrl @ gphase(0.5) q[0]; negctrl @ x q[1], q[2];", "p(0.5) q[0]; x q[1]; cx q[1], q[2]; x q[1];"),
        ("pow(2) @ s q[0]; pow(-1) @ t q[1]; pow(0.5) @ z q[2];", "z q[0]; tdg q[1]; s q[2];"),
        ("gate qft a, b { cx a, b; } gate mcx a, b { h a; } qft q[0], q[1]; mcx q[2], q[3];", "cx q[0], q[1]; h q[2];"),
    ],
)
def test_a_program_is_the_circuit_that_openqasm_2_gives(emitted, third, second):
    expected = qasm2.loads(QASM2 + second, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    found, labels = emitted(HEAD + third)
    assert found.equiv(Operator(expected), atol=1e-6) and not labels


@settings(max_examples=20)
@given(st.permutations(["theta", "phi", "lam", "B", "a10", "a9"]))
def test_parameters_are_bound_in_the_order_of_the_definition(tmp_path, names):
    body = " ".join(f"r{'xy'[k % 2]}({name}) w;" for k, name in enumerate(names))
    text = f"{HEAD}gate g({', '.join(names)}) w {{ {body} }} g(1, 2, 3, 4, 5, 6) q[0];"
    expected = QuantumCircuit(4)
    for k in range(6):
        (expected.ry if k % 2 else expected.rx)(k + 1, 0)
    assert Operator(read_source(write(tmp_path / "c.qasm", text)).circuit) == Operator(expected)


@given(st.integers(-5, 4), st.sampled_from([-2, -1, 1, 2]), st.integers(-5, 4))
def test_a_range_gives_each_of_its_members_or_is_refused(tmp_path, start, step, end):
    source = read_source(write(tmp_path / "c.qasm", f"{HEAD}x q[{start}:{step}:{end}];"))
    at, last, members = start + 4 * (start < 0), end + 4 * (end < 0), []
    while (last - at) * step >= 0:
        members, at = [*members, at], at + step
    if members and {start, end} <= set(range(-4, 4)):
        assert [source.circuit.find_bit(each.qubits[0]).index for each in source.circuit.data] == members
    else:
        with pytest.raises(InputError, match=r"c\.qasm:4: the range"):
            source.build()


def test_ranges_in_measurements_and_conditions(tmp_path):
    text = HEAD + "c[3:-1:0] = measure q[0:-1]; if (c[1:-1] == 5) x q[0];"
    circuit = read_source(write(tmp_path / "c.qasm", text)).circuit
    assert [circuit.find_bit(each.clbits[0]).index for each in circuit.data[:4]] == [3, 2, 1, 0]
    assert list(circuit.data[4].operation.condition[0]) == circuit.clbits[1:]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("for int i in [1:3] { rx(i/2) q[0]; }", "does not divide"),
        ("rx(-7/2) q[0];", "does not divide"),
        ("rx(1/0) q[0];", "divides by zero"),
        ("rx(9**9**9) q[0];", "no finite real number"),
        ("gate g(t) a { rx(t**2) a; }", "a power of a parameter"),
        ("rx(sin(1)) q[0];", "a function"),
        ("x q[0]; ¤", "not valid"),
    ],
)
def test_what_cannot_be_corrected_is_refused(tmp_path, statement, cause):
    with pytest.raises(InputError, match=f"c.qasm:4: .*{cause}"):
        read_source(write(tmp_path / "c.qasm", HEAD + statement)).build()


@given(st.lists(st.sampled_from(["x q[0];", "barrier;", "reset q[1];", "@hint y\nh q[2];"]), max_size=6))
def test_each_statement_is_read_or_named(tmp_path, statements):
    text = HEAD + "\n".join(statements)
    source = read_source(write(tmp_path / "c.qasm", text))
    assert len(source.circuit.data) == len(statements)
    assert list(source.ledger.left_out) == [k + 1 for k, line in enumerate(text.split("\n")) if line[:1] == "@"]


@pytest.mark.parametrize(
    ("statement", "doubt"), [("rx(3/4*pi) q[0];", "drops its fraction"), ("ctrl @ u3(1, 2, 3) q[0], q[1];", "phase")]
)
def test_what_may_not_be_meant_gets_a_warning(emitted, statement, doubt):
    assert doubt in emitted(HEAD + statement)[1]["warning"]


@pytest.mark.parametrize("statement", ["u3({}, 0, 0) q[0];", "gate g(t) a {{ ry(t) a; }} g({}) q[0];"])
def test_a_huge_angle_is_reduced_exactly_and_doubted(emitted, statement):
    found, labels = emitted(QASM2 + statement.format("3e19"))
    assert (found.data[0, 0], found.data[1, 0]) == pytest.approx((math.cos(1.5e19), math.sin(1.5e19)), abs=1e-6)
    assert "too large" in labels["warning"]


def test_qpy_never_changes_the_unit_of_a_delay(tmp_path):
    circuit, path = QuantumCircuit(1, 1), tmp_path / "c.qpy"
    with circuit.if_test((0, True)):
        circuit.delay(10, 0, "s")
    try:
        write_qpy(circuit, path)
    except InputError as error:
        assert "a delay in s" in str(error) and not path.exists()
        with path.open("wb") as file:
            qpy.dump(circuit, file)
    source = read_source(path)
    unit = source.circuit.data[0].operation.blocks[0].data[0].operation.unit
    assert (unit, "warning" in source.labels()) == (("s", False) if qpy_keeps_units() else ("dt", True))
