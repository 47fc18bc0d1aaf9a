"""Gate streams against QPY, and the memory of a very long generated stream."""

import resource
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pairs import print_figures, seconds, speedup
from qiskit import QuantumCircuit, qpy

from postmoore import gate_emit
from postmoore.core.statistics import median_interval
from postmoore.quantum.gate.circuits.surface import SurfaceCode
from postmoore.quantum.gate.compile.emitting import write_program
from postmoore.quantum.gate.stream.files import open_stream
from postmoore.quantum.gate.stream.isa import load_isa

INSTRUCTIONS = 1_000_000


def compiled_circuit() -> QuantumCircuit:
    """In IBM's gates on a line of 127 qubits: 40% rz by arbitrary angles, 30% sx, 10% x and 20% cz."""
    random, circuit = np.random.default_rng(1), QuantumCircuit(127)
    kinds, qubits = random.permutation(INSTRUCTIONS) % 10, random.integers(0, 126, INSTRUCTIONS)
    angles = random.uniform(-np.pi, np.pi, INSTRUCTIONS)
    for kind, qubit, angle in zip(kinds.tolist(), qubits.tolist(), angles.tolist(), strict=True):
        if kind < 4:
            circuit.rz(angle, qubit)
        elif kind < 8:
            (circuit.sx if kind < 7 else circuit.x)(qubit)
        else:
            circuit.cz(qubit, qubit + 1)
    return circuit


def against_qpy(folder: Path) -> Iterator[tuple[str, str, str]]:
    circuit, ours, theirs = compiled_circuit(), folder / "stream.pmq", folder / "circuit.qpy"

    def dump() -> None:
        with theirs.open("wb") as file:
            qpy.dump(circuit, file)

    def decode() -> None:
        with open_stream(ours) as stream:
            assert len(stream.whole()) == INSTRUCTIONS

    found = speedup(lambda: gate_emit(circuit, ours, compiled=True), dump)
    times = f"{found}: {found.bottom:.2f} s against {found.top:.2f} s"
    yield "Times faster to emit, from the Qiskit circuit to a synced file", times, "10"
    our_bytes, peers = (path.stat().st_size / INSTRUCTIONS for path in (ours, theirs))
    yield "Times smaller", f"{peers / our_bytes:.2f}: {our_bytes:.1f} bytes an instruction against {peers:.1f}", "4"
    rates = [INSTRUCTIONS / seconds(decode) / 1e6 for _ in range(32)][1:]
    low, high = median_interval(rates)
    rate = f"{statistics.median(rates):.0f} ({low:.0f} to {high:.0f}) million instructions a second"
    yield "Decoding a cached file to arrays, with checksums and range checks; 31 runs", rate, "50 million"


def peak_memory(folder: Path, rounds: int) -> str:
    counts = write_program(SurfaceCode(25, rounds).program(), load_isa("gate-64"), folder / "long.pmq")
    with open_stream(folder / "long.pmq") as stream:
        assert sum(map(len, stream.running())) == counts["instructions"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{peak:.0f} MiB for {counts['instructions']:,} instructions"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        # First, as the peak is that of this whole process.
        peaks = ", and ".join(peak_memory(Path(temporary), rounds) for rounds in (275, 27_500))
        memory = ("Peak memory to write and read back a surface code", peaks, "constant")
        print_figures([*against_qpy(Path(temporary)), memory])
