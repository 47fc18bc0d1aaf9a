"""The decision as the page's what-if needs it: each offer's ratios, and its cost as a sum over the prices."""

from typing import Any

from postmoore.core.choice import DECISION, ENTRIES
from postmoore.core.runfolder import Run
from postmoore.core.units import NO_CURRENCY

_MOST_OFFERS = 200


def inputs_of(run: Run) -> dict[str, Any] | None:
    decision = run.info.decision
    scored = [r for r in run.records if r.kind == DECISION and "capacity_ratio" in r.metrics]
    if decision is None or decision.is_debrief or not 1 < len(scored) <= _MOST_OFFERS:
        return None
    entries = {(r.get("offer"), r.params["entry"]): r.metrics for r in run.records if r.kind == ENTRIES}
    priced = [record for record in scored if "lifetime_cost" in record.metrics]
    prices: list[dict[str, Any]] = []

    def add(label: str, stated: float, item: str, target: str | None = None) -> None:
        """`times` says how often each offer pays that price over its lifetime."""
        paying = [record for record in priced if target in (None, record.target)]
        if paying and (stated or item == "purchase_cost"):
            times = {record.get("offer"): record.metrics[item] / stated if stated else 1 for record in paying}
            prices.append({"label": label, "value": stated, "times": times})

    for name, offer in decision.offers.items():
        add(f"Price of {name}", offer.price.middle if offer.price else 0, "purchase_cost", name)
        add(f"Yearly cost of {name}", offer.yearly_cost.middle if offer.yearly_cost else 0, "support_cost", name)
    add("Electricity, a kWh", decision.electricity.middle, "energy_cost")
    if archive := decision.archive:
        add(archive.price_label, archive.price.middle * 1e12, "storage_cost")
    names = [entry.name for entry in decision.workload]
    return {
        "mean": decision.mean,
        "choose": decision.choose if decision.has_prices else "capacity",
        "currency": decision.currency or NO_CURRENCY,
        "budget": decision.budget,
        "weights": [
            {"label": f"Weight of {n}", "value": entries[scored[0].get("offer"), n]["weight_percent"]} for n in names
        ],
        "prices": prices,
        "offers": [
            {
                "name": record.get("offer"),
                "ratios": [entries[record.get("offer"), name]["throughput_ratio"] for name in names],
                "is_priced": "lifetime_cost" in record.metrics,
                # What no weight or price can mend.
                "obstacle": record.get("reason") or ("exceeds the power limit" if record.get("over_power_w") else None),
            }
            for record in scored
        ],
    }
