"""anneal.emit: its parameters and metrics."""

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.quantum.anneal.params import CITATIONS, OCEAN, PROGRAM_METRICS, ProblemParams, ProgramParams
from postmoore.quantum.anneal.sections import emit_section

METHOD = (
    "Untested on hardware. Ocean finds a chain of qubits for each variable, and postmoore checks every chain, qubit, "
    "coupler and range. Biases and couplings are spread evenly over a chain's qubits and couplers, scaled by one "
    "factor and rounded to the nearest value of the word. Nothing is clipped. The paper fixes only the widths of its "
    "word: the coding of the value and the stream's header are postmoore's. Analogue errors are left out."
)


class EmitParams(ProgramParams, ProblemParams):
    with_payload: bool | None = None
    """Keep the request that D-Wave's client would submit among the artifacts."""


EXPERIMENT = Experiment(
    title="Embed a problem on an annealer, and write its instruction stream",
    params=EmitParams,
    run="postmoore.quantum.anneal.emit.run:run",
    origin="modelled",
    metrics=PROGRAM_METRICS,
    planning=Planning(check="postmoore.quantum.anneal.chip.checks:check_program", product="stream"),
    needs=Needs(facets=("qpu",), packages=OCEAN, extra="quantum"),
    comparing=Comparing(headline=("physical_qubits", "instruction_bytes")),
    reporting=Reporting(section=emit_section, method=METHOD, citations=CITATIONS),
    cli=CommandLine(
        argument="problem",
        exports=(
            Export(("-o", "--output"), "stream", "Write the stream."),
            Export(("--listing",), "listing", "Write the words as text."),
            Export(("--payload",), "payload", "Write the request that D-Wave's client would submit.", "with_payload"),
        ),
        columns=(
            "variables",
            "physical_qubits",
            "max_chain_length",
            "scale_factor",
            "instructions",
            "stream_bytes",
            "lost_couplings",
            "objective_error_bound",
        ),
        example="postmoore anneal emit problem.qubo --target pegasus-p16 -o problem.isa --listing problem.txt",
    ),
)
