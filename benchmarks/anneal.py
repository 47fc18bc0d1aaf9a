"""Reading a million-line problem against dimod, and encoding a full Zephyr chip against D-Wave's client."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
from dimod.serialization import coo
from dwave.cloud.coders import encode_problem_as_qp
from dwave.cloud.solver import StructuredSolver
from dwave.cloud.testing.mocks import structured_solver_data
from pairs import Ratio, print_figures, speedup

from postmoore.core.targets import TargetLibrary
from postmoore.quantum.anneal.chip.embedding import embed
from postmoore.quantum.anneal.chip.graph import chip_of
from postmoore.quantum.anneal.stream import isa
from postmoore.quantum.anneal.stream.program import compile_program
from postmoore.quantum.anneal.stream.words import encode
from postmoore.quantum.problems.generators import generate
from postmoore.quantum.problems.readers import read_problem


def figure(found: Ratio) -> str:
    return f"{found} times faster: {found.bottom * 1e3:,.0f} ms against {found.top * 1e3:,.0f} ms"


def reading(folder: Path) -> Ratio:
    """The lines are in random order, which is the slow case for us."""
    random, path = np.random.default_rng(0), folder / "million.coo"
    table = np.column_stack([random.integers(100_000, size=(10**6, 2)), random.uniform(-1, 1, 10**6)])
    np.savetxt(path, table, "%d %d %.6f", header="vartype=SPIN")

    def with_dimod():
        with path.open() as file:
            return coo.load(file)

    ours, theirs = read_problem(path), with_dimod()
    spins = random.choice(np.array([-1, 1], np.int8), (1, len(ours.labels)))
    assert np.allclose(ours.objectives(spins), theirs.energies((spins, ours.labels)))
    return speedup(lambda: read_problem(path), with_dimod)


def encoding() -> Ratio:
    """Ours scales, rounds, checks and packs. The client only builds its request, from a solver made of local data."""
    chip, word = chip_of(TargetLibrary(Path.cwd()).load("zephyr-z12")), isa.load("anneal-64")
    problem, random = generate("spin-glass", chip.graph, 0), np.random.default_rng(0)
    values = {"linear": random.uniform(-1, 1, len(chip.qubits)), "couplings": random.uniform(-1, 1, len(chip.pairs[0]))}
    problem = replace(problem, objective=replace(problem.objective, **values))
    embedding = embed(problem, chip, "auto", 1, 0)
    data = structured_solver_data(qubits=chip.listed_qubits.tolist(), couplers=chip.listed_couplers.tolist())
    solver = StructuredSolver(None, data)
    # Plain dictionaries are the client's fastest input.
    linear = dict(zip(chip.qubits.tolist(), values["linear"].tolist(), strict=True))
    quadratic = dict(zip(map(tuple, chip.listed_couplers.tolist()), values["couplings"].tolist(), strict=True))
    return speedup(
        lambda: encode(problem, compile_program(problem, embedding, chip, word)),
        lambda: orjson.dumps({"data": encode_problem_as_qp(solver, linear, quadratic)}),
        pairs=41,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        read = figure(reading(Path(temporary)))
    print_figures(
        [
            ("Reading a million COO lines in random order, against `coo.load`", read, "at least 3"),
            (
                "Scaling, rounding, checking and packing a full Z12, against the client's `qp` payload",
                figure(encoding()),
                "above 1",
            ),
        ]
    )
