"""gate.compare: its parameters and metrics."""

from typing import Annotated, Literal

from pydantic import Field

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import AnyCase, OneOrMore
from postmoore.core.records import Metric
from postmoore.quantum.gate.circuits.qasm_text import included_files
from postmoore.quantum.gate.compare.section import section
from postmoore.quantum.gate.params import PACKAGES, PAPER, QISKIT, SIZE_METRICS, CircuitParams
from postmoore.quantum.isa.formats import format_names

Execution = Annotated[Literal["streamed", "stored", "per-controller"], AnyCase]


class CompareParams(CircuitParams):
    executions: Annotated[tuple[Execution, ...], OneOrMore, Field(min_length=1)] = (
        "streamed",
        "stored",
        "per-controller",
    )
    """The ways to feed the controller, a row for each. Only a format with controllers has the last."""
    simulate: bool = True
    """Simulate a small circuit's schedule with QuTiP, where the target gives T1 and T2."""


_METHOD = (
    "A simulation, untested on hardware. Each instruction starts when its qubits are free and its words are in "
    "the controller's queue, which is full at the start. Words come over the link (streamed), from the "
    "controller's memory, where repeats are loops (stored), or over a link for each controller. Macros are "
    "loaded beforehand, take memory, and expand at a limited rate. Issue rates are those that the schedule "
    "without stalls asks for. A format keeps up if its program fits the memory, stalls add at most 1% to the run "
    "time, branches meet their deadline, and it needs no more words or readout than can be sustained. A short run "
    "that the full queue alone carries `fits the queue only`. "
    "Success is the product of the gates' and readouts' calibrated success, the decay of idle "
    "qubits and the angles' bound; it ignores crosstalk. Fidelity is QuTiP's, with exact gates, T1 and T2. "
    "Durations and controller figures that the target does not state are assumptions. The paper gives only the "
    "fields' widths: opcodes, angles, conditions, macros and synchronisation are postmoore's design."
)

EXPERIMENT = Experiment(
    title="Which instruction format can feed which machine",
    params=CompareParams,
    run="postmoore.quantum.gate.compare.run:run",
    origin="simulated",
    metrics={
        "run_time_s": Metric(label="Run time", better="lower"),
        **SIZE_METRICS,
        "program_bytes": Metric(label="Sent to the controllers", better="lower"),
        "macro_bytes": Metric(label="Macros", better="lower"),
        "memory_bytes": Metric(label="Controller memory needed", better="lower"),
        "memory_load": Metric(label="Memory needed / at hand", better="lower"),
        "addressable_qubits": Metric(label="Addressable qubits", better="higher"),
        "two_qubit_gates": Metric(label="Two-qubit gates", better="lower"),
        "routing_overhead": Metric(label="Two-qubit gates, routed / unrouted", unit="×", better="lower"),
        "controller_crossings": Metric(label="Gates between controllers", better="lower"),
        "mean_issue_bytes_per_s": Metric(label="Mean issue rate", better="lower"),
        "peak_issue_bytes_per_s": Metric(label="Peak issue rate", better="lower"),
        "bandwidth_bytes_per_s": Metric(label="Bandwidth of the link or memory"),
        "load": Metric(label="Load (1 is the limit)", better="lower"),
        "peak_load": Metric(label="Peak issue rate / bandwidth", better="lower"),
        "queue_needed_words": Metric(label="Queue that would hide the peaks (words)", better="lower"),
        "queue_load": Metric(label="Queue needed / at hand", better="lower"),
        "ideal_time_s": Metric(label="Run time with no limit on words", better="lower"),
        "sync_time_s": Metric(label="Lost to synchronisation", better="lower"),
        "stall_time_s": Metric(label="Lost to stalls", better="lower"),
        "slowdown": Metric(label="Run time / ideal", unit="×", better="lower"),
        "keeps_up": Metric(label="Keeps up (1 is yes)", better="higher"),
        "t2_fraction": Metric(label="Run time / shortest T2", better="lower"),
        "round_time_s": Metric(label="Time of a round", better="lower"),
        "round_t2_fraction": Metric(label="Time of a round / shortest T2", better="lower"),
        "readout_bytes": Metric(label="Readout", better="lower"),
        "readout_bytes_per_s": Metric(label="Readout rate", better="lower"),
        "readout_load": Metric(label="Readout rate / bandwidth", better="lower"),
        "branch_latency_s": Metric(label="From measurement to branch", better="lower"),
        "deadline_fraction": Metric(label="Branch latency / deadline", better="lower"),
        "max_angle_error_rad": Metric(label="Max. angle error", unit="rad", better="lower"),
        "angle_infidelity": Metric(label="Infidelity from angle precision (bound)", better="lower"),
        "estimated_success": Metric(label="Success (estimate)", better="higher"),
        "fidelity": Metric(label="Fidelity under T1 and T2", better="higher"),
        "fidelity_lost": Metric(label="Fidelity lost to waiting for words", better="lower"),
        "expected_cut": Metric(label="Expected cut without noise", better="higher"),
        "max_cut": Metric(label="Greatest cut"),
    },
    planning=Planning(
        includes={"circuit": included_files},
        default_target="unstated",
        default_sweeps={"isa": tuple(format_names("gate"))},
    ),
    needs=Needs(facets=("qpu",), packages=(*PACKAGES, "qutip"), extra="quantum"),
    comparing=Comparing(headline=("run_time_s", "stream_bytes"), coordinates=("execution",)),
    reporting=Reporting(section=section, method=_METHOD, citations=(PAPER, QISKIT, "QuTiP, https://qutip.org")),
    cli=CommandLine(
        argument="circuit",
        facet_options={"link_bandwidth": "qpu.link_bandwidth", "queue_depth": "qpu.queue_depth"},
        columns=(
            "isa",
            "execution",
            "stream_bytes",
            "mean_issue_bytes_per_s",
            "bandwidth_bytes_per_s",
            "load",
            "run_time_s",
            "slowdown",
            "estimated_success",
            "verdict",
        ),
        example="postmoore gate compare surface-code --distance 5,15,25 --link-bandwidth 100Gbit/s",
    ),
)
