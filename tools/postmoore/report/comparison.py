"""Each target against the baseline, row by row."""

import statistics
from dataclasses import dataclass

from postmoore.core.runfolder import Run
from postmoore.report.estimates import Difference, difference, judged_together
from postmoore.report.rows import Partners, Row, rows_of


@dataclass
class Pair:
    row: Row
    partner: Row | None = None
    difference: Difference | None = None
    obstacle: str = ""  # why it is not comparable


@dataclass
class Comparison:
    """One headline metric of one experiment on one target."""

    experiment: str
    metric: str
    target: str
    baseline: str | None  # None where there is nothing to compare it with
    pairs: list[Pair]

    @property
    def gains(self) -> list[float]:
        return [pair.difference.gain for pair in self.pairs if pair.difference and pair.difference.gain]

    @property
    def mean_gain(self) -> float | None:
        return statistics.geometric_mean(self.gains) if self.gains else None


def compare_targets(run: Run) -> list[Comparison]:
    """Without a baseline in the study, each experiment's first target stands in."""
    rows = rows_of((record for record in run.records if record.status == "ok"), run.info)
    by_place: dict[str, dict[str, list[Row]]] = {name: {} for name in run.info.experiments}
    for row in rows:
        by_place[row.first.experiment].setdefault(row.first.target, []).append(row)
    of_baseline = Partners([row for row in rows if row.first.target == run.info.baseline])
    comparisons = []
    for experiment, targets in by_place.items():
        info, baseline = run.info.experiments[experiment], run.info.baseline or next(iter(targets), "")
        partners = of_baseline if run.info.baseline else Partners(targets.get(baseline, []))
        for metric in info.headline or list(info.metrics)[:1]:
            own = []
            for target in sorted(targets, key=lambda name: name != baseline):
                usable = [row for row in targets[target] if row.jobs(metric)]
                pairs = [Pair(row) if target == baseline else _pair(row, partners, metric) for row in usable]
                own += [Comparison(experiment, metric, target, None if target == baseline else baseline, pairs)] * bool(
                    pairs
                )
            judge_pairs([(pair, metric) for comparison in own for pair in comparison.pairs])
            comparisons += own
    return comparisons


def _pair(row: Row, partners: Partners, metric: str) -> Pair:
    partner = partners.find(row)
    if isinstance(partner, str):
        return Pair(row, obstacle=partner)
    if not partner.jobs(metric):
        return Pair(row, obstacle="the reference lacks this metric")
    if partner.info.metrics[metric].unit != row.info.metrics[metric].unit:
        return Pair(row, obstacle="the reference has this metric in another unit")
    return Pair(row, partner)


def judge_pairs(pairs: list[tuple[Pair, str]]) -> None:
    """Fills in the differences of one table. Each pair comes with its metric."""
    matched = [(pair, pair.partner, name) for pair, name in pairs if pair.partner]
    noisy = max(1, sum(pair.row.metric_against(partner, name).is_noisy for pair, partner, name in matched))
    found = [
        difference(pair.row.jobs(name), partner.jobs(name), name, pair.row.metric_against(partner, name), noisy)
        for pair, partner, name in matched
    ]
    for (pair, _, _), judged in zip(matched, judged_together(found), strict=True):
        pair.difference = judged
