"""The facets that belong to no single tool."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from postmoore.core.models import AnyCase, Bytes, BytesPerSecond, InputFile, Model, OneOrMore, Seconds

Words = Annotated[tuple[str, ...], OneOrMore]


class Host(Model):
    """Where a target's jobs run."""

    scheduler: Annotated[Literal["local", "slurm"], AnyCase] = "local"
    """Naming a partition implies `slurm`."""
    hostname: str | None = None
    """A local host is reached only on a machine whose name matches this pattern, such as `login*`."""
    partition: str | None = None
    """The Slurm partition."""
    modules: Words = ()
    """Environment modules to load before each program."""
    environment: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str] = {}
    """Variables to set for each program. Records list them, so keep secrets out."""
    launcher: str | None = None
    """The program that starts MPI ranks. Without it, `srun` on Slurm and `mpiexec` elsewhere."""
    launcher_args: Words = ()
    """Extra arguments for the launcher."""
    image: InputFile | None = None
    """An Apptainer image in which the tools run."""
    time_limit: Annotated[Seconds, Field(gt=0)] = 3600.0
    """The time that one point may take, unless its experiment sets another."""

    @model_validator(mode="before")
    @classmethod
    def _partition_means_slurm(cls, data: Any) -> Any:
        return {"scheduler": "slurm"} | data if isinstance(data, dict) and data.get("partition") else data

    @model_validator(mode="after")
    def _local_has_no_partition(self) -> Self:
        if self.scheduler == "local" and self.partition:
            raise ValueError("a local host has no partition")
        return self

    def identity(self) -> dict[str, Any]:
        """What can change a result. The rest may be edited without running anything again."""
        return self.model_dump(exclude={"time_limit"}, exclude_defaults=True)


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
