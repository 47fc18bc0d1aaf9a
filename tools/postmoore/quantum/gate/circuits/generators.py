"""Circuits that need no file."""

import math

from qiskit import QuantumCircuit
from qiskit.circuit.library import QFTGate


def half_adder() -> QuantumCircuit:
    """1 + 1, with the sum on qubit 3 and the carry on qubit 1, as in Britt and Humble's Fig. 1.

    The gates are a reconstruction. Each qubit is read into the bit of its number.
    """
    circuit = QuantumCircuit(5, 5)
    circuit.x([0, 1])
    circuit.cx([0, 1], 3)
    circuit.ccx(0, 1, 2)
    circuit.swap(1, 2)
    circuit.measure([1, 3], [1, 3])
    return circuit


def ghz(size: int) -> QuantumCircuit:
    circuit = QuantumCircuit(size, size)
    circuit.h(0)
    circuit.cx(range(size - 1), range(1, size))
    return _measured(circuit)


def qft(size: int) -> QuantumCircuit:
    circuit = QuantumCircuit(size, size)
    circuit.append(QFTGate(size), circuit.qubits)
    return _measured(circuit)


def grover(size: int) -> QuantumCircuit:
    """Finds the string of all ones, in the best number of iterations."""
    circuit = QuantumCircuit(size, size)
    *controls, last = every = range(size)

    def flip_all_ones() -> None:
        circuit.h(last)
        circuit.mcx(controls, last)
        circuit.h(last)

    circuit.h(every)
    for _ in range(math.floor(math.pi / (4 * math.asin(2 ** (-size / 2))))):
        flip_all_ones()
        circuit.h(every)
        circuit.x(every)
        flip_all_ones()
        circuit.x(every)
        circuit.h(every)
    return _measured(circuit)


def _measured(circuit: QuantumCircuit) -> QuantumCircuit:
    circuit.measure(circuit.qubits, circuit.clbits)
    return circuit
