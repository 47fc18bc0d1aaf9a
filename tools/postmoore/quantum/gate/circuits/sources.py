"""Where a circuit comes from: OpenQASM 2 or 3, QPY, or a generator."""

import contextlib
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from qiskit import QuantumCircuit, qasm2, qpy

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.records import WARNING, Label
from postmoore.quantum.gate.circuits import angles, generators, maxcut
from postmoore.quantum.gate.circuits.qasm_text import check_size, is_qpy, program_text, with_includes
from postmoore.quantum.gate.circuits.surface import SurfaceCode
from postmoore.quantum.gate.compile.raising import STANDARD, delay_units, qpy_keeps_units
from postmoore.quantum.gate.machine.keys import MAX_INSTRUCTIONS
from postmoore.quantum.gate.params import CircuitParams
from postmoore.quantum.gate.stream.codec import Refusal
from postmoore.quantum.problems.graphs import Graph, random_edges

# What Qiskit's importer says of valid OpenQASM 3 that it cannot load, and the feature that docs/gate.md lists.
_FEATURES = {
    "'bit == const int'": "comparing a single bit with an integer",
    "conditions must be": "a classical expression",
    "only '=='": "a classical expression",
    "declarations of type": "a classical variable",
    "ConstantDeclaration": "a constant",
    "SubroutineDefinition": "a subroutine",
    "ExternDeclaration": "an extern function",
    "Pragma": "a pragma",
    "Calibration": "a pulse calibration",
    "operation '**'": "a power of a parameter",
    "FunctionCall": "a function such as sin",
    "non-stdgates": "an include other than stdgates.inc",
}


@dataclass(frozen=True)
class Source:
    build: Callable[[], QuantumCircuit]
    path: Path | None = None
    text: str = ""  # of OpenQASM, without its comments
    surface: SurfaceCode | None = None
    graph: Graph | None = None
    ledger: Ledger | None = None
    doubts: list[str] = field(default_factory=list)  # `build` adds to both

    @cached_property
    def circuit(self) -> QuantumCircuit:
        return self.build()

    @cached_property
    def largest_angle(self) -> float:
        return 0.0 if self.surface else angles.largest_angle(self.circuit)

    def labels(self, *doubts: str) -> dict[str, Label]:
        """What each result says about its input, with any doubts of the caller's."""
        if self.path and self.largest_angle >= angles.MEANINGLESS:
            doubts += (f"an angle of {self.largest_angle:.3g} rad is too large for its digits to fix a rotation",)
        warning: dict[str, Label] = {WARNING: "; ".join(every)} if (every := [*doubts, *self.doubts]) else {}
        return warning | (self.ledger.labels() if self.ledger else {})

    @property
    def qubits(self) -> int:
        return self.surface.qubits if self.surface else int(self.circuit.num_qubits)

    @contextlib.contextmanager
    def refusals_located(self) -> Iterator[None]:
        """Adds the file and line. Qiskit keeps no lines, so it is the first that names the thing refused."""
        try:
            yield
        except Refusal as error:
            if self.path and error.file is None:
                found = re.search(self._pattern(error), self.text)
                line = found and self.text.count("\n", 0, found.start()) + 1
                InputError.__init__(error, error.cause, file=self.path, line=line or None, fix=error.fix)
            raise

    def _pattern(self, error: Refusal) -> str:
        if error.word not in ("qubit", "clbit"):
            return rf"(?<![\w.])(?:{'|'.join(map(re.escape, error.word.split('|')))})(?!\w)"
        keyword, bits = (
            ("qreg|qubit", self.circuit.qubits) if error.word == "qubit" else ("creg|bit", self.circuit.clbits)
        )
        registers = self.circuit.find_bit(bits[min(error.index or 0, len(bits) - 1)]).registers
        return rf"\b(?:{keyword})\b" + (rf"[^;]*\b{re.escape(registers[0][0].name)}\b" if registers else "")


def source_of(params: CircuitParams, seed: int) -> Source:
    if isinstance(params.circuit, Path):
        return read_source(params.circuit)
    size = params.circuit_size or 5
    if params.circuit == "surface-code":
        distance = params.distance or 3
        surface = SurfaceCode(distance, params.rounds or distance)
        if surface.clbits >= 2**32:
            raise InputError(
                f"this takes {surface.clbits:,} classical bits, and the limit is 2^32", fix="Lower `rounds`."
            )
        return Source(surface.circuit, surface=surface)
    if params.circuit == "qaoa":
        graph = maxcut.read_graph(params.graph) if params.graph else random_edges(size, seed)
        if (len(graph.edges) + graph.nodes) * (params.layers or 1) > MAX_INSTRUCTIONS:
            raise InputError(f"this passes the limit of {MAX_INSTRUCTIONS:,} instructions", fix="Lower `layers`.")
        return Source(lambda: maxcut.qaoa(graph, params.layers or 1), graph=graph, ledger=graph.ledger)
    if params.circuit == "half-adder":
        return Source(generators.half_adder)
    sized = {"ghz": generators.ghz, "qft": generators.qft, "grover": generators.grover}[params.circuit]
    return Source(lambda: sized(size))


def read_source(path: Path) -> Source:
    """By its content, whatever its suffix."""
    doubts: list[str] = []
    if is_qpy(path):
        return Source(lambda: _load_qpy(path, doubts), path, doubts=doubts)
    text = program_text(path)
    if not text.strip():
        raise InputError("is empty", file=path)
    version = re.match(r"\s*OPENQASM\s+(\d)", text)
    is_second = version[1] == "2" if version else "qelib1.inc" in text
    ledger = Ledger(path, ())  # the parsers read or refuse every statement, but for annotations

    def build() -> QuantumCircuit:
        whole, _ = with_includes(text, path)
        check_size(whole, path)
        whole = _with_own_gates_renamed(whole)
        return _load_qasm2(whole, path) if is_second else _load_qasm3(whole, path, ledger, doubts)

    return Source(build, path, text, ledger=ledger, doubts=doubts)


def _with_own_gates_renamed(text: str) -> str:
    """Qiskit goes by names, and would silently put its own gate for one that the file defines otherwise."""
    qiskits = {*STANDARD, *(gate.name for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS)}
    for name in set(re.findall(r"\bgate\s+(\w+)", text)) & qiskits:
        text = re.sub(rf"\b{name}\b", f"{name}_as_defined", text)
    return text


def _load_qpy(path: Path, doubts: list[str]) -> QuantumCircuit:
    try:
        with path.open("rb") as file:
            circuits = qpy.load(file)
    except Exception as error:  # a damaged file raises almost anything
        raise InputError(f"is not a whole QPY file: {error}", file=path) from error
    if len(circuits) != 1:
        raise InputError(f"holds {len(circuits)} circuits", file=path, fix="Save each in a file of its own.")
    if "dt" in delay_units(circuits[0]) and not qpy_keeps_units():
        doubts.append("QPY keeps no unit of a delay, so each is taken to be in dt")
    return circuits[0]


def _load_qasm2(text: str, path: Path) -> QuantumCircuit:
    try:
        return qasm2.loads(
            text,
            include_path=(),  # it must read no file that is not among the inputs
            custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS,
            custom_classical=qasm2.LEGACY_CUSTOM_CLASSICAL,
        )
    except qasm2.QASM2Error as error:
        if place := re.match(r"<input>:(\d+),\d+: (.*)", error.message, re.DOTALL):
            raise InputError(place[2], file=path, line=int(place[1])) from error
        raise InputError(error.message, file=path) from error


def _load_qasm3(text: str, path: Path, ledger: Ledger, doubts: list[str]) -> QuantumCircuit:
    from postmoore.quantum.gate.circuits import qasm3

    try:
        with contextlib.redirect_stderr(io.StringIO()) as complaints:
            return qasm3.load(text, ledger, doubts)
    except Exception as error:  # the parser lets its own errors through
        if isinstance(error.__cause__ or error, RecursionError):
            raise InputError("its blocks or brackets nest too deeply for Qiskit", file=path) from error
        message = str(getattr(error, "message", error))
        if place := re.match(r"(\d+),\d+: (.*)", message, re.DOTALL):
            feature = next((name for sign, name in _FEATURES.items() if sign in place[2]), None)
            cause = f"{feature} is an OpenQASM 3 feature that Qiskit cannot load ({place[2]})" if feature else place[2]
            raise InputError(cause, file=path, line=int(place[1])) from error
        token = getattr(next(iter(getattr(error.__cause__, "args", ())), None), "offendingToken", None)
        found = re.search(r"(?:\bL|line )(\d+):", f"{message} {complaints.getvalue()}")
        line = int(found[1]) if found else getattr(token, "line", None)
        raise InputError(f"is not valid OpenQASM 3{f': {message}' if message else ''}", file=path, line=line) from error
