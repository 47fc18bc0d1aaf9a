"""Max-cut instances, and QAOA circuits for them."""

import math
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from postmoore.core.errors import InputError
from postmoore.quantum.gate.machine.keys import MAX_QUBITS
from postmoore.quantum.problems.graphs import Graph
from postmoore.quantum.problems.readers import read_problem

MAX_SIMULATED = 20


def read_graph(path: Path) -> Graph:
    """The Gset and rudy format, read as the annealers read it."""
    problem = read_problem(path, "maxcut")
    cut = problem.objective
    if not 2 <= cut.size <= MAX_QUBITS:
        raise InputError(f"has {cut.size:,} nodes, and the limits are 2 and {MAX_QUBITS:,}", file=path)
    edges = zip(cut.heads.tolist(), cut.tails.tolist(), (-2 * cut.couplings).tolist(), strict=True)
    return Graph(cut.size, list(edges), problem.ledger)


def qaoa(graph: Graph, layers: int) -> QuantumCircuit:
    """The angles are not trained. One layer takes the best for a regular graph without triangles; more, a ramp."""
    weights = np.array([weight for _, _, weight in graph.edges if weight])
    scale = math.sqrt(np.mean(weights**2)) if weights.size else 1.0
    gamma = math.atan2(1, math.sqrt(max(2 * len(weights) / graph.nodes - 1, 0))) / scale
    circuit = QuantumCircuit(graph.nodes, graph.nodes)
    circuit.h(circuit.qubits)
    for layer in range(layers):
        ramp = (2 * layer + 1) / layers
        for first, second, weight in graph.edges:
            circuit.rzz(-gamma * ramp * weight, first, second)
        circuit.rx(math.pi / 4 * (2 - ramp), circuit.qubits)
    circuit.measure(circuit.qubits, circuit.clbits)
    return circuit


def cuts(graph: Graph, circuit: QuantumCircuit) -> dict[str, float]:
    """The cut that the circuit gives on average without noise, and the greatest. Nothing for a large graph."""
    if graph.nodes > MAX_SIMULATED:
        return {}
    states, cut = np.arange(2**graph.nodes, dtype=np.int32), np.zeros(2**graph.nodes)
    for first, second, weight in graph.edges:
        cut += weight * ((states >> first ^ states >> second) & 1)
    chances = Statevector(circuit.remove_final_measurements(inplace=False)).probabilities()
    return {"expected_cut": float(chances @ cut), "max_cut": float(cut.max())}
