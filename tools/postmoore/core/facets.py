"""The facets that belong to no single tool."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from postmoore.core.hostlist import expand_hosts
from postmoore.core.models import AnyCase, Bytes, BytesPerSecond, Count, InputFile, Model, OneOrMore, Seconds

VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
Words = Annotated[tuple[str, ...], OneOrMore]


# The executor finds its jobs by name and their logs by path, and sets the rest from the target's own keys.
_RESERVED_OPTIONS = {
    "--job-name": "-J", "--output": "-o", "--error": "-e", "--export": "", "--comment": "", "--chdir": "-D",
    "--parsable": "", "--wrap": "", "--array": "-a", "--clusters": "-M", "--gres": "", "--gpus": "-G",
    "--account": "-A", "--partition": "-p", "--qos": "-q", "--constraint": "-C", "--time": "-t", "--mem": "",
    "--mem-per-cpu": "", "--nodes": "-N", "--ntasks": "-n", "--cpus-per-task": "-c", "--nodelist": "-w",
    "--exclude": "-x", "--reservation": "",
}  # fmt: skip
_SLURM_KEYS = (
    *("partition", "account", "qos", "reservation", "constraint", "nodelist", "exclude", "slurm_args"),
    *("gres", "gpus", "clusters"),
)
_KEYS_OF_OPTIONS = {f"--{key}": key for key in (*_SLURM_KEYS, "time")} | {"--mem": "memory"}

# These say how long a job may take and who pays, not what it measures.
_BOOKKEEPING = {"account", "qos", "reservation", "exclude", "time", "memory", "max_jobs", "points_per_job", "retries"}


def _split_words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _host_list(value: Any) -> Any:
    text = ",".join(value) if isinstance(value, list) else value
    if isinstance(text, str):
        expand_hosts(text)
    return text


def _memory(value: Any) -> Any:
    """Slurm's own spelling, such as 64G, means powers of two."""
    if isinstance(value, str) and value.strip().isdecimal():
        raise ValueError("give a unit, such as 64GiB")
    return f"{value.upper()}iB" if isinstance(value, str) and re.fullmatch(r"[\d.]+[KMGTkmgt]", value) else value


def _unreserved(arguments: tuple[str, ...]) -> tuple[str, ...]:
    for word in arguments:
        name = word.partition("=")[0]
        for long, short in _RESERVED_OPTIONS.items():
            # sbatch takes any unambiguous start of an option's name.
            if (len(name) > 4 and long.startswith(name)) or name == long or (short and word.startswith(short)):
                key = _KEYS_OF_OPTIONS.get(long)
                why = f"use the host's key `{key}`" if key else "postmoore and its executor set it"
                raise ValueError(f"{long} cannot be given here: {why}")
    return arguments


def _gres(text: str) -> str:
    if not re.fullmatch(r"\w+(:[\w.]+)?(:\d+[TGM]?)?", text, re.ASCII):
        raise ValueError("write one resource, like gpu:4 or gpu:a100:4")
    return text


def _gpus(value: Any) -> str:
    if not re.fullmatch(r"([\w.]+:)?[1-9]\d*", str(value), re.ASCII):
        raise ValueError("write a number, or a type and a number, like a100:4")
    return str(value)


Arguments = Annotated[tuple[str, ...], BeforeValidator(_split_words)]
HostList = Annotated[str, BeforeValidator(_host_list)]


class Host(Model):
    """Where a target's jobs run."""

    scheduler: Annotated[Literal["local", "slurm", "batch"], AnyCase] = "local"
    """`batch` is any other scheduler, through a Snakemake executor. Without it, the Slurm keys below imply `slurm`."""
    hostname: str | None = None
    """The host is reached only from a machine whose name matches this pattern, such as `login*`."""
    modules: Words = ()
    """Environment modules to load before each program."""
    environment: dict[VariableName, str] = {}
    """Variables to set for each program. Records list them, so keep secrets out."""
    launcher: str | None = None
    """The program that starts MPI ranks. Without it, `srun` on Slurm and `mpiexec` elsewhere."""
    launcher_args: Arguments = ()
    """Extra arguments for the launcher, such as `--mpi=pmi2`."""
    container: bool | None = None
    """Whether each tool runs in its image. Without it, as `--sdm apptainer` says."""
    image: InputFile | None = None
    """An Apptainer image for all tools, instead of their own."""
    binds: Words = ()
    """Folders of the host that the image must see, such as its MPI. Inputs and the run folder always are."""
    time_limit: Annotated[Seconds, Field(gt=0)] = 3600.0
    """The time that one point may take, unless its experiment sets another."""
    network_bandwidth: Annotated[BytesPerSecond, Field(gt=0)] | None = None
    """What one node's network link carries, as stated."""
    max_jobs: Annotated[Count, Field(ge=1)] | None = None
    """The most jobs that are queued or running at once."""
    points_per_job: Annotated[Count, Field(ge=1)] = 500
    """The most points in one job."""
    retries: Annotated[Count, Field(ge=0)] = 0
    """How often a job that was cancelled, preempted, timed out or lost its node goes on in a new one."""

    partition: str | None = None
    """Slurm: the partition. Without it, the site's default."""
    account: str | None = None
    """Slurm: the account to charge."""
    qos: str | None = None
    """Slurm: the quality of service."""
    reservation: str | None = None
    """Slurm: a reservation."""
    constraint: str | None = None
    """Slurm: node features, such as `icelake&ib`."""
    nodelist: HostList | None = None
    """Slurm: the nodes that belong to this target, such as `n[001-128]`."""
    exclude: HostList | None = None
    """Slurm: nodes to keep off."""
    gres: Annotated[str, AfterValidator(_gres)] | None = None
    """Slurm: a generic resource on each node, such as `gpu:4` or `gpu:a100:4`."""
    gpus: Annotated[str | int, BeforeValidator(_gpus)] | None = None
    """Slurm: the GPUs of a whole job, such as `4` or `a100:4`."""
    clusters: Annotated[str, Field(pattern=r"^[\w.,-]+$")] | None = None
    """Slurm: another cluster to submit to. It must share the file system."""
    time: Annotated[Seconds, Field(ge=60)] | None = None
    """Slurm: the wall time of a job, such as `30min` or `02:00:00`. Without it, an hour, or one point's limit."""
    memory: Annotated[Bytes, BeforeValidator(_memory), Field(gt=0)] | None = None
    """Slurm: the memory on each node. Without it, the site's default."""
    slurm_args: Annotated[Arguments, AfterValidator(_unreserved)] = ()
    """Slurm: extra arguments for sbatch."""

    @model_validator(mode="before")
    @classmethod
    def _slurm_keys_mean_slurm(cls, data: Any) -> Any:
        if isinstance(data, dict) and any(data.get(key) for key in _SLURM_KEYS):
            return {"scheduler": "slurm"} | data
        return data

    @model_validator(mode="after")
    def _local_has_no_slurm_keys(self) -> Self:
        if self.scheduler == "local" and (given := [key for key in _SLURM_KEYS if getattr(self, key)]):
            raise ValueError(f"a local host has no {given[0]}: set `scheduler: slurm`")
        return self

    @property
    def names_no_nodes(self) -> bool:
        return not any(getattr(self, key) for key in _SLURM_KEYS)

    def identity(self) -> dict[str, Any]:
        """What can change a result, the image apart. The rest may be edited without running anything again."""
        return self.model_dump(
            exclude={*_BOOKKEEPING, "network_bandwidth", "time_limit", "container", "image"}, exclude_defaults=True
        )


class Tier(Model):
    """A place to write to, such as a node's own NVMe, a burst buffer or the parallel file system."""

    path: str
    """An absolute path on the nodes. Variables such as `$TMPDIR` are those of the job."""
    shared: bool = True
    """Whether all nodes see the same files there."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str) else data


class Storage(Model):
    """The file system that a target's jobs use."""

    write_bandwidth: Annotated[BytesPerSecond, Field(gt=0)] | None = None
    """Of the whole file system."""
    read_bandwidth: Annotated[BytesPerSecond, Field(gt=0)] | None = None
    """Of the whole file system."""
    node_bandwidth: Annotated[BytesPerSecond, Field(gt=0)] | None = None
    """The most that one node can move."""
    capacity: Annotated[Bytes, Field(gt=0)] | None = None
    """Usable space."""
    nodes: Annotated[Count, Field(ge=1)] | None = None
    """How many nodes share it."""
    node_cores: Annotated[Count, Field(ge=1)] | None = None
    """The cores of a node that are free to compress."""
    memcpy_bandwidth: Annotated[BytesPerSecond, Field(gt=0)] | None = None
    """How fast a node copies its data into a buffer, which compressing takes the place of."""
    tiers: dict[str, Tier] = {}
    """What `node storage` measures, by name. A path alone stands for a shared tier."""
