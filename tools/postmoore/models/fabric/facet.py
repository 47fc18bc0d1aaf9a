"""The `fabric` facet: a network's shape, its few physical parameters, and what they were fitted to."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from postmoore.core.errors import InputError
from postmoore.core.models import Bytes, BytesPerSecond, Count, Hertz, InputFile, Model, Number, Seconds
from postmoore.core.units import parse_quantity

MAX_NODES = 2**20

Positive = Annotated[Count, Field(ge=1, le=MAX_NODES)]
Delay = Annotated[Seconds, Field(gt=0, le=1)]
Rate = Annotated[BytesPerSecond, Field(ge=1e4)]
Price = Annotated[Number, Field(ge=0)]
Offload = Literal["sharp", "host"]

# Lets `Fat tree` and `fat_tree` stand for `fat-tree`.
_ANY_SPELLING = BeforeValidator(lambda value: "-".join(str(value).lower().replace("_", " ").split()))

# What a fit may change, besides `eager_limit`, with the unit of each.
PARAMETERS = {
    "hop_latency": "s",
    "message_latency": "s",
    "eager_bandwidth": "B/s",
    "rendezvous_latency": "s",
    "stream_bandwidth": "B/s",
    "ramp_size": "B",
    "node_latency": "s",
    "node_bandwidth": "B/s",
    "offload_latency": "s",
    "offload_bandwidth": "B/s",
    "aggregation_bandwidth": "B/s",
    "shared_bandwidth": "B/s",
    "streaming_latency": "s",
    "streaming_bandwidth": "B/s",
}


def _taper(written: object) -> float:
    nodes, _, uplinks = str(written).partition(":")
    down, up = parse_quantity(nodes), parse_quantity(uplinks or 1)
    if not 0 < up <= down:
        raise InputError(
            f"'{written}' is no taper", fix="Write a leaf's nodes first and its uplinks second, as in 2:1."
        )
    return down / up


class Coverage(Model):
    """One kind of job that a fit has seen. Ranges include their ends."""

    offload: Offload
    collective: str
    nodes: Positive
    ranks_per_node: Positive
    """In one communicator."""
    switches: Count
    """On a message's longest path."""
    algorithm: str | None = None
    multicast: str | None = None
    channels: Positive | None = None
    fragment: Bytes | None = None
    message_bytes: tuple[Bytes, Bytes]
    communicators: tuple[Positive, Positive]
    osts: tuple[Positive, Positive] | None = None


class Correction(Model):
    """A curve that the formulas do not follow. Between its sizes, predictions follow what was observed."""

    job: Coverage
    factors: dict[Bytes, Annotated[Number, Field(gt=0)]]
    """By size, the observed time over the formulas'."""


class Calibration(Model):
    """Written by `collectives fit`."""

    version: Annotated[Count, Field(ge=1)]
    """Of this part's format."""
    source: str
    """The records that it was fitted to."""
    statistic: str = "mean"
    """Of those records, and so of predictions."""
    buffer: str = "host"
    """Of those records, and so of predictions."""
    covers: tuple[Coverage, ...]
    """The calibrated range."""
    errors: dict[Offload, Annotated[Number, Field(ge=0)]]
    """The root mean square of log(predicted / observed), on points that were left out."""
    fitted: tuple[str, ...]
    """The parameters in `covariance`."""
    covariance: tuple[tuple[Number, ...], ...]
    """Of their logarithms."""
    fabric: dict[str, str]
    """The facet as it was fitted. After any change, predictions are extrapolations."""
    corrections: tuple[Correction, ...] | None = None
    """Since version 2."""

    @model_validator(mode="before")
    @classmethod
    def _is_of_a_known_version(cls, data: Any) -> Any:
        if isinstance(data, dict) and str(data.get("version", 1)) not in ("1", "2"):
            raise ValueError(f"has format version {data['version']}, and this release reads up to 2: upgrade postmoore")
        return data

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        sides = {len(self.covariance), *map(len, self.covariance)}
        if sides != {len(self.fitted)} or not set(self.fitted) <= set(PARAMETERS):
            raise ValueError("`covariance` does not match `fitted`: run `collectives fit` again")
        return self


class Fabric(Model):
    """The network between a target's nodes. The defaults are round figures for InfiniBand EDR, not a calibration."""

    PRICES: ClassVar[tuple[str, ...]] = ("electrical_price", "optical_price")

    topology: Annotated[Literal["switch", "fat-tree", "dragonfly", "site"], _ANY_SPELLING] = "switch"
    """Without it, the one whose keys are given. Keys of the other topologies are ignored."""
    nodes: Positive | None = None
    """Switch and fat tree. Without it, as many as fit."""
    radix: Annotated[Count, Field(ge=2, le=MAX_NODES)] | None = None
    """Ports of a switch. Without it, 36 in a fat tree, and elsewhere as many as are used."""
    nodes_per_switch: Positive | None = None
    """On a leaf, or p of a dragonfly. Without it, what the taper leaves, or what uniform traffic allows."""
    levels: Annotated[Count, Field(ge=2, le=8)] | None = None
    """Fat tree: levels of switches. Without it, the fewest that reach `nodes`."""
    taper: Annotated[Number, BeforeValidator(_taper), Field(ge=1, le=1000)] = 1.0
    """Fat tree: a leaf's nodes over its uplinks, such as 2 or 2:1."""
    routers_per_group: Positive | None = None
    """Dragonfly: a."""
    groups: Positive | None = None
    """Dragonfly: g."""
    global_links: Positive | None = None
    """Dragonfly: h, each router's links to other groups."""
    file: InputFile | None = None
    """Site: the output of `ibnetdiscover`, or Slurm's `topology.conf` or `topology.yaml`."""
    electrical_price: Price = 80.0
    """Of a cable, in US dollars of 2017."""
    optical_price: Price = 400.0
    """Of a cable, in US dollars of 2017."""

    link_bandwidth: Rate | None = None
    """Of one cable, which all its messages share. Without it, cables never limit."""
    hop_latency: Delay = 1e-7
    """Through one switch and its cable."""
    message_latency: Delay = 8e-7
    """Of a message between nodes, in the MPI and the two adapters."""
    eager_limit: Annotated[Bytes, Field(ge=1)] = 8192
    """The longest message that is sent without a handshake."""
    eager_bandwidth: Rate = 3e9
    """The rate of a rank for messages up to `eager_limit`."""
    rendezvous_latency: Delay = 1.5e-6
    """The handshake of a message above `eager_limit`."""
    stream_bandwidth: Rate = 1e10
    """The rate of a rank for longer messages."""
    ramp_size: Annotated[Bytes, Field(ge=0)] = 0
    """Longer messages are pipelined, and reach half their rate at this size."""
    reduce_bandwidth: Rate | None = None
    """The rate at which a core combines two vectors. Without it, the other rates include that."""
    long_message: Annotated[Bytes, Field(ge=1)] = 10_000
    """From this size the MPI's allreduce is Rabenseifner's, and below it recursive doubling."""
    sockets: Annotated[Count, Field(ge=1, le=64)] = 1
    """In a node. Its ranks fill them in equal blocks."""
    node_latency: Delay = 3e-7
    """Of a message within a node."""
    node_bandwidth: Rate = 5e9
    """Of a message within a node."""
    socket_latency: Annotated[Seconds, Field(ge=0, le=1)] = 3e-7
    """Added between sockets."""

    sharp: bool | None = None
    """Whether the switches can aggregate. Without it they are taken to, and results say that this was assumed."""
    fragment: Annotated[Bytes, Field(ge=8)] = 256
    """The payload of one SHARP operation."""
    total_osts: Positive = 256
    """Outstanding operations that a job's communicators share."""
    osts: Positive = 16
    """Outstanding operations that one communicator asks for."""
    offload_latency: Delay = 2e-6
    """Of a SHARP operation, in the library and the adapter."""
    offload_bandwidth: Rate = 2.5e8
    """The rate of the first fragment through the whole tree."""
    aggregation_bandwidth: Rate = 7e9
    """The rate at which a switch takes in the operands of one communicator."""
    shared_bandwidth: Rate = 2e9
    """The rate at which a switch gives results, for all communicators together."""
    message_rate: Annotated[Hertz, Field(gt=0)] = 195e6
    """Of a switch's port. It paces the copies of a result without multicast."""

    streaming_bandwidth: Rate | None = None
    """The rate at which newer switches reduce a long vector, as a stream. Without it, they cannot."""
    streaming_latency: Delay | None = None
    """Of a streamed reduction. Without it, `offload_latency`."""
    streaming_from: Annotated[Bytes, Field(ge=1)] | None = None
    """The shortest vector that is streamed. Without it, 16 KiB."""

    device_copy_latency: Delay | None = None
    """Of a copy between a device and its host. Without it, `app replay` assumes 5 µs."""
    device_copy_bandwidth: Rate | None = None
    """Of that copy. Without it, `app replay` assumes 12 GB/s."""
    pinning_latency: Delay | None = None
    """Of pinning a device's buffer to send it directly. Without it, `app replay` assumes 10 µs."""

    noise_rate: Annotated[Hertz, Field(ge=0, le=1e7)] = 0.0
    """Detours a second on a core."""
    noise_duration: Annotated[Seconds, Field(ge=0, le=10)] = 0.0
    """The mean length of a detour."""

    calibration: Calibration | None = None
    """Written by `collectives fit`. Without it, every prediction is an extrapolation."""

    @property
    def assumes_sharp(self) -> bool:
        """Neither the target nor the measurements that it was fitted to say that it has SHARP."""
        is_seen = self.calibration is not None and any(seen.offload == "sharp" for seen in self.calibration.covers)
        return self.sharp is None and not is_seen

    @model_validator(mode="before")
    @classmethod
    def _keys_name_the_topology(cls, data: Any) -> Any:
        if isinstance(data, dict):
            keys = {"file": "site", "groups": "dragonfly", "routers_per_group": "dragonfly"}
            keys |= {"global_links": "dragonfly", "levels": "fat-tree", "taper": "fat-tree"}
            return next(({"topology": name} | data for key, name in keys.items() if data.get(key)), data)
        return data

    @model_validator(mode="after")
    def _has_the_keys_of_its_topology(self) -> Self:
        needs = {"site": ("file",), "dragonfly": ("routers_per_group", "groups", "global_links")}
        if missing := [key for key in needs.get(self.topology, ()) if getattr(self, key) is None]:
            raise ValueError(f"the topology `{self.topology}` needs `{missing[0]}`")
        return self
