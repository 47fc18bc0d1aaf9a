"""What would change the answer: the inputs at which the winner changes, and how often each offer wins."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from postmoore.core.amounts import Span
from postmoore.core.files import hash_of
from postmoore.decision.evidence import Candidate
from postmoore.decision.model import ROUNDING, Key, Model, Numbers, Values

DRAWS = 10_000
_STEPS = 2000  # of a search, which then narrows down on the first change
_FURTHEST = 100  # times the stated price
_Z_95 = 1.959964


@dataclass(frozen=True)
class Turn:
    """The nearest value on one side at which the winner loses its lead."""

    value: float
    successor: Candidate | None  # None where no offer is within the limits


@dataclass(frozen=True)
class Turns:
    key: Key
    stated: float
    below: Turn | None
    above: Turn | None


def _first_where(holds: Callable[[Numbers], Numbers], start: float, end: float) -> float | None:
    """The value nearest to `start`, on the way to `end`, at which something holds."""
    for _ in range(4):
        grid = np.linspace(start, end, _STEPS + 1)
        found = np.flatnonzero(holds(grid)[1:])
        if not found.size:
            return None
        start, end = grid[found[0]], grid[found[0] + 1]
    return float(end)


def _with(model: Model, key: Key, value: Numbers) -> Values:
    """A weight is a share here: the others keep their proportions, and fill the rest."""
    stated = model.stated
    if key[0] != "weight":
        return stated | {key: value}
    others = {name: share for name, share in model.shares(stated).items() if name != key[1]}
    rest = sum(others.values())
    scaled = {
        ("weight", name): (1 - value) * (share / rest if rest else 1 / len(others)) for name, share in others.items()
    }
    return stated | scaled | {key: value}


def turns_of(model: Model, rivals: Sequence[Candidate], winner: Candidate) -> Iterator[Turns]:
    stated, decision = model.stated, model.decision
    shares = model.shares(stated)
    searched: dict[Key, tuple[float, float]] = {}  # each input's value, and how far up to look
    if len(shares) > 1:
        searched |= {("weight", entry.name): (shares[entry.name], 1) for entry in decision.workload}
    if decision.has_prices:
        dearest = max(model.costs(rival, stated).total for rival in rivals)
        targets = dict.fromkeys(rival.target for rival in rivals)
        searched |= {("price", target): (stated["price", target], _FURTHEST * dearest) for target in targets}
        prices = [*(("yearly_cost", target) for target in targets), ("electricity",), ("archive", "price")]
        searched |= {key: (stated[key], _FURTHEST * stated[key]) for key in prices if stated.get(key)}
    for key, (value, highest) in searched.items():
        yield Turns(key, value, *(_turn(model, rivals, winner, key, value, end) for end in (0, highest)))


def _turn(
    model: Model, rivals: Sequence[Candidate], winner: Candidate, key: Key, start: float, end: float
) -> Turn | None:
    place = next(index for index, rival in enumerate(rivals) if rival is winner)

    def leaders(values: Numbers) -> Numbers:
        return model.leaders(rivals, _with(model, key, values), np.size(values))

    value = None if start == end else _first_where(lambda grid: ~leaders(grid)[place], start, end)
    if value is None:
        return None
    successors = [rival for rival, leads in zip(rivals, leaders(value)[:, 0], strict=True) if leads]
    return Turn(value, min(successors, key=lambda rival: rival.name, default=None))


def discount_for(model: Model, rivals: Sequence[Candidate], loser: Candidate) -> float | None:
    """By how much its price must fall for it to lead. None where even a gift would not."""
    key, place = ("price", loser.target), next(index for index, rival in enumerate(rivals) if rival is loser)
    price: float = model.stated[key]
    needed = _first_where(lambda grid: model.leaders(rivals, _with(model, key, grid), grid.size)[place], price, 0)
    return None if needed is None else price - needed


def draws_of(model: Model) -> Values:
    """A range is drawn evenly. Of a measurement's draws, 95% lie in its interval, and half on each side."""
    values = model.stated
    for key, given in model.inputs.items():
        if given.low == given.high:
            continue
        # Each input has a stream of its own, so that neither order nor a rival's withdrawal changes its draws.
        random = np.random.default_rng([abs(model.decision.seed), int(hash_of(key)[:15], 16)])
        if isinstance(given, Span):
            values[key] = random.uniform(given.low, given.high, DRAWS)
        else:
            normal = random.standard_normal(DRAWS) / _Z_95
            values[key] = (
                given.value * np.where(normal < 0, given.value / given.low, given.high / given.value) ** normal
            )
    return values


def shares_of_wins(model: Model, rivals: Sequence[Candidate], draws: Values) -> dict[str, float]:
    """Equals share a draw. They sum to less than 1 where sometimes no offer is within the limits."""
    leaders = model.leaders(rivals, draws, DRAWS)
    wins = (leaders / np.maximum(leaders.sum(axis=0), 1)).mean(axis=1)
    return {rival.name: float(share) for rival, share in zip(rivals, wins, strict=True)}


def largest_size(model: Model, candidate: Candidate) -> tuple[int, float] | None:
    """The most nodes within the limits, and their lifetime cost, if price, support and power are the same for each."""
    decision, nodes = model.decision, candidate.offer.nodes
    costs, power = model.costs(candidate, model.stated), model.stated["power", candidate.target]
    of_machine = costs.total - costs.storage
    factors = [(decision.budget - costs.storage) / of_machine] if decision.budget is not None and of_machine else []
    factors += [decision.power_limit / power] if decision.power_limit and power else []
    if not nodes or not factors:
        return None
    most = max(0, math.floor(nodes * min(factors) * (1 + ROUNDING)))
    return most, float(costs.storage + of_machine * most / nodes)
