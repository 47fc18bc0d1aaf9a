"""What the gate experiments share: the choice of a circuit and a format, and their common metrics."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.files import locate_input
from postmoore.core.models import Count, InputFile, Params
from postmoore.core.records import Metric
from postmoore.quantum.isa.formats import name_or_file

# Each generator's parameters, and its greatest size.
GENERATORS = {
    "half-adder": ((), 0),
    "ghz": (("circuit_size",), 10**6),
    "qft": (("circuit_size",), 1000),
    "grover": (("circuit_size",), 16),
    "qaoa": (("circuit_size", "layers", "graph"), 10**5),
    "surface-code": (("distance", "rounds"), 0),
}
DEFAULT_ISA = "gate-64"
PACKAGES = ("qiskit", "qiskit-ibm-runtime", "qiskit-qasm3-import")
PAPER = (
    "K. A. Britt and T. S. Humble, Instruction Set Architectures for Quantum Processing Units, ISC High Performance "
    "2017 workshops, LNCS 10524, pp. 98-105"
)
QISKIT = "Qiskit, https://github.com/Qiskit/qiskit, and IBM's calibration snapshots in qiskit-ibm-runtime"

SIZE_METRICS = {
    "stream_bytes": Metric(label="Stream", better="lower"),
    "qubits": Metric(label="Qubits"),
    "instructions": Metric(label="Instructions", better="lower"),
    "words": Metric(label="Words", better="lower"),
}


def _circuit(value: Any) -> str | Path:
    if (name := str(value).strip().lower().replace("_", "-")) in GENERATORS and not isinstance(value, Path):
        return name
    if not isinstance(value, Path) and name.replace("-", "").isalnum():
        fix = f"{did_you_mean(name, GENERATORS)} For a file of that name, write ./{value}."
        raise InputError(f"'{value}' is no generator", fix=fix)
    return locate_input(value)


class CircuitParams(Params):
    circuit: Annotated[str | Path, BeforeValidator(_circuit)]
    """An OpenQASM 2, OpenQASM 3 or QPY file, or a generator: half-adder, ghz, qft, grover, qaoa, surface-code."""
    isa: Annotated[str | Path, BeforeValidator(partial(name_or_file, family="gate"))] = DEFAULT_ISA
    """A format's name (see `postmoore gate formats`), or your own YAML file."""
    circuit_size: Annotated[Count, Field(ge=2)] | None = None
    """The qubits of ghz, qft, grover and qaoa. Without it, 5."""
    distance: Annotated[Count, Field(ge=2, le=1001)] | None = None
    """Of the surface code. Without it, 3."""
    rounds: Annotated[Count, Field(ge=1)] | None = None
    """Of the surface code. Without it, the distance."""
    layers: Annotated[Count, Field(ge=1, le=1000)] | None = None
    """Of qaoa. Without it, 1."""
    graph: InputFile | None = None
    """A max-cut instance for qaoa, as a Gset or rudy edge list. Without it, a random graph."""
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0
    """For routing, and for qaoa's random graph."""

    @model_validator(mode="after")
    def _fits_the_circuit(self) -> Self:
        takes, most = GENERATORS.get(str(self.circuit), ((), 0))
        for name in ("circuit_size", "distance", "rounds", "layers", "graph"):
            if getattr(self, name) is not None and name not in takes:
                owners = ", ".join(generator for generator, (names, _) in GENERATORS.items() if name in names)
                raise ValueError(f"`{name}` is only for {owners}. In a study, put it in `cases`")
        if self.circuit_size and self.graph:
            raise ValueError("a graph has its own size: give `circuit_size` or `graph`")
        if self.circuit_size and self.circuit_size > most:
            raise ValueError(f"{self.circuit} has at most {most:,} qubits")
        return self
