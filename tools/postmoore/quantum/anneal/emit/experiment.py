"""anneal.emit: its parameters and metrics."""

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.quantum.anneal.emit.section import section
from postmoore.quantum.anneal.params import (
    CITATIONS,
    OCEAN,
    PROGRAM_METHOD,
    PROGRAM_METRICS,
    ProblemParams,
    ProgramParams,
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
    planning=Planning(check="postmoore.quantum.anneal.emit.run:check", product="stream"),
    needs=Needs(facets=("qpu",), packages=OCEAN, extra="quantum"),
    comparing=Comparing(headline=("physical_qubits", "instruction_bytes")),
    reporting=Reporting(section=section, method=PROGRAM_METHOD, citations=CITATIONS),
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
