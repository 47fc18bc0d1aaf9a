"""The parameters, metrics and method that the annealing experiments share."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from postmoore.core.models import AnyCase, Count, InputFile, Number, Params, Seconds
from postmoore.core.records import Metric
from postmoore.core.tables.cells import DecimalMark
from postmoore.quantum.isa.formats import name_or_file

OCEAN = ("dimod", "dwave-graphs", "dwave-samplers", "minorminer", "numpy")
CITATIONS = (
    "K. A. Britt and T. S. Humble, Instruction Set Architectures for Quantum Processing Units, ISC High Performance "
    "2017 workshops, LNCS 10524, pp. 98-105.",
    "D-Wave's Ocean SDK: dimod, dwave-graphs, dwave-samplers and minorminer.",
)

MAX_GENERATED = 5_000_000

Seed = Annotated[Count, Field(ge=0, lt=2**30)]


FormatName = Annotated[str | Path, BeforeValidator(partial(name_or_file, family="anneal"))]


class ProblemParams(Params):
    problem: InputFile | None = None
    """A problem file."""
    input_format: (
        Annotated[Literal["qbsolv", "maxcut", "biqmac", "bqpjson", "coo", "dimod", "matrix"], AnyCase] | None
    ) = None
    """Needed where the content leaves it open. Gset and rudy files are `maxcut`."""
    maximize: bool | None = None
    """Whether the objective is maximised. Without it, only a cut is."""
    vartype: Annotated[Literal["spin", "binary"], AnyCase] | None = None
    """For COO without a header, and for a matrix, which is otherwise binary."""
    decimal: Annotated[DecimalMark, AnyCase] | None = None
    """The decimal mark of a file, where its numbers leave it open."""
    generate: Annotated[Literal["spin-glass", "planted", "max-cut"], AnyCase] | None = None
    """A seeded problem instead of a file."""
    variables: Annotated[Count, Field(ge=2, le=1_000_000)] | None = None
    """The size of a generated problem. Without it, the problem fills the target's own graph."""
    degree: Annotated[Count, Field(ge=1)] | None = None
    """The neighbours of each generated variable. Without it, 3."""
    instance: Seed | None = None
    """The seed of a generated problem, the same for every repeat. Without it, 0."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.problem is None) == (self.generate is None):
            raise ValueError("give either a `problem` file or `generate`")
        foreign = ("variables", "degree", "instance") if self.problem else ("input_format", "vartype", "maximize")
        if given := [name for name in foreign if getattr(self, name) is not None]:
            raise ValueError(f"`{given[0]}` does not apply to a {'file' if self.problem else 'generated problem'}")
        if self.variables and self.variables * min(self.degree or 3, self.variables - 1) > 2 * MAX_GENERATED:
            raise ValueError(f"this passes the limit of {MAX_GENERATED:,} generated couplings: lower `degree`")
        if self.degree and not self.variables:
            raise ValueError("`degree` needs `variables`")
        return self


class ProgramParams(Params):
    isa: FormatName | None = None
    """anneal-32, anneal-48, anneal-64, anneal-128, or your own YAML file. Without it, the paper's anneal-64."""
    value_bits: Annotated[Count, Field(ge=2, le=40)] | None = None
    """Another width for the format's value field."""
    embedding: Annotated[Literal["auto", "clique", "heuristic"], AnyCase] = "auto"
    """`auto` leaves a problem in place that fits the chip as it is, and else takes the smaller of the two."""
    embed_time_limit: Annotated[Seconds, Field(gt=0, le=1e6)] = 60.0
    """When the search for an embedding gives up."""
    chain_strength: Annotated[Number, Field(gt=0)] | None = None
    """In the units of the Ising model, before scaling. Without it, Ocean's uniform torque compensation."""
    scale: bool = True
    """Scale by one factor to the target's ranges. Otherwise a value outside them is refused."""
    reads: Annotated[Count, Field(ge=1, le=1_000_000)] = 100
    """The number of samples."""
    anneal_time: Annotated[Seconds, Field(gt=0)] = 20e-6
    """Of one anneal on the device, for the payload and the modelled device time. No sampler here depends on it."""
    seed: Seed = 0
    """For the embedding and the sampler."""


PROGRAM_METRICS = {
    "variables": Metric(label="Variables"),
    "couplings": Metric(label="Couplings"),
    "physical_qubits": Metric(label="Physical qubits", better="lower"),
    "max_chain_length": Metric(label="Longest chain", better="lower"),
    "mean_chain_length": Metric(label="Mean chain length", better="lower"),
    "applied_chain_strength": Metric(label="Chain strength"),
    "scale_factor": Metric(label="Scale factor"),
    "instructions": Metric(label="Instructions", better="lower"),
    "instruction_bytes": Metric(label="Size of the instructions", better="lower"),
    "stream_bytes": Metric(label="Size of the stream, with its header", better="lower"),
    "lost_couplings": Metric(label="Couplings rounded to zero", better="lower"),
    "lost_biases": Metric(label="Biases rounded to zero", better="lower"),
    "max_coefficient_error": Metric(label="Max. error of an Ising coefficient", better="lower"),
    "objective_error_bound": Metric(label="Bound on the objective's error", better="lower"),
}


PROGRAM_METHOD = (
    "Untested on hardware. Ocean finds a chain of qubits for each variable, and postmoore checks every chain, qubit, "
    "coupler and range. Biases and couplings are spread evenly over a chain's qubits and couplers, scaled by one "
    "factor and rounded to the nearest value of the word. Nothing is clipped. The paper fixes only the widths of its "
    "word: the coding of the value and the stream's header are postmoore's. Analogue errors are left out."
)
