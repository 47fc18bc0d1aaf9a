"""Proven ground states of small or narrow Ising models."""

import numpy as np

from postmoore.quantum.problems.problem import Floats, Indices, Quadratic, Spins

MAX_ENUMERATED = 24
MAX_WIDTH = 20
MOST_STATES = 1024
_MOST_VARIABLES = 2000  # beyond it, even finding the width is slow


def all_energies(model: Quadratic) -> Floats:
    """Of every state. Bit k of its index is set where spin k is -1."""
    couplings = np.zeros((model.size, model.size))
    couplings[model.heads, model.tails] = model.couplings
    energies = np.array([model.offset])
    for spin in range(model.size):
        field = model.linear[spin : spin + 1]
        for coupling in couplings[:spin, spin]:
            field = np.concatenate([field + coupling, field - coupling])
        energies = np.concatenate([energies + field, energies - field])
    return energies


def spins_of(states: Indices, size: int) -> Spins:
    return (1 - 2 * (states[:, None] >> np.arange(size) & 1)).astype(np.int8)


def _is_wider_than(model: Quadratic, width: int) -> bool:
    """When the variable with the fewest neighbours is eliminated each time. It stops as soon as that is known."""
    neighbours: dict[int, set[int]] = {variable: set() for variable in range(model.size)}
    for head, tail in zip(model.heads.tolist(), model.tails.tolist(), strict=True):
        neighbours[head].add(tail)
        neighbours[tail].add(head)
    while neighbours:
        variable = min(neighbours, key=lambda each: len(neighbours[each]))
        if len(around := neighbours.pop(variable)) > width:
            return True
        for other in around:
            neighbours[other] = (neighbours[other] | around) - {other, variable}
    return False


def ground_states(model: Quadratic, most: int = MOST_STATES, max_width: int = MAX_WIDTH) -> Spins | None:
    """All of them, or `most` where there are more. None if the model is too large."""
    if model.size <= MAX_ENUMERATED:
        energies = all_energies(model)
        states = np.flatnonzero(energies <= energies.min() + model.tolerance)
        if len(states) > most:  # the first ones would all agree in their last spins
            states = np.random.default_rng(0).choice(states, most, replace=False)
        return spins_of(states, model.size)
    if model.size > _MOST_VARIABLES or len(model.heads) > max_width * model.size:
        return None
    if _is_wider_than(model, 3 * max_width):  # Ocean's search for a better order takes minutes on a wide graph
        return None
    from dwave.samplers import TreeDecompositionSolver
    from dwave.samplers.tree.utilities import min_fill_heuristic

    bqm = model.to_dimod()
    width, order = min_fill_heuristic(bqm)
    if width > max_width:
        return None
    found = TreeDecompositionSolver().sample(bqm, num_reads=most, elimination_order=order)
    spins: Spins = found.record.sample[:, [found.variables.index(v) for v in range(model.size)]]
    energies = model.values(spins)
    return spins[np.flatnonzero(energies <= energies.min() + model.tolerance)]
