"""How many ranks run, and where."""

from collections.abc import Set
from typing import ClassVar, Self

from pydantic import model_validator

from postmoore.core.errors import RunError
from postmoore.core.hostlist import compress_hosts
from postmoore.core.launch import Resources
from postmoore.core.models import Params, Positive


class Placement(Params):
    fewest_ranks: ClassVar[int] = 1

    ranks: Positive | None = None
    """Ranks in all. Without it, nodes times ranks per node, and at least as many as the experiment needs."""
    nodes: Positive | None = None
    """The run fails if the launcher uses another number. Without it, Slurm is asked for as few as the rest implies."""
    ranks_per_node: Positive | None = None
    """Without it and --ranks, 1."""

    @property
    def rank_count(self) -> int:
        return self.ranks or max(self.fewest_ranks, (self.nodes or 1) * (self.ranks_per_node or 1))

    @property
    def node_count(self) -> int | None:
        return self.nodes or (self.rank_count // self.ranks_per_node if self.ranks_per_node else None)

    def resources(self) -> Resources:
        return Resources(nodes=self.node_count or 1, ranks=self.rank_count)

    def check_nodes(self, used: Set[str]) -> None:
        check_nodes(self.node_count, used)

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        nodes = self.node_count or 1
        if self.rank_count < self.fewest_ranks:
            raise ValueError(f"ranks: should be at least {self.fewest_ranks}, not {self.rank_count}")
        if self.rank_count < nodes:
            raise ValueError(f"{self.rank_count} ranks cannot fill {nodes} nodes")
        if self.ranks_per_node and nodes * self.ranks_per_node != self.rank_count:
            raise ValueError(f"{nodes} nodes with {self.ranks_per_node} ranks each do not make {self.rank_count} ranks")
        return self


def check_nodes(asked: int | None, used: Set[str]) -> None:
    if asked and len(used) != asked:
        raise RunError(
            f"{asked} nodes were asked for, but the ranks ran on {len(used)} ({compress_hosts(used)}). "
            "Use a Slurm target, or name the hosts in `launcher_args`"
        )
