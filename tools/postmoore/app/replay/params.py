"""What a replay is asked."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from postmoore.app.trace.params import TraceParams
from postmoore.core.facets import HostList
from postmoore.core.models import AnyCase, InputRecords, Number, Positive


class ReplayParams(TraceParams):
    offload: Annotated[Literal["sharp", "host"], AnyCase] | None = None
    """Where collectives run. Without it, in the network if the fabric says that it has SHARP."""
    ranks_per_node: Positive | None = None
    """Without it and --nodes, 1. Ranks fill the nodes in equal blocks."""
    nodes: Positive | None = None
    """Without it, what the ranks need."""
    placement: Annotated[Literal["packed", "spread", "random"], AnyCase] = "packed"
    """The first nodes of the fabric, nodes at equal distances, or one fixed random draw."""
    node_list: HostList | None = None
    """The job's nodes in a site's fabric, such as n[1-16,33]."""
    buffers: Annotated[Literal["host", "staged", "direct"], AnyCase] = "host"
    """Where all messages lie: on the host, or on a device that sends them through the host, or directly."""
    speed: Annotated[Number, Field(ge=1e-6, le=1e6)] | None = None
    """How many times faster a rank computes than where it was recorded. Without it and --speed-from, 1."""
    speed_from: InputRecords | None = None
    """Measured or imported records of this target and of --recorded-on, whose ratio gives the speed."""
    speed_metric: str = "time_s"
    """The time or rate in those records."""
    speed_where: dict[str, str] = {}
    """Selects among those records, such as application=LAMMPS."""
    recorded_on: str | None = None
    """The target in those records that stands for the machine of the recording."""
    sharp_premium: Annotated[Number, Field(ge=0, le=1)] | None = None
    """What SHARP adds to the cost of the whole system, such as 4%. The result then says whether it is worth that."""
    what_if: bool = True
    """Also replays with each improvement and with added latency, which takes about five times as long."""
    partial: bool = False
    """Replays a partial trace as far as it goes."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        faults = {
            "give either speed or speed_from": self.speed and self.speed_from,
            "speed_from and recorded_on go together": bool(self.speed_from) != bool(self.recorded_on),
            "speed_where needs speed_from": self.speed_where and not self.speed_from,
            "sharp_premium needs what_if": self.sharp_premium is not None and not self.what_if,
        }
        if fault := next((text for text, applies in faults.items() if applies), None):
            raise ValueError(fault)
        return self
