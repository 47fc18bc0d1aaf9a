"""anneal.capacity: the largest fully connected problem that a format can address."""

import math
from collections.abc import Iterator

from postmoore.core.blocks import Block, Finding, Section, Table, Value, varying
from postmoore.core.context import Context
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Reporting
from postmoore.core.models import Params
from postmoore.core.records import Metric, Result
from postmoore.quantum.anneal.params import CITATIONS, FormatName
from postmoore.quantum.isa.formats import format_names

_PAPERS_BITS, _PAPERS_CLIQUE = 27, 4096


class CapacityParams(Params):
    isa: FormatName | None = None
    """A format's name, or your own YAML file. Without it, all shipped formats."""


def largest_chips(qubits: int) -> Iterator[tuple[str, int, int, str]]:
    """For each topology, the largest size m whose qubit numbers stay below `qubits`, its clique, and the arithmetic."""
    m = math.isqrt(qubits // 8)
    yield "chimera", m, 4 * m, f"8 m² ≤ {qubits:,} gives m = {m:,}; the clique is 4 m"
    m = (1 + math.isqrt(1 + 4 * (qubits // 24))) // 2
    yield "pegasus", m, 12 * (m - 1), f"24 m (m - 1) ≤ {qubits:,} gives m = {m:,}; the clique is 12 (m - 1)"
    m = (math.isqrt(1 + 8 * (qubits // 16)) - 1) // 4
    yield "zephyr", m, 16 * m - 8, f"16 m (2 m + 1) ≤ {qubits:,} gives m = {m:,}; the clique is 16 m - 8"


def run(params: CapacityParams, context: Context) -> Iterator[Result]:
    from postmoore.quantum.anneal.stream import isa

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


def section(results: Section) -> Iterator[Block]:
    records = results.records
    for paper in (record for record in records if record.origin == "published"):
        ours = next(r for r in records if r.origin != "published" and r.params["isa"] == paper.params["isa"])
        yield Finding(
            "The paper gives its 27-bit addresses room for ",
            Value(paper, "clique_variables"),
            " fully connected variables. They reach ",
            Value(ours, "addressable_qubits"),
            " qubits, which in cells of 8 make a square grid of side ",
            Value(ours, "chip_size"),
            ". A Chimera grid holds a clique of 4 times its side: ",
            Value(ours, "clique_variables"),
            ". The paper's figure is the side, not the clique.",
        )
        break
    names = [name for name in varying(records) if name == "target"]
    yield Table.of("What each format can address", records, [*names, *_COLUMNS])


_COLUMNS = ("isa", "topology", "value_bits", "addressable_qubits", "clique_variables", "arithmetic")

_METHOD = (
    "Arithmetic for a chip without dead qubits: the largest one whose linear qubit numbers fit the address field, "
    "and the clique that Ocean's construction places on it. That gives 64 on C16, 180 on P16 and 184 on Z12."
)

EXPERIMENT = Experiment(
    title="The largest fully connected problem that an annealing format can address",
    params=CapacityParams,
    run="postmoore.quantum.anneal.capacity.experiment:run",
    origin="modelled",
    metrics={
        "clique_variables": Metric(label="Fully connected variables", better="higher"),
        "addressable_qubits": Metric(label="Addressable qubits", better="higher"),
        "chip_size": Metric(label="Side of the grid"),
        "word_bits": Metric(label="Word bits"),
        "value_bits": Metric(label="Value bits"),
    },
    comparing=Comparing(coordinates=("topology", "source")),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=CITATIONS,
    ),
    cli=CommandLine(columns=_COLUMNS, example="postmoore anneal capacity --isa anneal-64"),
)
