"""What the host asks of the ranks."""

from dataclasses import dataclass, field
from typing import Literal

# MPICH's own start-up needs its fallback, so the ranks apply this variable only afterwards.
MPICH_FALLBACK = "MPIR_CVAR_COLLECTIVE_FALLBACK"


@dataclass(frozen=True)
class Benchmark:
    collective: str = "allreduce"
    datatype: str = "float32"
    op: str = "sum"
    communicators: int = 1
    skew_s: float = 0.0
    layout: str | None = None
    method: str = "median"
    precision: float = 0.02
    budget_s: float = 1.0


@dataclass(frozen=True)
class PairTest:
    partners: int
    latency_factor: float
    bandwidth_factor: float
    bandwidth_bytes: int


@dataclass(frozen=True)
class Job:
    # `trace` makes a few untimed calls, `digest` only sums floats, and `describe` only starts MPI.
    task: Literal["measure", "trace", "digest", "describe", "pairs"]
    benchmark: Benchmark = Benchmark()
    sizes: tuple[int, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)  # set before MPI is loaded
    finds_algorithm: bool = False
    pair_test: PairTest | None = None

    # The launcher fills these in.
    ranks: int = 0
    may_bind: bool = True
    time_limit_s: float = 0.0

    @property
    def settings(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.variables.items())
