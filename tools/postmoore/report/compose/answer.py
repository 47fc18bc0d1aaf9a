"""What the report opens with: the targets against the baseline, and the requirements."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from postmoore.core.judging.requirements import judge
from postmoore.core.judging.rows import Row, varying_params
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record
from postmoore.core.runfolder import Run
from postmoore.report.compare.targets import Comparison, Pair
from postmoore.report.compose.document import (
    Cell,
    Grid,
    Item,
    Paragraph,
    Text,
    marked_with_origins,
    with_origins,
    words,
)

MOST_ROWS = 1000
_MOST_CITED = 50
_RANGES = "A result is the range over the rows."
_STYLES = {"met": "good", "better": "good", "not met": "bad", "worse": "bad", "not established": "unsure"}
_SIGNS = {"met": "✓", "not met": "✕", "not established": "?"}


def answer(run: Run, comparisons: list[Comparison]) -> Iterator[Item]:
    yield from _overall(run, comparisons)
    if comparisons:
        yield _headlines(run, comparisons)
    if run.info.requirements:
        rows = [
            [
                words(f"{_SIGNS[v.outcome]} {v.outcome}", _STYLES[v.outcome]),
                words(v.statement),
                [Text(v.reason, v.records)],
            ]
            for v in (judge(requirement, run) for requirement in run.info.requirements)
        ]
        yield Grid("Requirements", ["Verdict", "Requirement", "Evidence"], rows)
    yield from _value_for_money(run, comparisons)


def _value(row: Row, metric: str) -> Text:
    jobs = row.jobs(metric)
    value = statistics.median(record.metrics[metric] for record in jobs)
    return Text(show(value, row.info.metrics[metric].unit), jobs, metric if len(jobs) == 1 else None, value)


def _evidence(pairs: Sequence[Pair], metric: str) -> list[Record]:
    """Some of the records behind a ratio, with every origin among them."""
    records = [r for pair in pairs if pair.partner for r in (pair.row.jobs(metric)[0], pair.partner.jobs(metric)[0])]
    return [*records[:_MOST_CITED], *{record.origin: record for record in records[_MOST_CITED:]}.values()]


def _times(gain: float | None, records: Sequence[Record]) -> Cell:
    return (
        []
        if gain is None
        else [Text(f"{gain:#.3g}".rstrip(".") + "×" if gain < 1000 else f"{gain:,.0f}×", records, order=gain)]
    )


def _worst(comparison: Comparison) -> Cell:
    gains = [(pair.difference.gain, pair) for pair in comparison.pairs if pair.difference and pair.difference.gain]
    if not gains or comparison.why_no_gain:
        return []
    gain, pair = min(gains, key=lambda each: each[0])
    return _times(gain, _evidence([pair], comparison.metric))


def _tally(pairs: Sequence[Pair]) -> Cell:
    counts = Counter(pair.difference.outcome if pair.difference else "not comparable" for pair in pairs)
    if len(pairs) == 1:
        only = pairs[0]
        text = only.difference.verdict if only.difference else f"not comparable: {only.obstacle}"
    else:
        text = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        if obstacles := Counter(pair.obstacle for pair in pairs if not pair.difference):
            text += f" ({'mostly as ' * (len(obstacles) > 1)}{obstacles.most_common(1)[0][0]})"
    if doubtful := sum(bool(_warnings(pair)) for pair in pairs) * (len(pairs) > 1):
        text += f" ({doubtful} with a warning)"
    elif len(pairs) == 1 and _warnings(pairs[0]):
        text += ", with a warning"
    return words(text, _STYLES.get(next(iter(counts)), "") if len(counts) == 1 else "")


def _gain(comparison: Comparison, cost_ratio: float = 1) -> Cell:
    gain = comparison.mean_gain
    return _times(gain and gain / cost_ratio, _evidence(comparison.pairs, comparison.metric))


def _verdict(comparison: Comparison) -> Cell:
    if reason := comparison.why_no_gain:
        return words(f"not established: {reason}", "unsure")
    return _tally(comparison.pairs)


def _span(comparison: Comparison) -> Cell:
    """The range over the rows. Results with a warning stay out of it, unless all have one."""
    rows = [pair.row for pair in comparison.pairs]
    if not rows:
        return words("none")
    sound = [row for row in rows if not any(WARNING in record.labels for record in row.records)]

    def middle(row: Row) -> float:
        return statistics.median(record.metrics[comparison.metric] for record in row.jobs(comparison.metric))

    low, high = (_value(end(sound or rows, key=middle), comparison.metric) for end in (min, max))
    span = [low] if low.text == high.text else [low, Text(" to "), high]
    if len(sound) == len(rows):
        return span
    return [*span, Text(f" (leaving out {len(rows) - len(sound):,} with a warning)" if sound else " (see warnings)")]


def _headlines(run: Run, comparisons: list[Comparison]) -> Grid:
    headings = ["Experiment", "Metric", "Target", "Rows", "Result", "Gain", "Worst case", "Verdict"]
    rows = []
    for each in comparisons:
        metric = run.info.experiments[each.experiment].metrics[each.metric]
        label = metric.label + (f" ({metric.better} is better)" if metric.better else "")
        row = [words(each.experiment), words(label), words(each.target), words(f"{len(each.pairs):,}"), _span(each)]
        if each.baseline is None:
            rivals = [other for other in comparisons if other.experiment == each.experiment and other.baseline]
            rows.append([*row, [], [], words("baseline" if rivals or each.target == run.info.baseline else "")])
        else:
            rows.append([*row, _gain(each), _worst(each), _verdict(each)])
    if all(each.baseline is None for each in comparisons):
        return Grid("Headline results", *with_origins(headings[:5], [row[:5] for row in rows]), _RANGES)
    note = (
        "A gain above 1 is better than the baseline. It is the geometric mean over the rows, and needs all of them. "
        "Only a verdict of better or worse means that the statistics support it. " + _RANGES
    )
    return Grid("Targets against the baseline", *with_origins(headings, rows), note)


def _leading(run: Run, comparisons: list[Comparison]) -> list[Comparison]:
    """Each experiment speaks with its first headline metric. Different experiments are never averaged."""
    found: dict[tuple[str, str], Comparison] = {}
    for each in comparisons:
        info = run.info.experiments[each.experiment]
        if each.baseline and info.metrics[each.metric].better and not info.is_diagnostic:
            found.setdefault((each.experiment, each.target), each)
    return [each for each in found.values() if each.gains or each.absence]


def _overall(run: Run, comparisons: list[Comparison]) -> Iterator[Paragraph]:
    for each in _leading(run, comparisons) if run.info.baseline else ():
        start = f"In {each.experiment}, {each.target} against {each.baseline}:"
        if each.why_no_gain:
            yield Paragraph([Text(f"{start} no gain is established, as {each.why_no_gain}.")], "note")
            continue
        is_real = any(pair.difference.is_real for pair in each.pairs if pair.difference)
        parts = [Text(f"{start} {'a gain of' if is_real else 'no real difference is shown. The gain reads'} ")]
        parts += _gain(each)
        if len(each.pairs) > 1:
            parts += [Text(f", as the geometric mean over {len(each.pairs):,} rows. The worst is "), *_worst(each)]
        yield Paragraph(marked_with_origins([*parts, Text(".")]), "note")


def _value_for_money(run: Run, comparisons: list[Comparison]) -> Iterator[Grid]:
    rows: list[list[Cell]] = []
    for each in _leading(run, comparisons):
        mine, theirs = (run.info.targets.get(name or "", {}) for name in (each.target, each.baseline))
        shares = [mine[key] / theirs[key] if mine.get(key) and theirs.get(key) else None for key in ("price", "power")]
        if mine.get("currency") != theirs.get("currency"):
            shares[0] = None
        if any(shares):
            adjusted = [_gain(each, share) if share else [] for share in shares]
            place = [words(f"{each.target} against {each.baseline}"), words(each.experiment)]
            rows.append([*place, _gain(each), *adjusted, _verdict(each)])
    if rows:
        headings = ["Target", "Experiment", "Gain", "Gain per cost", "Gain per watt", "Verdict on the gain"]
        note = "Price and power are as the target files state them, not measured. Prices compare only in one currency."
        yield Grid("Per cost and per watt", *with_origins(headings, rows), note)


def _warnings(pair: Pair) -> list[Text]:
    """Such as that SHARP was asked for, and the run fell back."""
    sides = {"Warning": pair.row, "The baseline's warning": pair.partner}
    found = {
        side: next((r.labels[WARNING] for r in row.records if WARNING in r.labels), None)
        for side, row in sides.items()
        if row
    }
    return [Text(f" {side}: {text}", style="aside") for side, text in found.items() if text]


def row_by_row(comparisons: list[Comparison]) -> Iterator[Grid]:
    """The details behind one experiment's headline."""
    for metric in dict.fromkeys(each.metric for each in comparisons):
        pairs = [pair for each in comparisons if each.metric == metric and each.baseline for pair in each.pairs]
        if not pairs:
            continue
        names = varying_params([pair.row for pair in pairs])
        pairs.sort(key=lambda pair: (pair.difference and pair.difference.gain) or float("inf"))
        rows: list[list[Cell]] = [
            [
                words(pair.row.first.target),
                [Text(pair.row.describe(names)), *_warnings(pair)],
                [_value(pair.row, metric)],
                [_value(pair.partner, metric)] if pair.partner else [],
                _times(pair.difference.gain if pair.difference else None, _evidence([pair], metric)),
                words(f"{len(pair.row.jobs(metric))} and {len(pair.partner.jobs(metric))}" if pair.partner else ""),
                _tally([pair]),
            ]
            for pair in pairs[:MOST_ROWS]
        ]
        label = pairs[0].row.info.metrics[metric].label
        headings = ["Target", "Row", label, "Baseline", "Gain", "Jobs", "Verdict"]
        note = (
            f"The worst {MOST_ROWS:,} of {len(pairs):,} rows." if len(pairs) > MOST_ROWS else "The worst comes first."
        )
        yield Grid(f"{label} against the baseline", *with_origins(headings, rows), note, folded=len(rows) > 12)
