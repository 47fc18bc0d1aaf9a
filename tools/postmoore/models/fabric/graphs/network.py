"""A fabric as a graph of switches, and the distances in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger

Integers = NDArray[np.int64]

MAX_LINKS = 5_000_000
MAX_SWITCHES = 20_000  # of a graph whose distances need a table


@dataclass(frozen=True)
class Tier:
    """Sets of switches, such as leaves, pods or groups, and the cables that leave each."""

    of_switch: Integers
    exits: Integers


@dataclass(eq=False, kw_only=True)
class Network:
    shape: str  # for people
    switches: int
    links: Integers  # a row of two switches for each cable
    is_optical: NDArray[np.bool_]  # for each link
    switch_of_node: Integers
    radix: Integers | None = None  # of each switch; None where the cables are not known
    adapters: int = 0  # where some nodes have several
    node_names: Sequence[str] = ()
    tiers: Sequence[Tier] = ()
    remarks: list[str] = field(default_factory=list)
    ledger: Ledger | None = None  # of a site's file

    @property
    def nodes(self) -> int:
        return len(self.switch_of_node)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The number of cables between each two switches."""
        ends = np.concatenate([self.links, self.links[:, ::-1]])
        return sparse.csr_array((np.ones(len(ends), np.int32), (ends[:, 0], ends[:, 1])), (self.switches,) * 2)

    def distances_from(self, switch: int) -> Integers:
        """-1 where there is no path."""
        distances = np.full(self.switches, -1)
        frontier, level = np.arange(self.switches) == switch, 0
        while frontier.any():
            distances[frontier] = level
            frontier, level = (self.adjacency @ frontier.astype(np.int32) > 0) & (distances < 0), level + 1
        return distances

    def hops(self, sources: Integers, destinations: Integers) -> Integers:
        """Cables between switches that have nodes, on a shortest path. The arrays broadcast."""
        return self._table[sources, destinations].astype(np.int64)

    @cached_property
    def _table(self) -> NDArray[np.uint16]:
        """A search from all switches at once, with a bit for each: SciPy's takes seconds for a large dragonfly."""
        if self.switches > MAX_SWITCHES:
            raise InputError(f"the fabric has {self.switches:,} switches, and the limit is {MAX_SWITCHES:,}")
        graph, count = self.adjacency + sparse.eye_array(self.switches, dtype=np.int32, format="csr"), self.switches
        reached = np.packbits(np.eye(count, -(-count // 64) * 64, dtype=bool), axis=1).view(np.uint64)
        table = np.zeros((count, count), np.uint16)
        while (unreached := np.unpackbits(~reached.view(np.uint8), axis=1, count=count)).any():
            table += unreached
            wider = np.array(
                [np.bitwise_or.reduce(reached[near]) for near in np.split(graph.indices, graph.indptr[1:-1])]
            )
            if np.array_equal(wider, reached):
                raise InputError("the fabric falls into parts that no cable joins")
            reached = wider
        return table


def tier_of(of_switch: Integers, links: Integers) -> Tier:
    ends = of_switch[links]
    return Tier(of_switch, np.bincount(ends[ends[:, 0] != ends[:, 1]].ravel(), minlength=of_switch.max() + 1))


def check_size(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"the fabric would have {count:,} {what}, and the limit is {limit:,}")
