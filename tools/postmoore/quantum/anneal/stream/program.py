"""From a problem and its chains to what the machine is told: spread, scaled, rounded and checked."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from postmoore.core.errors import InputError, RunError
from postmoore.quantum.anneal.chip.embedding import Embedding
from postmoore.quantum.anneal.chip.graph import Chip, Ends, Ranges, find
from postmoore.quantum.anneal.stream.isa import Format
from postmoore.quantum.problems.problem import Floats, Indices, Problem, Quadratic, sums_by


@dataclass(frozen=True)
class Program:
    """All that a stream holds."""

    format: Format
    chip: str | None
    embedding: Embedding
    # Whole numbers. Qubits are given by their position in `embedding.qubits`, and couplers of 0 are left out.
    biases: Indices
    heads: Indices
    tails: Indices
    couplings: Indices
    h_step: float
    j_step: float
    scale: float  # the machine's values over the Ising model's
    chain_strength: float  # in the Ising model's units, before rounding
    offset: float  # of the Ising model
    coefficient_error: float  # the largest of the decoded Ising model
    objective_error: float  # no assignment's decoded objective is further from the problem's

    def physical(self) -> Quadratic:
        linear, couplings = self.biases * self.h_step, self.couplings * self.j_step
        return Quadratic.with_linear(linear, self.heads, self.tails, couplings, 0)

    def logical(self) -> Quadratic:
        """The Ising model that unbroken chains feel."""
        owners, size = self.embedding.owners, len(self.embedding.lengths)
        between = owners[self.heads] != owners[self.tails]
        heads, tails = owners[self.heads[between]], owners[self.tails[between]]
        codes = Quadratic.of(size, heads, tails, self.couplings[between].astype(float))
        linear = sums_by(owners, self.biases.astype(float), size) * self.h_step / self.scale
        return Quadratic(linear, codes.heads, codes.tails, codes.couplings * self.j_step / self.scale, self.offset)

    def words(self) -> dict[str, Indices]:
        """Biases first, then couplers with the lower qubit first. A value of 0 needs no word."""
        qubits = self.embedding.qubits
        biased, heads, tails = qubits[self.biases != 0], qubits[self.heads], qubits[self.tails]
        return {
            "first": np.concatenate([biased, np.minimum(heads, tails)]),
            "second": np.concatenate([biased, np.maximum(heads, tails)]),
            "value": np.concatenate([self.biases[self.biases != 0], self.couplings]),
        }

    @property
    def instructions(self) -> int:
        return int(np.count_nonzero(self.biases)) + len(self.couplings)


@dataclass(frozen=True)
class _Grid:
    """The values that a field can express: multiples of the finest step with which its codes span a range."""

    step: float

    @classmethod
    def over(cls, ends: Ends, bits: int) -> Self:
        least, most = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
        step = max(ends[0] / least, ends[1] / most)
        overshoots = ends[1] < most * step < ends[1] * (1 + 1e-14)
        return cls(math.nextafter(step, 0) if overshoots else step)

    def inside(self, ends: Ends) -> Ends:
        """The outermost multiples in a range. What lies between them cannot be rounded out of it."""
        low, high = (math.trunc(end / self.step * (1 + 1e-15)) * self.step for end in ends)
        return low, high

    def codes(self, values: Floats) -> Indices:
        return np.asarray(np.rint(values / self.step), np.int64)


def headroom(values: Floats, ends: Ends) -> float:
    """The largest factor that keeps the values in the range."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    return min(ends[0] / low if low else math.inf, ends[1] / high if high else math.inf)


def torque_compensation(model: Quadratic) -> float:
    """Ocean's default chain strength."""
    if not len(model.couplings):
        return 1.0
    largest = float(np.abs(model.couplings).max())  # squares of the values themselves could overflow
    rms = largest * math.sqrt(float(np.mean((model.couplings / largest) ** 2)))
    return 1.414 * rms * math.sqrt(2 * len(model.couplings) / model.size)


def _couplers(model: Quadratic, embedding: Embedding, chip: Chip | None) -> tuple[Indices, Indices, Indices]:
    """The couplers in use, and the coupling that each serves, or -1 inside a chain."""
    if chip is None:
        return model.heads, model.tails, np.arange(len(model.heads))
    heads, tails = embedding.couplers_on(chip)
    one, other = embedding.owners[heads], embedding.owners[tails]
    serves = find(model.heads * model.size + model.tails, np.minimum(one, other) * model.size + np.maximum(one, other))
    is_used = (serves >= 0) | (one == other)
    return heads[is_used], tails[is_used], serves[is_used]


def compile_program(
    problem: Problem,
    embedding: Embedding,
    chip: Chip | None,
    isa: Format,
    chain_strength: float | None = None,
    may_scale: bool = True,
) -> Program:
    model, ranges = problem.ising(), chip.ranges if chip else Ranges()
    heads, tails, serves = _couplers(model, embedding, chip)
    # Position 0 stands for the chains.
    shares = np.bincount(serves + 1, minlength=len(model.heads) + 1)[1:]
    if not shares.all():
        raise RunError("the embedding has no coupler for one of the couplings")
    strength = torque_compensation(model) if chain_strength is None else chain_strength
    h = (model.linear / embedding.lengths)[embedding.owners]
    j = np.concatenate([[-strength], model.couplings / shares])[serves + 1]
    h_grid, j_grid = _Grid.over(ranges.h, isa.value_bits), _Grid.over(ranges.extended_j, isa.value_bits)

    def limited_sums(values: Floats) -> list[tuple[str, Floats, Ends]]:
        return chip.limited_sums(embedding.qubits[heads], embedding.qubits[tails], values) if chip else []

    scale = 1.0
    if may_scale:
        scale = min(
            headroom(h, h_grid.inside(ranges.h)),
            headroom(j[serves >= 0], j_grid.inside(ranges.j)),
            headroom(j, j_grid.inside(ranges.extended_j)),
            *(headroom(sums, ends) for _, sums, ends in limited_sums(j)),
        )
        if scale == 0:
            raise InputError(f"{isa.value_bits} value bits are too few for the target's ranges")
        scale = 1.0 if math.isinf(scale) else scale
        # Rounding can push a sum back over its limit.
        while _breach(limited_sums(j_grid.codes(j * scale) * j_grid.step)):
            scale *= 0.995
    else:
        _refuse(_breach([("a bias", h, ranges.h), ("a coupling", j, ranges.extended_j)]))
    biases, couplings = h_grid.codes(h * scale), j_grid.codes(j * scale)
    rounded = [("a bias", biases * h_grid.step, ranges.h), ("a coupling", couplings * j_grid.step, ranges.extended_j)]
    _refuse(_breach(rounded + limited_sums(couplings * j_grid.step)), " after rounding")

    h_errors = sums_by(embedding.owners, biases * h_grid.step / scale, model.size) - model.linear
    j_errors = sums_by(serves + 1, couplings * j_grid.step / scale, len(shares) + 1)[1:] - model.couplings
    errors, kept = np.abs(np.concatenate([h_errors, j_errors])), couplings != 0
    program = Program(
        format=isa,
        chip=chip.name if chip else None,
        embedding=embedding,
        biases=biases,
        heads=heads[kept],
        tails=tails[kept],
        couplings=couplings[kept],
        h_step=h_grid.step,
        j_step=j_grid.step,
        scale=scale,
        chain_strength=strength,
        offset=model.offset,
        coefficient_error=float(errors.max()),
        objective_error=float(errors.sum()),
    )
    _check_addresses(program, chip)
    return program


def _breach(limits: list[tuple[str, Floats, Ends]]) -> str | None:
    for name, values, (low, high) in limits:
        for value in (values.min(initial=0), values.max(initial=0)):
            if not low * (1 + 1e-14) <= value <= high * (1 + 1e-14):
                return f"{name} is {value:.10g}, outside the range {low:g} to {high:g}"
    return None


def _refuse(breach: str | None, when: str = "") -> None:
    if breach:
        raise InputError(f"{breach}{when}", fix="Allow scaling, or lower the values or --chain-strength.")


def _check_addresses(program: Program, chip: Chip | None) -> None:
    qubits, isa = program.embedding.qubits, program.format
    if (highest := int(qubits.max())) >= 2**isa.qubit_bits:
        cause = (
            f"qubit {highest:,} is in use, and the {isa.qubit_bits} bits of {isa.name} reach {2**isa.qubit_bits - 1:,}"
        )
        raise InputError(cause, fix="Choose a wider format.")
    if chip and not (chip.has_qubits(qubits) and chip.has_couplers(qubits[program.heads], qubits[program.tails])):
        raise RunError(f"the program uses a qubit or coupler that {chip.name} lacks")


def losses(problem: Problem, program: Program) -> tuple[int, int]:
    """How many biases and couplings of the Ising model were rounded to zero."""
    model, decoded = problem.ising(), program.logical()
    biases = int(((np.abs(model.linear) > model.tolerance) & (decoded.linear == 0)).sum())
    return biases, len(model.couplings) - len(decoded.couplings)
