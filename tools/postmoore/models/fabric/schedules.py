"""The algorithms, as rounds of messages. The same rounds are timed, and executed on values."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postmoore.models.fabric.allocation import Allocation
from postmoore.models.fabric.graphs.network import Integers


@dataclass(frozen=True)
class Round:
    """Messages that travel at once. Each carries `count` of the vector's `blocks`, from its `first`."""

    sources: Integers
    destinations: Integers
    combines: bool  # with what the destination holds; else it replaces that
    blocks: int = 1
    first: Integers | int = 0
    count: int = 1
    repeats: int = 1  # each time with the blocks one place earlier

    def reversed(self) -> "Round":
        return replace(self, sources=self.destinations, destinations=self.sources, combines=False)


def execute(rounds: list[Round], values: NDArray[Any], operation: np.ufunc) -> NDArray[Any]:
    """`values` has a row for each rank. Switches that take part get rows after those."""
    ranks, length = values.shape
    rows = max([ranks, *(int(each.destinations.max()) + 1 for each in rounds)])
    held = np.concatenate([values, np.zeros((rows - ranks, length), values.dtype)])
    for each in rounds:
        block = np.arange(length) * each.blocks // length
        for repeat in range(each.repeats):
            first = np.broadcast_to(each.first, each.sources.shape) - repeat
            message, element = np.nonzero((block - first[:, None]) % each.blocks < each.count)
            arrived, place = held[each.sources[message], element], (each.destinations[message], element)
            held[place] = operation(held[place], arrived) if each.combines else arrived
    return held[:ranks]


def recursive_doubling(ranks: Integers) -> list[Round]:
    fold, core = _folded(ranks)
    index = np.arange(len(core))
    return [*fold, *(Round(core, core[index ^ step], True) for step in _doublings(len(core))), *_back(fold)]


def rabenseifner(ranks: Integers) -> list[Round]:
    """A reduce-scatter by halving the vector, and an allgather by doubling it."""
    fold, core = _folded(ranks)
    index, first, scatter = np.arange(len(core)), np.zeros(len(core), np.int64), []
    for step in _doublings(len(core)):
        count = len(core) // (2 * step)
        first = first + count * (index & step > 0)
        scatter.append(Round(core[index ^ step], core, True, len(core), first, count))
    return [*fold, *scatter, *_back(scatter), *_back(fold)]


def ring(ranks: Integers) -> list[Round]:
    index = np.arange(len(ranks))
    scatter = Round(ranks, np.roll(ranks, -1), True, len(ranks), index, repeats=len(ranks) - 1)
    return [scatter, replace(scatter, combines=False, first=index + 1)]


def tree(ranks: Integers) -> list[Round]:
    up, _ = _binomial(ranks, np.zeros_like(ranks))
    return up + _back(up)


def tree_broadcast(ranks: Integers) -> list[Round]:
    return _back(_binomial(ranks, np.zeros_like(ranks))[0])


def ring_broadcast(ranks: Integers) -> list[Round]:
    """A binomial scatter, and an allgather round the ring."""
    index, scatter = np.arange(len(ranks)), []
    for step in reversed(_doublings(len(ranks))):
        takers = index[step :: 2 * step]
        scatter.append(
            Round(ranks[takers - step], ranks[takers], False, len(ranks), takers, min(step, len(ranks) - step))
        )
    return [*scatter, Round(ranks, np.roll(ranks, -1), False, len(ranks), index, repeats=len(ranks) - 1)]


ALLREDUCES = {"recursive_doubling": recursive_doubling, "rabenseifner": rabenseifner, "ring": ring, "tree": tree}
BROADCASTS = {"tree": tree_broadcast, "ring": ring_broadcast}


def on_hosts(job: Allocation, algorithm: str, is_hierarchical: bool, is_broadcast: bool) -> list[Round]:
    """A hierarchical one runs the algorithm between the nodes' leaders alone."""
    up, leaders = within_nodes(job, 1) if is_hierarchical else ([], np.arange(job.ranks))
    between = (BROADCASTS if is_broadcast else ALLREDUCES)[algorithm](leaders) if len(leaders) > 1 else []
    return around(between, up, is_broadcast)


def within_nodes(job: Allocation, channels: int) -> tuple[list[Round], Integers]:
    """Reduces to a leader on each socket and, for one channel, on to one in each node. Gives the leaders too."""
    up, leaders = _binomial(np.arange(job.ranks), job.socket)
    if channels > 1:
        return up, leaders
    across, leaders = _binomial(leaders, job.node[leaders])
    return up + across, leaders


def around(between: list[Round], up: list[Round], is_broadcast: bool) -> list[Round]:
    return [*([] if is_broadcast else up), *between, *_back(up)]


def in_network(job: Allocation, channels: int, is_broadcast: bool) -> list[Round]:
    """Each switch combines its children in a fixed order, whenever they arrive, and the result goes back down."""
    up, leaders = within_nodes(job, channels)
    depth, parent = job.tree.depth, job.tree.parent
    climb: list[Round] = []
    descent: list[Round] = []
    for level in range(int(depth.max()), -1, -1):
        hosts, switches = leaders[depth[job.switch[leaders]] == level], np.flatnonzero(depth == level + 1)
        children = np.concatenate([hosts, job.ranks + switches])
        parents = job.ranks + np.concatenate([job.switch[hosts], parent[switches]])
        order = np.argsort(parents, kind="stable")
        children, parents = children[order], parents[order]
        turn = _places(parents)
        climb += [Round(children[turn == n], parents[turn == n], n > 0) for n in range(int(turn.max()) + 1)]
        descent.insert(0, Round(parents, children, False))
    if is_broadcast:
        path = [0, job.ranks + int(job.switch[0])]
        while depth[path[-1] - job.ranks]:
            path.append(job.ranks + int(parent[path[-1] - job.ranks]))
        climb = [Round(np.array([below]), np.array([above]), False) for below, above in pairwise(path)]
    return around(climb + descent, up, is_broadcast)


def _doublings(count: int) -> list[int]:
    return [1 << power for power in range((count - 1).bit_length())]


def _back(rounds: list[Round]) -> list[Round]:
    return [each.reversed() for each in reversed(rounds)]


def _folded(ranks: Integers) -> tuple[list[Round], Integers]:
    """As in MPICH and Open MPI, ranks beyond a power of two first hand their vector to a neighbour."""
    pairs = 2 * (len(ranks) - (1 << (len(ranks).bit_length() - 1)))
    fold = [Round(ranks[0:pairs:2], ranks[1:pairs:2], True)] if pairs else []
    return fold, np.concatenate([ranks[1:pairs:2], ranks[pairs:]])


def _places(groups: Integers) -> Integers:
    """Of each member within its group. The groups are sorted."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _binomial(ranks: Integers, groups: Integers) -> tuple[list[Round], Integers]:
    """Reduces each group to its first rank."""
    place, rounds = _places(groups), []
    for step in _doublings(int(place.max()) + 1):
        givers = np.flatnonzero(place & (2 * step - 1) == step)
        rounds.append(Round(ranks[givers], ranks[givers - step], True))
    return rounds, ranks[place == 0]
