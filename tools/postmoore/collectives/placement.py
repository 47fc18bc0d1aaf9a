"""How many ranks run, and where."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from postmoore.collectives.family import Positive
from postmoore.core.launch import Resources
from postmoore.core.models import Count, Params


class Placement(Params):
    ranks: Annotated[Count, Field(ge=2)] | None = None
    """Ranks in all. Without it, nodes times ranks per node, and at least 2."""
    nodes: Positive | None = None
    """The run fails if the launcher uses another number. Without it, Slurm is asked for as few as the rest implies."""
    ranks_per_node: Positive | None = None
    """Without it and --ranks, 1."""

    @property
    def rank_count(self) -> int:
        return self.ranks or max(2, (self.nodes or 1) * (self.ranks_per_node or 1))

    @property
    def node_count(self) -> int | None:
        return self.nodes or (self.rank_count // self.ranks_per_node if self.ranks_per_node else None)

    def resources(self) -> Resources:
        return Resources(nodes=self.node_count or 1, ranks=self.rank_count)

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        nodes = self.node_count or 1
        if self.rank_count < nodes:
            raise ValueError(f"{self.rank_count} ranks cannot fill {nodes} nodes")
        if self.ranks_per_node and nodes * self.ranks_per_node != self.rank_count:
            raise ValueError(f"{nodes} nodes with {self.ranks_per_node} ranks each do not make {self.rank_count} ranks")
        return self
