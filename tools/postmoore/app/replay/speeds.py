"""A fabric's parameters as the engine takes them, and changes to them."""

import math
from dataclasses import dataclass, replace
from typing import Self

from postmoore.models.fabric.facet import Fabric, Offload

# Round figures for a GPU on PCIe 3.
ASSUMED_DEVICE = {"device_copy_latency": 5e-6, "device_copy_bandwidth": 12e9, "pinning_latency": 10e-6}

_LATENCIES = ("message_latency", "hop_latency", "rendezvous_latency", "offload_latency", "streaming_latency")
_RATES = ("link_bandwidth", "eager_bandwidth", "stream_bandwidth", "offload_bandwidth", "aggregation_bandwidth")
_ALL_RATES = (*_RATES, "shared_bandwidth", "streaming_bandwidth")
_ONLY_LATENCY = 64  # up to this size, a fit that saw one has seen all
_LARGEST_MESSAGE = 2**40


@dataclass(frozen=True)
class Speeds:
    """tools/native/app/src/network.rs describes the fields."""

    message_latency: float
    hop_latency: float
    rendezvous_latency: float
    eager_limit: float
    eager_bandwidth: float
    stream_bandwidth: float
    ramp_size: float
    link_bandwidth: float
    node_latency: float
    node_rendezvous_latency: float
    socket_latency: float
    node_bandwidth: float
    reduce_bandwidth: float
    long_message: float
    compute_factor: float
    staging: tuple[float, float] | None
    pinning: float | None
    seen: tuple[float, float]

    @classmethod
    def of(cls, fabric: Fabric, buffers: str = "host", speed: float = 1.0) -> Self:
        shared = {name: value for name, value in fabric if name in cls.__dataclass_fields__}
        copy_latency, copy_rate, pinning = (getattr(fabric, name) or usual for name, usual in ASSUMED_DEVICE.items())
        return cls(
            **{name: math.inf if value is None else value for name, value in shared.items()},
            node_rendezvous_latency=fabric.rendezvous_latency,
            compute_factor=1 / speed,
            staging=(copy_latency, copy_rate) if buffers == "staged" else None,
            pinning=pinning if buffers == "direct" else None,
            seen=seen_sizes(fabric, "host"),
        )

    def with_slower_nodes(self, factor: float) -> Self:
        """Of messages within a node."""
        return replace(
            self,
            node_latency=self.node_latency * factor,
            socket_latency=self.socket_latency * factor,
            node_rendezvous_latency=self.node_rendezvous_latency * factor,
            node_bandwidth=self.node_bandwidth / factor,
        )


def seen_sizes(fabric: Fabric, path: Offload) -> tuple[float, float]:
    """Of no size, where nothing was fitted."""
    covers = fabric.calibration.covers if fabric.calibration else ()
    ends = [end for each in covers if each.offload == path for end in each.message_bytes]
    return (min(ends) * (min(ends) > _ONLY_LATENCY), max(ends)) if ends else (math.inf, -math.inf)


def scaled(fabric: Fabric, latency: float = 1.0, bandwidth: float = 1.0) -> Fabric:
    """Of all that lies between nodes."""
    factors = dict.fromkeys(_LATENCIES, latency) | dict.fromkeys(_ALL_RATES, bandwidth)
    values = {name: getattr(fabric, name) for name in factors}
    return fabric.model_copy(update={name: value and value * factors[name] for name, value in values.items()})


def delayed(fabric: Fabric, seconds: float) -> Fabric:
    """With more latency on each trip between nodes. A handshake is two trips."""
    trips = {"message_latency": 1, "rendezvous_latency": 2, "offload_latency": 1, "streaming_latency": 1}
    values = {name: getattr(fabric, name) for name in trips}
    return fabric.model_copy(update={name: value and value + trips[name] * seconds for name, value in values.items()})


def direct_from(fabric: Fabric) -> int | None:
    """The size from which each message between two devices on different nodes is faster directly, if there is one."""
    (latency, rate), pinning = Speeds.of(fabric, "staged").staging or (0, 1), Speeds.of(fabric, "direct").pinning or 0

    def least(lead: float) -> int:
        """The first size whose two copies take longer than `lead`."""
        return max(1, math.floor((lead / 2 - latency) * rate) + 1)

    # Up to the eager limit, only a direct message needs a handshake.
    of_long, of_short = least(pinning), least(pinning + fabric.rendezvous_latency)
    size = of_short if of_short <= fabric.eager_limit else max(of_long, fabric.eager_limit + 1)
    return size if size <= _LARGEST_MESSAGE else None
