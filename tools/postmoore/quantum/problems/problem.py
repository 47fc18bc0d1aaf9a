"""A problem in its file's own convention, and the Ising model that a machine minimises for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.int64]
Spins = NDArray[np.int8]


@dataclass(frozen=True)
class Quadratic:
    """offset + sum of linear[i] x[i] + sum of couplings[k] x[heads[k]] x[tails[k]].

    Each pair stands once, with head < tail, in sorted order.
    """

    linear: Floats
    heads: Indices
    tails: Indices
    couplings: Floats
    offset: float = 0.0

    @classmethod
    def of(cls, size: int, rows: Indices, columns: Indices, values: Floats, offset: float = 0.0) -> Self:
        """Equal indices make a linear term. Repeated and reversed pairs add up, and zero couplings are dropped."""
        diagonal = rows == columns
        linear = sums_by(rows[diagonal], values[diagonal], size)
        keys = (np.minimum(rows, columns) * size + np.maximum(rows, columns))[~diagonal]
        couplings = values[~diagonal]
        if (keys[1:] <= keys[:-1]).any():
            keys, position = np.unique(keys, return_inverse=True)
            couplings = sums_by(position, couplings, len(keys))
        heads, tails = np.divmod(keys[couplings != 0], max(size, 1))
        return cls(linear, heads, tails, couplings[couplings != 0], float(offset))

    @classmethod
    def with_linear(cls, linear: Floats, heads: Indices, tails: Indices, couplings: Floats, offset: float) -> Self:
        pairs = cls.of(len(linear), heads, tails, couplings)
        return cls(linear + pairs.linear, pairs.heads, pairs.tails, pairs.couplings, float(offset))

    @property
    def size(self) -> int:
        return len(self.linear)

    @property
    def magnitude(self) -> float:
        """No assignment moves the value further from the offset."""
        return float(np.abs(self.linear).sum() + np.abs(self.couplings).sum())

    @property
    def tolerance(self) -> float:
        """Two values closer than this differ only by floating-point rounding."""
        return 1e-13 * (self.magnitude + abs(self.offset))

    def times(self, factor: float) -> "Quadratic":
        return Quadratic(self.linear * factor, self.heads, self.tails, self.couplings * factor, self.offset * factor)

    def at_variables(self, values: Floats) -> Floats:
        """For each variable, the sum of `values` over its couplings."""
        return sums_by(self.heads, values, self.size) + sums_by(self.tails, values, self.size)

    def degrees(self) -> Floats:
        return self.at_variables(np.ones(len(self.heads)))

    def substituted(self, factor: float, shift: float) -> "Quadratic":
        """The same function of y, where x = factor y + shift."""
        linear = factor * (self.linear + shift * self.at_variables(self.couplings))
        offset = self.offset + shift * self.linear.sum() + shift**2 * self.couplings.sum()
        return Quadratic(linear, self.heads, self.tails, self.couplings * factor**2, float(offset))

    def values(self, assignments: Spins) -> Floats:
        """One value for each row."""
        rows = max(1, 2**22 // max(len(self.heads), self.size))
        parts = (assignments[start : start + rows] for start in range(0, len(assignments), rows))
        sums = [x @ self.linear + (x[:, self.heads] * x[:, self.tails]) @ self.couplings for x in parts]
        return np.asarray(np.concatenate(sums) + self.offset, np.float64)

    def to_dimod(self, vartype: str = "SPIN", labels: Sequence[Any] | None = None) -> Any:
        import dimod  # slow to import, and reading a file does not need it

        pairs = (self.heads, self.tails, self.couplings)
        names = range(self.size) if labels is None else labels
        return dimod.BQM.from_numpy_vectors(
            self.linear, pairs, self.offset, dimod.Vartype[vartype], variable_order=names
        )


def sums_by(groups: Indices, values: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(groups, values, size), np.float64)


@dataclass(frozen=True)
class Problem:
    objective: Quadratic
    labels: Sequence[Any]  # the variables' names in the file
    is_binary: bool  # variables are 0 or 1, and else -1 or +1
    meaning: str  # what the objective is, in words
    source: str  # the format or generator
    maximize: bool = False
    optimum: float | None = None  # known by construction
    ledger: Ledger | None = field(default=None, compare=False)  # of its file

    def __post_init__(self) -> None:
        if not self.labels:
            raise InputError("the problem has no variables")
        with np.errstate(over="ignore"):
            if not np.isfinite(self.objective.tolerance):
                raise InputError("the problem has a coefficient that is not finite, or their sum is not")

    @property
    def sign(self) -> int:
        return -1 if self.maximize else 1

    @property
    def convention(self) -> str:
        return f"{self.source}: {'maximise' if self.maximize else 'minimise'} {self.meaning}"

    def ising(self) -> Quadratic:
        """Its energy is the objective, negated if that is maximised. Spin +1 is x = 1."""
        return (self.objective.substituted(0.5, 0.5) if self.is_binary else self.objective).times(self.sign)

    def assignments(self, spins: Spins) -> Spins:
        return (spins > 0).astype(np.int8) if self.is_binary else spins

    def objectives(self, spins: Spins) -> Floats:
        return self.objective.values(self.assignments(spins))

    def to_dimod(self) -> Any:
        """dimod always minimises, so a maximised objective is negated."""
        return self.objective.times(self.sign).to_dimod("BINARY" if self.is_binary else "SPIN", self.labels)


def domain(is_binary: bool) -> str:
    return "variables 0 or 1" if is_binary else "spins -1 or +1"


def from_dimod(model: Any, source: str = "dimod") -> Problem:
    labels = list(model.variables)
    linear, (heads, tails, couplings), offset = model.to_numpy_vectors(labels)
    objective = Quadratic.with_linear(
        linear.astype(float), heads.astype(np.int64), tails.astype(np.int64), couplings.astype(float), offset
    )
    is_binary = model.vartype.name == "BINARY"
    return Problem(objective, labels, is_binary, f"offset + linear + quadratic terms, {domain(is_binary)}", source)


def max_cut(labels: Sequence[Any], heads: Indices, tails: Indices, weights: Floats, source: str) -> Problem:
    """An edge adds its weight times (1 - s s) / 2."""
    objective = Quadratic.of(len(labels), heads, tails, -weights / 2, weights.sum() / 2)
    return Problem(objective, labels, False, "the weight of the cut, each edge counted once", source, maximize=True)
