"""Seeded problems: spin glasses, planted solutions and max-cut."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from postmoore.core.errors import InputError
from postmoore.quantum.problems.problem import Problem, Quadratic, max_cut

_ENERGY = "the Ising energy, spins -1 or +1"
# At most, on average. Loops grow with the root of a random graph's size, so a large one gets fewer for each node.
_LOOPS_PER_EDGE = 16


def generate(kind: str, graph: nx.Graph, seed: int) -> Problem:
    random, labels = np.random.default_rng(seed), sorted(graph)
    edges = np.searchsorted(labels, np.array(sorted(map(sorted, graph.edges)), np.int64).reshape(-1, 2))
    if kind == "max-cut":
        return max_cut(labels, edges[:, 0], edges[:, 1], np.ones(len(edges)), kind)
    if kind == "spin-glass":
        couplings = random.choice([-1.0, 1.0], len(edges))
        return Problem(Quadratic.of(len(labels), edges[:, 0], edges[:, 1], couplings), labels, False, _ENERGY, kind)
    return _planted(nx.k_core(nx.Graph(edges.tolist()), 2), labels, random)


def _planted(core: nx.Graph, labels: Sequence[int], random: np.random.Generator) -> Problem:
    """Frustrated loops: the hidden state breaks one bond of each, and no state breaks fewer."""
    if not core:
        raise InputError("a planted problem needs a graph with cycles", fix="Give a degree of 2 or more.")
    hidden = random.choice([-1.0, 1.0], len(labels))
    neighbours = {node: sorted(core[node]) for node in core}
    loops, room = [], _LOOPS_PER_EDGE * core.number_of_edges()
    for start in random.choice(sorted(core), max(1, len(core) // 2)):
        loops.append(_loop(neighbours, int(start), random))
        if (room := room - len(loops[-1])) <= 0:
            break
    heads, tails = np.concatenate(loops), np.concatenate([np.roll(loop, 1) for loop in loops])
    bonds = np.concatenate([random.permutation([1.0] + [-1.0] * (len(loop) - 1)) for loop in loops])
    objective = Quadratic.of(len(labels), heads, tails, bonds * hidden[heads] * hidden[tails])
    return Problem(objective, labels, False, _ENERGY, "planted", optimum=float(bonds.sum()))


def _loop(neighbours: dict[int, list[int]], start: int, random: np.random.Generator) -> list[int]:
    """Walks without turning back until the walk meets itself."""
    walk, place = [start], {start: 0}
    while True:
        choices = [node for node in neighbours[walk[-1]] if node not in walk[-2:]]
        step = choices[random.integers(len(choices))]
        if step in place:
            return walk[place[step] :]
        place[step] = len(walk)
        walk.append(step)
