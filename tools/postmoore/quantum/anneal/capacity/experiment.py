"""anneal.capacity: the largest fully connected problem that a format can address."""

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Reporting
from postmoore.core.models import Params
from postmoore.core.records import Metric
from postmoore.quantum.anneal.capacity.section import COLUMNS, section
from postmoore.quantum.anneal.params import CITATIONS, FormatName


class CapacityParams(Params):
    isa: FormatName | None = None
    """A format's name, or your own YAML file. Without it, all shipped formats."""


_METHOD = (
    "Arithmetic for a chip without dead qubits: the largest one whose linear qubit numbers fit the address field, "
    "and the clique that Ocean's construction places on it. That gives 64 on C16, 180 on P16 and 184 on Z12."
)

EXPERIMENT = Experiment(
    title="The largest fully connected problem that an annealing format can address",
    params=CapacityParams,
    run="postmoore.quantum.anneal.capacity.run:run",
    origin="modelled",
    metrics={
        "clique_variables": Metric(label="Fully connected variables", better="higher"),
        "addressable_qubits": Metric(label="Addressable qubits", better="higher"),
        "chip_size": Metric(label="Side of the grid"),
        "word_bits": Metric(label="Word bits"),
        "value_bits": Metric(label="Value bits"),
    },
    comparing=Comparing(coordinates=("topology", "source")),
    reporting=Reporting(section=section, method=_METHOD, citations=CITATIONS),
    cli=CommandLine(columns=COLUMNS, example="postmoore anneal capacity --isa anneal-64"),
)
