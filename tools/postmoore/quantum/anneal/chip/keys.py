"""The annealer's part of the `qpu` facet."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from postmoore.core.models import AnyCase, Count, InputFile, Model, Number, OneOrMore, Seconds


def _around_zero(ends: tuple[float, ...]) -> tuple[float, ...]:
    if len(ends) != 2 or not ends[0] < 0 < ends[1]:
        raise ValueError("give a negative and a positive end, such as [-2, 1]")
    return ends


Range = Annotated[tuple[Number, ...], AfterValidator(_around_zero)]
Duration = Annotated[Seconds, Field(ge=0)]


class AnnealKeys(Model):
    topology: Annotated[Literal["chimera", "pegasus", "zephyr"], AnyCase] | None = None
    """An annealer's graph."""
    size: Annotated[Count, Field(ge=1, le=128)] | None = None
    """Its grid parameter. Without it C16, P16 or Z12."""
    solver_file: InputFile | None = None
    """A D-Wave solver's properties as JSON: working qubits and couplers, ranges and times. Other keys override it."""
    h_range: Range | None = None
    """Of a qubit's bias. Without it, [-4, 4]."""
    j_range: Range | None = None
    """Of a coupling of the problem. Without it, [-1, 1]."""
    extended_j_range: Range | None = None
    """Of any coupler, chains included. Without it `j_range`, or [-2, 1] where that is not given either."""
    per_qubit_coupling_range: Range | None = None
    """Of the sum of the couplings at one qubit. Without it, no limit."""
    anneal_dead_qubits: Annotated[tuple[Count, ...], OneOrMore] | None = None
    """Qubits that may not be used, by their linear index."""
    anneal_programming_time: Duration | None = None
    """To load a problem. Without it, 15 ms is assumed."""
    anneal_readout_time: Duration | None = None
    """To read one sample. Without it, 100 µs is assumed."""
    anneal_delay_time: Duration | None = None
    """Between two samples. Without it, 20 µs is assumed."""

    @model_validator(mode="after")
    def _one_annealer(self) -> Self:
        if self.solver_file and (self.topology or self.size):
            raise ValueError("a `solver_file` has its own graph: leave out `topology` and `size`")
        if self.topology == "pegasus" and self.size == 1:
            raise ValueError("the smallest Pegasus graph has size 2")
        inner, outer = self.j_range, self.extended_j_range
        if inner and outer and not (outer[0] <= inner[0] and inner[1] <= outer[1]):
            raise ValueError("`extended_j_range` must hold `j_range`")
        return self
