"""Which offers qualify, in which order they stand, and whether the first is clearly ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from postmoore.core.choice import Decision
from postmoore.core.judging.coverage import targets_of
from postmoore.core.judging.requirements import Verdict, judge_each, statement_of
from postmoore.core.runfolder import Requirement, Run
from postmoore.decision.evidence import Candidate
from postmoore.decision.model import ROUNDING, Model


@dataclass
class Standing:
    candidate: Candidate
    lacks: list[str]  # what keeps it from being scored
    checks: dict[int, Verdict] = field(default_factory=dict)  # by the requirement's place in the study
    unmet: list[str] = field(default_factory=list)  # mandatory requirements
    unshown: list[str] = field(default_factory=list)  # likewise, neither met nor failed
    over_budget: float = 0
    over_power: float = 0
    rank: int | None = None
    is_leader: bool = False  # none is clearly ahead of it
    is_recommended: bool = False

    @property
    def is_rival(self) -> bool:
        """It qualifies, or would at another price or limit."""
        return not (self.lacks or self.unmet or self.unshown)

    @property
    def verdict(self) -> str:
        if self.lacks:
            return "incomplete"
        if self.unmet or self.over_budget or self.over_power:
            return "inadmissible"
        return "incomplete" if self.unshown else "recommended" if self.is_recommended else "admissible"


def lacking_in(candidate: Candidate, baseline: Candidate, decision: Decision) -> list[str]:
    lacks = [f"{entry} ({why})" if "no such" not in why else entry for entry, why in candidate.gaps.items()]
    lacks += [f"the baseline's {entry}" for entry in baseline.gaps if entry not in candidate.gaps]
    if decision.baseline_nodes and not candidate.offer.nodes:
        lacks.append("a count of nodes")
    if decision.choose != "capacity" or decision.budget is not None:
        lacks += lacking_for_cost(candidate, decision)
    if decision.power_limit and not candidate.offer.power and "its power" not in lacks:
        lacks.append("its power")
    return lacks


def lacking_for_cost(candidate: Candidate, decision: Decision) -> list[str]:
    """Leaving out what its rivals pay for must not make an offer cheaper."""
    needs_price = decision.has_prices or decision.budget is not None
    pays_for_energy = decision.has_prices and decision.electricity.high and decision.lifetime.high
    needs_power = pays_for_energy and any(offer.power for offer in decision.offers.values())
    needed = {
        "a price": needs_price and not candidate.offer.price,
        "its power": needs_power and not candidate.offer.power,
    }
    return [name for name, is_missing in needed.items() if is_missing]


def concerned_by(requirement: Requirement, run: Run, decision: Decision) -> list[str]:
    """The offers that a requirement is about. If its experiment has one offer, it is asked of all."""
    if named := requirement.where.get("target"):
        return [offer for offer in decision.offers if offer in named]
    is_about_offers = not decision.offers.keys().isdisjoint(targets_of(run, requirement.experiment))
    references = requirement.against.get("target", [])
    return [offer for offer in decision.offers if is_about_offers and offer not in references]


def check_requirements(standings: Sequence[Standing], run: Run, decision: Decision) -> None:
    for number, requirement in enumerate(run.info.requirements):
        offers, verdicts = concerned_by(requirement, run, decision), {}
        statement = requirement.name or statement_of(requirement, run.info)
        for standing in (standing for standing in standings if standing.candidate.target in offers):
            target, design = standing.candidate.target, standing.candidate.design
            if any(value not in requirement.where.get(name, [value]) for name, value in design.items()):
                continue
            if repr(design) not in verdicts:
                rows = [record for record in run.records if record.experiment == requirement.experiment]
                of_design = {name: [value] for name, value in design.items() if any(name in r.params for r in rows)}
                narrowed = requirement.model_copy(update={"where": requirement.where | of_design | {"target": offers}})
                verdicts[repr(design)] = judge_each(narrowed, run)
            absent = Verdict(statement, "not established", "No record matches.")
            verdict = standing.checks[number] = verdicts[repr(design)].get(target, absent)
            if requirement.level == "mandatory" and verdict.outcome != "met":
                (standing.unmet if verdict.outcome == "not met" else standing.unshown).append(statement)


def rank(standings: Sequence[Standing], model: Model) -> None:
    """By the stated inputs. The first is recommended only if no other's interval reaches its own."""
    stated = model.stated
    qualified = [standing for standing in standings if standing.verdict == "admissible"]
    scores = [float(model.score(standing.candidate, stated)) for standing in qualified]
    intervals = [
        [float(model.score(standing.candidate, end)) for end in model.ends(standing.candidate, is_shared_too=False)]
        for standing in qualified
    ]
    for standing, score in zip(qualified, scores, strict=True):
        standing.rank = 1 + sum(other > score * (1 + ROUNDING) for other in scores)
    floor = min((low for standing, (low, _) in zip(qualified, intervals, strict=True) if standing.rank == 1), default=0)
    for standing, (_, high) in zip(qualified, intervals, strict=True):
        standing.is_leader = high >= floor * (1 - ROUNDING)
    leaders = [standing for standing in qualified if standing.is_leader]
    if len(leaders) == 1:
        leaders[0].is_recommended = True
