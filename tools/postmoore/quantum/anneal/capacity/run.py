"""anneal.capacity: the arithmetic of each topology."""

import math
from collections.abc import Iterator

from postmoore.core.context import Context
from postmoore.core.records import Result
from postmoore.quantum.anneal.capacity.experiment import CapacityParams
from postmoore.quantum.anneal.stream import isa
from postmoore.quantum.isa.formats import format_names

_PAPERS_BITS, _PAPERS_CLIQUE = 27, 4096


def largest_chips(qubits: int) -> Iterator[tuple[str, int, int, str]]:
    """For each topology, the largest size m whose qubit numbers stay below `qubits`, its clique, and the arithmetic."""
    m = math.isqrt(qubits // 8)
    yield "chimera", m, 4 * m, f"8 m² ≤ {qubits:,} gives m = {m:,}; the clique is 4 m"
    m = (1 + math.isqrt(1 + 4 * (qubits // 24))) // 2
    yield "pegasus", m, 12 * (m - 1), f"24 m (m - 1) ≤ {qubits:,} gives m = {m:,}; the clique is 12 (m - 1)"
    m = (math.isqrt(1 + 8 * (qubits // 16)) - 1) // 4
    yield "zephyr", m, 16 * m - 8, f"16 m (2 m + 1) ≤ {qubits:,} gives m = {m:,}; the clique is 16 m - 8"


def run(params: CapacityParams, context: Context) -> Iterator[Result]:
    for reference in [params.isa] if params.isa else format_names(isa.FAMILY):
        found = isa.load(reference)
        qubits = 2**found.qubit_bits
        common = {"addressable_qubits": qubits, "word_bits": found.word.bits, "value_bits": found.value_bits}
        for topology, size, clique, arithmetic in largest_chips(qubits):
            if clique > 0:
                yield Result(
                    params={"isa": found.name, "topology": topology, "source": "arithmetic"},
                    labels={"arithmetic": arithmetic},
                    metrics=common | {"chip_size": size, "clique_variables": clique},
                )
        if found.qubit_bits == _PAPERS_BITS:
            yield Result(
                origin="published",
                params={"isa": found.name, "topology": "chimera", "source": "Britt and Humble"},
                labels={"arithmetic": "not given; it equals m, the side of the grid"},
                metrics={"clique_variables": _PAPERS_CLIQUE},
            )
