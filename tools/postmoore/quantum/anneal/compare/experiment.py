"""anneal.compare: the same max-cut instances on gate machines, annealers and a classical solver."""

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Planning, Reporting
from postmoore.core.models import InputRecords, Params
from postmoore.core.records import Metric
from postmoore.quantum.anneal.compare.section import section
from postmoore.quantum.anneal.params import CITATIONS


class CompareParams(Params):
    annealing: InputRecords
    """Records of anneal.solve on max-cut files: on annealers, and without one for the classical solver."""
    gate: InputRecords | None = None
    """Records of gate.compare for qaoa on the same files."""


_METHOD = (
    "Restates the results of gate.compare and anneal.solve in common metrics, each with the origin of its source. "
    "Instruction sizes leave out the streams' headers. An annealer's qubits are those of its chains, and a gate "
    "machine's those of the circuit, without any that routing passes through. The quality is the mean cut of one "
    "sample over the greatest cut. Device times come from the targets' durations. A simulator's wall time is never "
    "carried over."
)

EXPERIMENT = Experiment(
    title="Max-cut on gate machines, annealers and a classical solver, side by side",
    params=CompareParams,
    run="postmoore.quantum.anneal.compare.run:run",
    origin="simulated",
    metrics={
        "cut_share": Metric(label="Mean cut / greatest cut", better="higher"),
        "success_probability": Metric(label="Success probability", better="higher"),
        "fault_free": Metric(label="Chance of a shot without a fault (estimate)", better="higher"),
        "qubits": Metric(label="Qubits", better="lower"),
        "instruction_bytes": Metric(label="Size of the instructions", better="lower"),
        "device_read_time_s": Metric(label="Device time for one sample", better="lower"),
        "device_programming_time_s": Metric(label="Device time for programming", better="lower"),
        "classical_read_time_s": Metric(label="Classical time for one sample", better="lower", deterministic=False),
    },
    planning=Planning(
        # On a target that a source also has, a study would hand over only that target's records.
        default_target="unstated"
    ),
    comparing=Comparing(coordinates=("instance", "machine", "part")),
    reporting=Reporting(section=section, method=_METHOD, citations=CITATIONS),
    cli=CommandLine(
        columns=(
            "instance",
            "machine",
            "approach",
            "qubits",
            "instruction_bytes",
            "cut_share",
            "device_read_time_s",
            "classical_read_time_s",
        ),
        example="postmoore anneal compare --annealing annealers/ --gate qaoa/",
    ),
)
