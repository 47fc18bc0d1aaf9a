"""anneal.evolve: its parameters and metrics."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Reporting
from postmoore.core.models import Count, Hertz, InputFile, Number, OneOrMore, Seconds
from postmoore.core.records import Metric
from postmoore.quantum.anneal.evolve.section import section
from postmoore.quantum.anneal.params import ProblemParams

Duration = Annotated[Seconds, Field(ge=1e-15)]


class EvolveParams(ProblemParams):
    anneal_time: Annotated[tuple[Duration, ...], OneOrMore, Field(min_length=1)] = (1e-9, 3e-9, 10e-9)
    """The times from s = 0 to 1, without pauses. The work grows with them, and microseconds take long."""
    schedule: InputFile | None = None
    """A table of s, A(s) and B(s) in GHz. Without it, A falls and B rises linearly."""
    energy: Annotated[Hertz, Field(gt=0)] | None = None
    """A(0) and B(1) of the linear schedule. Without it, 1 GHz."""
    pause_at: Annotated[tuple[Annotated[Number, Field(ge=0, le=1)], ...], OneOrMore] = ()
    """The values of s at which the anneal waits."""
    pause: Duration | None = None
    """The length of each pause."""
    dephasing_time: Duration | None = None
    """In it each spin's coherence in the Z basis falls to 1/e. Without it, the system is closed."""
    scale: bool = True
    """Scale the Ising model by one factor, to h within 4 and J within 1."""
    energy_levels: Annotated[Count, Field(ge=2, le=32)] = 4
    """The levels in the spectrum."""
    spectrum_points: Annotated[Count, Field(ge=3, le=10_000)] = 41
    """The values of s in the spectrum. The minimum gap is refined between them."""
    output_times: Annotated[Count, Field(ge=2, le=100_000)] = 41
    """The times at which the probability is kept. They do not change the result."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.pause_at) != bool(self.pause):
            raise ValueError("a pause needs both `pause_at` and `pause`")
        if self.schedule and self.energy:
            raise ValueError("`energy` is for the linear schedule, and a `schedule` has its own")
        return self


_METHOD = (
    "A simulation, untested against hardware, of the problem as given and not embedded. H(s)/h = -A(s)/2 sum X + "
    "B(s)/2 (sum h Z + sum J ZZ), from the ground state of H(0). QuTiP integrates Schrödinger's equation, or "
    "Lindblad's with dephasing of each spin in the Z basis. There is no thermal bath, so a pause brings no "
    "relaxation. The probability is that of reading any optimum at the end. The gap is that to the first level "
    "which does not end as an optimum. Without biases only levels that are even under flipping all spins count, "
    "as the closed anneal reaches no others."
)

EXPERIMENT = Experiment(
    title="Evolve a small anneal in QuTiP: its spectrum, minimum gap and ground-state probability",
    params=EvolveParams,
    run="postmoore.quantum.anneal.evolve.run:run",
    origin="simulated",
    metrics={
        "ground_state_probability": Metric(label="Ground-state probability", better="higher"),
        "mean_objective": Metric(label="Mean objective"),
        "reference_objective": Metric(label="Optimum"),
        "min_gap_hz": Metric(label="Minimum gap", better="higher"),
        "min_gap_position": Metric(label="s at the minimum gap"),
        "ground_states": Metric(label="Ground states"),
        "variables": Metric(label="Variables"),
        "scale_factor": Metric(label="Scale factor"),
    },
    needs=Needs(packages=("dimod", "networkx", "numpy", "qutip", "scipy"), extra="quantum"),
    comparing=Comparing(coordinates=("anneal_time_s",)),
    reporting=Reporting(
        section=section, method=_METHOD, citations=("QuTiP, the Quantum Toolbox in Python, version 5.",)
    ),
    cli=CommandLine(
        argument="problem",
        columns=(
            "variables",
            "anneal_time_s",
            "ground_state_probability",
            "mean_objective",
            "min_gap_hz",
            "min_gap_position",
            "scale_factor",
        ),
        example="postmoore anneal evolve --generate spin-glass --variables 8 --anneal-time 1ns,10ns,100ns",
    ),
)
