"""The arithmetic of a decision. Every input may be an array, so that one call serves many what-ifs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from postmoore.core.amounts import HOURS_IN_A_YEAR, Span
from postmoore.core.choice import Decision
from postmoore.core.judging.estimates import Estimate
from postmoore.decision.evidence import Candidate, Saving

Numbers = Any  # a float, or an array of them
# What it is, and whose: ("pue",), ("weight", ENTRY), ("price", TARGET) or ("throughput", CANDIDATE, ENTRY).
Key = tuple[str, ...]
Values = Mapping[Key, Numbers]

OF_AN_OFFER = ("price", "yearly_cost", "power", "idle_power")
ROUNDING = 1e-9  # a cost that is the budget but for this share of it is within the budget


class Costs(NamedTuple):
    purchase: Numbers
    support: Numbers
    energy: Numbers
    storage: Numbers

    @property
    def total(self) -> Numbers:
        return self.purchase + self.support + self.energy + self.storage


@dataclass(frozen=True)
class Model:
    decision: Decision
    baseline: Candidate
    inputs: dict[Key, Span | Estimate]  # stated ranges, and measurements with their intervals

    @classmethod
    def of(cls, decision: Decision, baseline: Candidate, candidates: Sequence[Candidate], saving: Saving) -> "Model":
        inputs: dict[Key, Span | Estimate] = {("kept",): saving.kept}
        inputs |= {(name,): getattr(decision, name) for name in ("lifetime", "electricity", "pue", "utilisation")}
        inputs |= {("weight", entry.name): entry.weight for entry in decision.workload}
        if archive := decision.archive:
            inputs |= {
                ("archive", name): getattr(archive, name) for name in ("size", "added_each_year", "growth", "price")
            }
        for each in candidates:
            inputs |= {(name, each.target): getattr(each.offer, name) or Span.at(0) for name in OF_AN_OFFER}
        for each in (baseline, *candidates):
            inputs |= {("throughput", each.name, entry): figure.throughput for entry, figure in each.figures.items()}
        return cls(decision, baseline, inputs)

    @property
    def stated(self) -> dict[Key, Numbers]:
        return {key: given.middle if isinstance(given, Span) else given.value for key, given in self.inputs.items()}

    def shares(self, values: Values) -> dict[str, Numbers]:
        """By entry, in the order of their names, so that the order of the study changes no digit."""
        weights = {name: values["weight", name] for name in sorted(entry.name for entry in self.decision.workload)}
        total = sum(weights.values())
        return {name: weight / total for name, weight in weights.items()}

    def ratio(self, candidate: Candidate, entry: str, values: Values) -> Numbers:
        return values["throughput", candidate.name, entry] / values["throughput", self.baseline.name, entry]

    def capacity(self, candidate: Candidate, values: Values) -> Numbers:
        terms = [(share, self.ratio(candidate, entry, values)) for entry, share in self.shares(values).items()]
        if self.decision.mean == "geometric":
            return np.exp(sum(share * np.log(ratio) for share, ratio in terms))
        return 1 / sum(share / ratio for share, ratio in terms)

    def costs(self, candidate: Candidate, values: Values) -> Costs:
        price, yearly, power, idle = (values[name, candidate.target] for name in OF_AN_OFFER)
        years, busy = values["lifetime",], values["utilisation",]
        kilowatts = (busy * power + (1 - busy) * idle) / 1000 * values["pue",]
        energy = years * HOURS_IN_A_YEAR * kilowatts * values["electricity",]
        return Costs(price, years * yearly, energy, self.archive_cost(values) * values["kept",])

    def final_archive(self, values: Values) -> Numbers:
        """Its bytes at the end of the lifetime, before compression."""
        size, added, growth = (values["archive", name] for name in ("size", "added_each_year", "growth"))
        return size * (1 + growth) ** values["lifetime",] + added * values["lifetime",]

    def archive_cost(self, values: Values) -> Numbers:
        """Before compression. The archive grows steadily, and a yearly price is paid for what it holds."""
        if self.decision.archive is None:
            return 0.0
        if not self.decision.archive.is_yearly:
            return values["archive", "price"] * self.final_archive(values)
        size, added, growth, price = (
            values["archive", name] for name in ("size", "added_each_year", "growth", "price")
        )
        years, rate = values["lifetime",], np.maximum(np.log1p(growth), 1e-300)
        return price * (size * np.expm1(rate * years) / rate + added * years**2 / 2)

    def score(self, candidate: Candidate, values: Values) -> Numbers:
        """Higher is better."""
        if self.decision.choose == "capacity" or not self.decision.has_prices:
            return self.capacity(candidate, values)
        # Of several that cost nothing, the largest gives the most.
        cost = np.maximum(self.costs(candidate, values).total, 1e-100)
        return 1 / cost if self.decision.choose == "cost" else self.capacity(candidate, values) / cost

    def excess(self, candidate: Candidate, values: Values) -> tuple[Numbers, Numbers]:
        """By how much it passes the budget, and the power limit."""

        def over(amount: Numbers, limit: float | None) -> Numbers:
            return 0.0 if limit is None else np.where(amount > limit * (1 + ROUNDING), amount - limit, 0.0)

        cost, power = self.costs(candidate, values).total, values["power", candidate.target]
        return over(cost, self.decision.budget), over(power, self.decision.power_limit)

    def leaders(self, rivals: Sequence[Candidate], values: Values, count: int) -> NDArray[np.bool_]:
        """For each rival and each of `count` cases, whether it is within the limits and none of those does better."""
        scores = np.full((len(rivals), count), -np.inf)
        for row, rival in zip(scores, rivals, strict=True):
            row[:] = np.where(sum(self.excess(rival, values)) > 0, -np.inf, self.score(rival, values))
        leading: NDArray[np.bool_] = (scores > 0) & (scores >= scores.max(axis=0, initial=0) * (1 - ROUNDING))
        return leading

    def ends(self, candidate: Candidate, is_shared_too: bool) -> tuple[Values, Values]:
        """The inputs that are worst for the candidate, and those that are best. Weights stay as stated.

        What all offers share moves them together, so it is left out where they are told apart.
        """
        worst, best = self.stated, self.stated
        for key, given in self.inputs.items():
            is_its_throughput = key[:2] == ("throughput", candidate.name)
            is_its_cost = key[0] in OF_AN_OFFER and key[1] == candidate.target
            if key[0] != "weight" and (is_its_throughput or is_its_cost or is_shared_too):
                worst[key], best[key] = (given.low, given.high) if is_its_throughput else (given.high, given.low)
        return worst, best
