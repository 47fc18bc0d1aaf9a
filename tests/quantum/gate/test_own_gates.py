"""A user's gate that has a standard name must never become the standard gate."""

import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator

from postmoore import InputError, gate_emit
from postmoore.quantum.gate.circuits.sources import read_source
from support import write


def cnot(name=None):
    circuit = QuantumCircuit(2, name=name)
    circuit.cx(0, 1)
    return circuit


def test_a_gate_from_an_included_file_is_taken_as_defined(tmp_path):
    write(tmp_path / "my.inc", "gate rzz(t) a,b {\n CX a,b; // not a rotation\n}")
    path = write(tmp_path / "a.qasm", 'OPENQASM 2.0; include "my.inc"; qreg q[2]; rzz(0.3) q[0],q[1];')
    assert Operator(read_source(path).circuit) == Operator(cnot())


def test_a_custom_gate_with_a_standard_name_is_refused(tmp_path):
    inner, outer = QuantumCircuit(2, name="mine"), QuantumCircuit(2)
    inner.append(cnot("swap").to_gate(), [0, 1])
    outer.append(inner.to_gate(), [0, 1])
    with pytest.raises(InputError, match="custom gate 'swap'"):
        gate_emit(outer, tmp_path / "a.pmq")
