"""Gate streams against QPY, and the memory of a very long generated stream."""

import argparse
import resource
import statistics
import tempfile
from pathlib import Path

import numpy as np
from pairs import seconds, speedup
from qiskit import QuantumCircuit, qpy

from postmoore import gate_emit
from postmoore.core.statistics import median_interval
from postmoore.quantum.gate.emit import write_program
from postmoore.quantum.gate.isa import load_isa
from postmoore.quantum.gate.streams import open_stream
from postmoore.quantum.gate.surface import SurfaceCode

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


def against_qpy(folder: Path) -> None:
    circuit, ours, theirs = compiled_circuit(), folder / "stream.pmq", folder / "circuit.qpy"

    def dump() -> None:
        with theirs.open("wb") as file:
            qpy.dump(circuit, file)

    def decode() -> None:
        with open_stream(ours) as stream:
            assert len(stream.whole()) == INSTRUCTIONS

    found = speedup(lambda: gate_emit(circuit, ours, compiled=True), dump)
    print(f"emit: {found} times faster; {found.bottom:.3f} s against {found.top:.2f} s")
    sizes = ours.stat().st_size, theirs.stat().st_size
    print(f"size: {sizes[1] / sizes[0]:.2f} times smaller; {sizes[0]:,} against {sizes[1]:,} bytes")
    rates = [INSTRUCTIONS / seconds(decode) / 1e6 for _ in range(32)][1:]
    low, high = median_interval(rates)
    print(f"decode: {statistics.median(rates):.0f} ({low:.0f} to {high:.0f}) million instructions a second")


def memory(folder: Path) -> None:
    for rounds in (275, 27_500):
        counts = write_program(SurfaceCode(25, rounds).program(), load_isa("gate-64"), folder / "long.pmq")
        with open_stream(folder / "long.pmq") as stream:
            assert sum(map(len, stream.running())) == counts["instructions"]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{counts['instructions']:,} instructions written and read back: peak memory {peak:.0f} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["qpy", "memory"])
    with tempfile.TemporaryDirectory() as temporary:
        {"qpy": against_qpy, "memory": memory}[parser.parse_args().part](Path(temporary))
