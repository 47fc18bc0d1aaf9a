"""noc.search: its parameters."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from postmoore.core.experiment import CommandLine, Experiment, Needs, Planning, Reporting
from postmoore.core.models import BytesPerSecond, Seconds
from postmoore.noc.facet import POLICIES, Bandwidth, Positive
from postmoore.noc.params import DEFAULT_TARGET, FACET_OPTIONS, FACETS, SimulationParams
from postmoore.noc.search.section import METRICS, section


class SearchParams(SimulationParams):
    deadline: Annotated[Seconds, Field(gt=0)] | None = None
    """Find the least link bandwidth that meets it. Without it, find the best M at the target's bandwidth."""
    bandwidth_step: Annotated[BytesPerSecond, Field(ge=1e7)] = 1e8
    """The bandwidth is a multiple of this."""
    max_bandwidth: Bandwidth = 128e9
    """The most that is tried."""
    max_turn: Positive = 4096
    """The largest M that is tried."""

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.max_bandwidth < self.bandwidth_step:
            raise ValueError("max_bandwidth is less than bandwidth_step")
        return self


_METHOD = (
    "Each trial is a simulation as in noc.run. The least bandwidth is found by bisection, at the target's M: it "
    "meets the deadline and one step less does not. The best M is found at the target's bandwidth, on a coarse "
    "grid that is refined around its best point; of equal times, the largest M is given. Both searches assume a "
    "curve without narrow dips. The policies fixed and adaptive have no M, and give their one time."
)

EXPERIMENT = Experiment(
    title="The least link bandwidth for a deadline, or the best turn length, for each switch policy",
    params=SearchParams,
    run="postmoore.noc.search.run:run",
    origin="simulated",
    metrics=METRICS,
    planning=Planning(
        check="postmoore.noc.search.run:check",
        default_target=DEFAULT_TARGET,
        default_sweeps={"noc.switch.policy": POLICIES},
    ),
    needs=Needs(facets=FACETS, launches=lambda params: params.engine == "sst", packages=("numpy",)),
    reporting=Reporting(section=section, method=_METHOD),
    cli=CommandLine(
        facet_options=FACET_OPTIONS,
        example="postmoore noc search --deadline 75us; postmoore noc search --dead-time 100ns --link-bandwidth 12GB/s",
    ),
)
