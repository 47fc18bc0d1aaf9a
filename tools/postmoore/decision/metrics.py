"""How a decision's records are described in run.json."""

from typing import Literal

from postmoore.core.choice import CHECKS, DECISION, ENTRIES, TURNS, Decision, Entry
from postmoore.core.records import Metric
from postmoore.core.runfolder import ExperimentInfo
from postmoore.core.units import NO_CURRENCY

_METHOD = (
    "An entry's throughput is its best row's rate, times the copies of that row that fit the system. The capacity is "
    "the weighted {mean} mean of the offer's throughputs over the baseline's. The lifetime cost is the price, with "
    "support, energy and storage over the lifetime; nothing is discounted for time. A range counts by its middle. One "
    "offer is recommended only if the intervals of its own figures and prices keep it ahead of every other's. The "
    "share of wins is from 10,000 seeded draws, evenly from each range and from each measurement's 95% interval."
)


def axis_metric(axis: Entry, decision: Decision) -> str:
    """The name under which an offer's record holds one axis of the Pareto front."""
    if axis.experiment == DECISION:
        return axis.metric
    is_repeated = sum(other.metric == axis.metric for other in decision.pareto) > 1
    return f"axis_{decision.pareto.index(axis) + 1}_{axis.metric}" if is_repeated else axis.metric


def describe(decision: Decision, experiments: dict[str, ExperimentInfo]) -> dict[str, ExperimentInfo]:
    def money(label: str, better: Literal["lower"] | None = None) -> Metric:
        return Metric(label=label, unit=decision.currency or NO_CURRENCY, better=better)

    def percent(label: str) -> Metric:
        return Metric(label=label, unit="%")

    axes = {
        axis_metric(axis, decision): experiments[axis.experiment]
        .metrics[axis.metric]
        .model_copy(update={"label": axis.name, "better": axis.better})
        for axis in decision.pareto
        if axis.experiment != DECISION
    }
    of_offers = {
        "capacity_ratio": Metric(label="Capacity", unit="×", better="higher"),
        "lifetime_cost": money("Lifetime cost", "lower"),
        "capacity_per_million": Metric(label="Capacity for a million", better="higher"),
        "rank": Metric(label="Rank"),
        "purchase_cost": money("Purchase"),
        "support_cost": money("Support"),
        "energy_cost": money("Energy"),
        "storage_cost": money("Storage"),
        "saving_percent": percent("Saving by compression"),
        "saved_petabytes": Metric(label="Saved by compression", unit="PB"),
        "saved_cost": money("Worth of that saving"),
        "power_w": Metric(label="Power", unit="W", better="lower"),
        "over_budget": money("Over the budget"),
        "over_power_w": Metric(label="Over the power limit", unit="W"),
        "imported_percent": percent("From vendors' figures"),
        "projected_percent": percent("From their projections"),
        "modelled_percent": percent("From models"),
        "win_percent": percent("Share of wins"),
        "discount": money("Discount needed"),
        "discount_percent": percent("Of its price"),
        "best_nodes": Metric(label="Most nodes within the limits"),
        "best_capacity_ratio": Metric(label="Capacity at that size", unit="×"),
        "best_lifetime_cost": money("Lifetime cost at that size"),
    }
    of_entries = {
        "throughput_ratio": Metric(label="Throughput against the baseline", unit="×", better="higher"),
        "weight_percent": percent("Weight"),
        "figure": Metric(label="Figure, in its base unit"),
        "row_nodes": Metric(label="Nodes of the row"),
        "throughput": Metric(label="Throughput of the system"),
    }
    of_turns: dict[str, Metric] = {}
    for name, label in {"stated": "As stated", "below": "The lead is lost below", "above": "And above"}.items():
        of_turns |= {f"{name}_percent": percent(label), f"{name}_price": money(label)}
    described = {
        DECISION: ("Which to take", axes | of_offers, _METHOD.format(mean=decision.mean)),
        ENTRIES: ("The workload on each offer", of_entries, ""),
        CHECKS: ("The requirements on each offer", {"met": Metric(label="Met", better="higher")}, ""),
        TURNS: ("What would change the answer", of_turns, ""),
    }
    units = {
        name: unit for entry in decision.workload for name, unit in experiments[entry.experiment].param_units.items()
    }
    units = {name: unit for name, unit in units.items() if name in decision.designs}
    return {
        kind: ExperimentInfo(kind=kind, title=title, metrics=metrics, method=method, param_units=units)
        for kind, (title, metrics, method) in described.items()
    }
