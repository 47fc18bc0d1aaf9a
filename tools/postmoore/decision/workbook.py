"""The decision as a sheet of live formulas, so that an auditor can recompute it without postmoore."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xlsxwriter.utility import xl_rowcol_to_cell

from postmoore.core.amounts import HOURS_IN_A_YEAR, Span
from postmoore.core.choice import DECISION, ENTRIES, Decision
from postmoore.core.records import Record
from postmoore.core.runfolder import Run
from postmoore.decision.model import ROUNDING


class Formula(NamedTuple):
    text: str
    value: Any  # ours, which a spreadsheet shows until it recalculates


Content = Formula | Span | float | str | None


class _Sheet:
    """Rows of a label and its cells, from top to bottom. Inputs are blue."""

    def __init__(self, book: Any) -> None:
        self.sheet, self.row = book.add_worksheet("Decision"), 0
        self.bold, self.input = book.add_format({"bold": True}), book.add_format({"font_color": "#0000ff"})
        self.sheet.set_column(0, 0, 52)
        self.sheet.set_column(1, 40, 18)
        self.sheet.freeze_panes(0, 1)

    def heading(self, *texts: str) -> None:
        self.row += bool(self.row)
        for column, text in enumerate(texts):
            self.sheet.write_string(self.row, column, text, self.bold)
        self.row += 1

    def add(self, label: str, *cells: Content) -> list[str]:
        """Returns the addresses of the cells."""
        self.sheet.write_string(self.row, 0, label)
        for column, cell in enumerate(cells, 1):
            if isinstance(cell, Formula):
                self.sheet.write_formula(self.row, column, f"={cell.text}", None, cell.value)
            elif isinstance(cell, str):
                self.sheet.write_string(self.row, column, cell)
            elif cell is not None:
                self.sheet.write_number(self.row, column, cell.middle if isinstance(cell, Span) else cell, self.input)
        self.row += 1
        return [xl_rowcol_to_cell(self.row - 1, column, True, True) for column in range(1, len(cells) + 1)]


def add_sheet(book: Any, run: Run) -> None:
    decision, offers = run.info.decision, [record for record in run.records if record.kind == DECISION]
    if decision is None or not offers:
        return
    sheet = _Sheet(book)
    sheet.heading("The decision. Change a blue input, and the rest follows. A range stands here by its middle.")
    capacity = _capacities(sheet, run, decision, offers)
    costs = _costs(sheet, decision, offers)
    sheet.heading("Ranking", *(offer.get("offer") for offer in offers))
    budget = sheet.add("Budget", decision.budget)[0]
    limit = sheet.add("Power limit (W)", decision.power_limit)[0]
    obstacles = sheet.add("Obstacle other than these limits", *(offer.get("reason") for offer in offers))
    choose, scores = decision.choose if decision.has_prices else "capacity", []
    for offer, ratio, (cost, power), obstacle in zip(offers, capacity, costs, obstacles, strict=True):
        within = [
            f'OR({bound}="",N({amount})<={bound}*(1+{ROUNDING}))' for amount, bound in ((cost, budget), (power, limit))
        ]
        floor, ours = f"MAX({cost},1E-100)", max(offer.metrics.get("lifetime_cost", 0), 1e-100)
        of_capacity = offer.metrics.get("capacity_ratio", 0)
        forms = {"capacity": (ratio, of_capacity), "cost": (f"1000000/{floor}", 1e6 / ours)}
        text, value = forms.get(choose, (f"1000000*{ratio}/{floor}", 1e6 * of_capacity / ours))
        qualifies = offer.get("verdict") in ("recommended", "admissible")
        scores.append(Formula(f'IF(AND({obstacle}="",{",".join(within)}),{text},"")', value if qualifies else ""))
    places = sheet.add(f"Score by {choose}, if it qualifies", *scores)
    if not decision.is_debrief:
        ranks = (f'IF({place}="","",RANK({place},{places[0]}:{places[-1]}))' for place in places)
        sheet.add(
            "Rank", *(Formula(text, offer.metrics.get("rank", "")) for text, offer in zip(ranks, offers, strict=True))
        )
    sheet.add("The study's verdict, which also weighs the intervals", *(offer.get("verdict") for offer in offers))


def _capacities(sheet: _Sheet, run: Run, decision: Decision, offers: Sequence[Record]) -> list[str]:
    """The baseline has the last column."""
    entries = {(r.get("offer"), r.params["entry"]): r for r in run.records if r.kind == ENTRIES}
    reference = next(record.get("offer") for record in entries.values() if record.get("is_reference"))
    names = [*(offer.get("offer") for offer in offers), reference]
    sheet.heading("Weights")
    weights = [sheet.add(f"Weight of {entry.name}", entry.weight)[0] for entry in decision.workload]
    sheet.heading("Capacity", *names[:-1], f"{reference} (baseline)")
    nodes = sheet.add("Nodes", *(decision.offers[offer.target].nodes for offer in offers), decision.baseline_nodes)
    ratios = []
    for entry in decision.workload:
        found = [entries[name, entry.name].metrics for name in names]
        metric = run.info.experiments[entry.experiment].metrics.get(entry.metric)
        label = f"{metric.label} ({metric.unit})".removesuffix(" ()") if metric else entry.metric
        figures = sheet.add(f"{entry.name}: {label}", *(each.get("figure") for each in found))
        taken = sheet.add(f"{entry.name}: nodes of that row", *(each.get("row_nodes") for each in found))
        sign, is_sized = "*" if entry.better == "higher" else "/", decision.baseline_nodes
        texts = [f"{f'{n}/{t}' if is_sized else 1}{sign}{f}" for n, t, f in zip(nodes, taken, figures, strict=True)]
        rates = sheet.add(f"{entry.name}: throughput", *_formulas(texts, found, "throughput"))
        texts = [f"{rate}/{rates[-1]}" for rate in rates]
        ratios.append(sheet.add(f"{entry.name}: against the baseline", *_formulas(texts, found, "throughput_ratio")))
    total, texts = f"SUM({weights[0]}:{weights[-1]})", []
    for column in range(len(offers)):
        pairs = [(weight, row[column]) for weight, row in zip(weights, ratios, strict=True)]
        harmonic, geometric = "+".join(f"{w}/{r}" for w, r in pairs), "+".join(f"{w}*LN({r})" for w, r in pairs)
        texts.append(f"{total}/({harmonic})" if decision.mean == "harmonic" else f"EXP(({geometric})/{total})")
    cells = _formulas(texts, [offer.metrics for offer in offers], "capacity_ratio")
    return sheet.add(f"Capacity ratio ({decision.mean} mean)", *cells)


def _formulas(texts: Sequence[str], metrics: Sequence[dict[str, Any]], name: str) -> list[Formula | None]:
    """None where the offer has no such figure."""
    return [Formula(text, found[name]) if name in found else None for text, found in zip(texts, metrics, strict=True)]


def _costs(sheet: _Sheet, decision: Decision, offers: Sequence[Record]) -> list[tuple[str, str]]:
    """The cells of each offer's lifetime cost and power."""
    sheet.heading("Assumptions" + (f", in {decision.currency}" if decision.currency else ""))
    labels = {
        "lifetime": "Lifetime (years)",
        "electricity": "Electricity, a kWh",
        "pue": "PUE",
        "utilisation": "Utilisation",
    }
    years, tariff, pue, busy = (sheet.add(label, getattr(decision, name))[0] for name, label in labels.items())
    hours = sheet.add("Hours in a year", HOURS_IN_A_YEAR)[0]
    storage = _storage(sheet, decision, offers, years)
    sheet.heading("Lifetime cost", *(offer.get("offer") for offer in offers))
    labels = {"price": "Price", "yearly_cost": "Yearly cost", "power": "Power (W)", "idle_power": "Idle power (W)"}
    prices, yearly, powers, idles = (
        sheet.add(label, *(getattr(decision.offers[offer.target], name) for offer in offers))
        for name, label in labels.items()
    )
    metrics = [offer.metrics for offer in offers]
    draws = (f"({busy}*{power}+(1-{busy})*{idle})/1000" for power, idle in zip(powers, idles, strict=True))
    items = {
        "support": [f"{years}*{cost}" for cost in yearly],
        "energy": [f"{years}*{hours}*{draw}*{pue}*{tariff}" for draw in draws],
        "storage": [storage] * len(offers),
    }
    rows = [sheet.add(name.capitalize(), *_formulas(texts, metrics, f"{name}_cost")) for name, texts in items.items()]
    sums = ["+".join(cells) for cells in zip(prices, *rows, strict=True)]
    return list(zip(sheet.add("Lifetime cost", *_formulas(sums, metrics, "lifetime_cost")), powers, strict=True))


def _storage(sheet: _Sheet, decision: Decision, offers: Sequence[Record], years: str) -> str:
    if (archive := decision.archive) is None:
        return "0"
    size, added = (sheet.add(f"Archive, {label} (TB)", span.middle / 1e12)[0] for label, span in
                   (("today", archive.size), ("added each year", archive.added_each_year)))  # fmt: skip
    growth = sheet.add("Archive, yearly growth", archive.growth)[0]
    price = sheet.add(archive.price_label, archive.price.middle * 1e12)[0]
    saving = next((offer.metrics["saving_percent"] for offer in offers if "saving_percent" in offer.metrics), 0)
    kept = f"(1-{sheet.add('Share that compression saves', saving / 100)[0]})"
    if not archive.is_yearly:
        return f"{price}*{kept}*({size}*(1+{growth})^{years}+{added}*{years})"
    grown = f"IF({growth}=0,{years},((1+{growth})^{years}-1)/LN(1+{growth}))"
    return f"{price}*{kept}*({size}*{grown}+{added}*{years}^2/2)"
