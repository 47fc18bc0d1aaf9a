"""Max-cut instances, and QAOA circuits for them."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rustworkx
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from postmoore.core.errors import InputError
from postmoore.core.text import numbered_lines
from postmoore.core.units import parse_quantity, parse_whole

MAX_SIMULATED = 20
MAX_NODES = 10**6


@dataclass(frozen=True)
class Graph:
    nodes: int
    edges: list[tuple[int, int, float]]


def random_graph(nodes: int, seed: int) -> Graph:
    """Unit weights, and three edges at a node on average."""
    count = min(3 * nodes // 2, nodes * (nodes - 1) // 2)
    edges = rustworkx.undirected_gnm_random_graph(nodes, count, seed=seed).edge_list()
    return Graph(nodes, [(first, second, 1.0) for first, second in sorted(edges)])


def read_graph(path: Path) -> Graph:
    """The Gset and rudy format: `nodes edges`, then `i j weight` for each edge, with nodes counted from 1."""
    nodes, count, edges = 0, None, []
    for line, text in numbered_lines(path):
        if not (words := text.partition("#")[0].replace(",", " ").split()):
            continue
        try:
            if len(words) not in ((2,) if count is None else (2, 3)):
                raise InputError("expected `nodes edges`" if count is None else "expected `i j weight`")
            first, second = map(parse_whole, words[:2])
            if count is None:
                nodes, count = first, second
                if not 2 <= nodes <= MAX_NODES:
                    raise InputError(f"a graph has from 2 to {MAX_NODES:,} nodes")
            elif first == second or not (1 <= first <= nodes and 1 <= second <= nodes):
                raise InputError(f"an edge joins two different nodes from 1 to {nodes}")
            else:
                edges.append((first - 1, second - 1, parse_quantity(words[2]) if words[2:] else 1.0))
        except InputError as error:
            raise InputError(error.cause, file=path, line=line, fix=error.fix) from error
    if count != len(edges):
        raise InputError("is empty" if count is None else f"announces {count} edges, and has {len(edges)}", file=path)
    return Graph(nodes, edges)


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
