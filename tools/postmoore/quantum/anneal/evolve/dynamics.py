"""The anneal as a quantum system: its spectrum, and its evolution in QuTiP. Energies are in GHz and times in ns."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sparse
from scipy.optimize import minimize_scalar
from scipy.sparse.linalg import eigsh

from postmoore.quantum.anneal.evolve.schedule import Schedule, stretches
from postmoore.quantum.problems.exact import all_energies
from postmoore.quantum.problems.problem import Floats, Quadratic

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "matplotlib not found")
    import qutip

MOST_LEVELS = 32
_DENSE_UP_TO = 256


def memory_needed(spins: int, is_open: bool) -> int:
    """In bytes: copies of the sparse generator at 20 bytes an entry, and the vectors of the solvers."""
    if is_open:
        return int(4**spins * (4 * 20 * (2 * spins + 2) + 30 * 16))
    return int(2**spins * (4 * 20 * (spins + 1) + 30 * 16 + 3 * MOST_LEVELS * 8))


def _flips(spins: int, even: bool = False) -> Any:
    """The sum of X. With `even`, on the sums of each state and its opposite, named by the one whose last spin is +1."""
    states = np.arange(2 ** (spins - even))
    masks = [1 << spin for spin in range(spins - even)] + [len(states) - 1] * even
    columns = (states[:, None] ^ np.array(masks)).ravel()
    return sparse.csr_matrix((np.ones(len(columns)), (np.repeat(states, spins), columns)), shape=(len(states),) * 2)


def _lowest(flips: Any, energies: Floats, a: float, b: float, count: int) -> tuple[Floats, Floats]:
    """The lowest levels, and the ground state."""
    matrix = flips * (-a / 2) + sparse.diags(energies * b / 2)
    if len(energies) <= _DENSE_UP_TO:
        levels, states = np.linalg.eigh(matrix.toarray())
    else:
        # ARPACK's tolerance is relative, so no level may lie near zero.
        shift = 2 * float(abs(matrix).sum(axis=1).max()) + 1
        start = np.random.default_rng(0).random(len(energies))
        shifted = matrix - shift * sparse.identity(len(energies))
        levels, states = eigsh(shifted, count, which="SA", v0=start, tol=1e-9, ncv=max(2 * count + 1, 24))
        levels = levels + shift
    order = np.argsort(levels)[:count]
    return levels[order], states[:, order[0]]


@dataclass(frozen=True)
class Spectrum:
    s: Floats
    levels: Floats  # a row for each s, above the lowest
    gap: tuple[float, float] | None  # the least, and its s
    is_even: bool


def spectrum(model: Quadratic, schedule: Schedule, points: int, levels: int) -> Spectrum:
    """The gap is that to the first level which does not end as a ground state.

    Without fields the anneal never leaves the states that are even under flipping all spins, so only they count.
    """
    is_even = not model.linear.any()
    energies = (all_energies(model) - model.offset)[: 2 ** (model.size - is_even)]
    flips = _flips(model.size, is_even)
    degeneracy = int((energies <= energies.min() + model.tolerance).sum())
    has_gap = degeneracy < min(len(energies), MOST_LEVELS)
    count = min(len(energies), max(levels, degeneracy + 1 if has_gap else 0))

    def above_lowest(s: float) -> Floats:
        a, b = schedule.at(s)
        # Lanczos finds only one of equal levels, and they are many where a term vanishes.
        if a * model.size <= 1e-7 * abs(b) * model.magnitude:
            found: Floats = np.sort(energies * b / 2)[:count]
        elif b == 0:
            turned = range(0, model.size + 1, 1 + is_even)
            found = np.repeat([a * k for k in turned], [math.comb(model.size, k) for k in turned])[:count]
        else:
            found = _lowest(flips, energies, a, b, count)[0]
        return np.asarray(found - found[0], np.float64)

    grid = np.linspace(0, 1, points)
    table = np.array([above_lowest(s) for s in grid])
    if not has_gap:
        return Spectrum(grid, table, None, is_even)
    gaps = table[:, degeneracy]
    best = int(gaps.argmin())
    bounds = (grid[max(best - 1, 0)], grid[min(best + 1, points - 1)])
    closer = minimize_scalar(
        lambda s: above_lowest(s)[degeneracy], bounds=bounds, method="bounded", options={"xatol": 1e-6}
    )
    return Spectrum(
        grid, table, min((float(gaps[best]), float(grid[best])), (float(closer.fun), float(closer.x))), is_even
    )


@dataclass(frozen=True)
class Evolution:
    times: Floats
    ground_probabilities: Floats  # of reading a ground state of the problem, at each time
    final: Floats  # the probability of each state, indexed like `all_energies`
    norm_error: float


def evolve(
    model: Quadratic, schedule: Schedule, path: tuple[Floats, Floats], dephasing_ns: float | None, outputs: int
) -> Evolution:
    """From the ground state of H(0). Dephasing makes each spin's coherence in the Z basis decay as exp(-t/T)."""
    energies, flips = all_energies(model) - model.offset, _flips(model.size)
    is_ground = energies <= energies.min() + model.tolerance
    state = qutip.Qobj(_lowest(flips, energies, *schedule.at(0), 1)[1])
    # 2 pi turns GHz into rad/ns, and each term has a half.
    driver, cost = qutip.Qobj(-math.pi * flips), qutip.Qobj(sparse.diags(math.pi * energies, format="csr"))
    noise = []
    if dephasing_ns:
        signs = (1.0 - 2 * (np.arange(len(energies)) >> spin & 1) for spin in range(model.size))
        noise = [qutip.Qobj(sparse.diags(z / math.sqrt(2 * dephasing_ns), format="csr")) for z in signs]
        state = state.proj().to("dense")
    times = np.linspace(0, path[0][-1], outputs)
    found = [_probabilities(state)[is_ground].sum()]
    for knots in stretches(schedule, *path):
        a, b = np.array([schedule.at(s) for s in np.interp(knots, *path)]).T
        hamiltonian = qutip.QobjEvo([[driver, a], [cost, b]], tlist=knots, order=1)
        options = {"atol": 1e-11, "rtol": 1e-9, "nsteps": 2**31 - 1, "max_step": float(np.diff(knots).min())}
        options |= {"normalize_output": False}
        solver = (
            qutip.MESolver(hamiltonian, noise, options=options)
            if noise
            else qutip.SESolver(hamiltonian, options=options)
        )
        solver.start(state, knots[0])
        for time in times[(times > knots[0]) & (times <= knots[-1])]:
            # The solver cannot step to a time that differs from its start only by rounding.
            now = state if math.isclose(time, knots[0], rel_tol=1e-12) else solver.step(time)
            found.append(_probabilities(now)[is_ground].sum())
        state = solver.step(knots[-1])
    final = _probabilities(state)
    return Evolution(times, np.array(found) / final.sum(), final / final.sum(), abs(float(final.sum()) - 1))


def _probabilities(state: Any) -> Floats:
    return np.asarray(np.abs(state.full().ravel()) ** 2 if state.isket else state.diag().real, np.float64)
