"""The targets against the baseline: as a sentence for an experiment that has none of its own, and as tables."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from postmoore.core.judging.rows import Row, rows_of, varying_params
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record
from postmoore.core.runfolder import Run
from postmoore.core.targets import About
from postmoore.report.compare.targets import Comparison, Pair
from postmoore.report.compose.document import MOST_ROWS, Cell, Grid, Paragraph, Text, with_origins, words
from postmoore.report.compose.sentences import in_readers_words, prose, rounded, with_one_origin

_MOST_CITED = 50
_MOST_NAMED = 4
_STYLES = {"better": "good", "worse": "bad"}


def _value(row: Row, metric: str) -> Text:
    jobs = row.jobs(metric)
    values, unit = [record.metrics[metric] for record in jobs], row.info.metrics[metric].unit
    value = statistics.median(values)
    if len(jobs) == 1:
        return Text(show(value, unit), jobs, metric, value)
    listed = ", ".join(show(each, unit) for each in values[:20]) + ", ..." * (len(values) > 20)
    return Text(show(value, unit), jobs, order=value, calculation=f"The median of {len(jobs)} jobs: {listed}")


def _evidence(pairs: Sequence[Pair], metric: str) -> list[Record]:
    """Some of the records behind a ratio, with every origin among them."""
    records = [r for pair in pairs if pair.partner for r in (pair.row.jobs(metric)[0], pair.partner.jobs(metric)[0])]
    return [*records[:_MOST_CITED], *{record.origin: record for record in records[_MOST_CITED:]}.values()]


def _quotient(pair: Pair, metric: str) -> str:
    if pair.difference is None:
        return ""
    sides = [pair.difference.value, pair.difference.reference][:: 1 if pair.difference.better == "higher" else -1]
    return " / ".join(show(side, pair.row.info.metrics[metric].unit) for side in sides)


def _times(gain: float | None, pairs: Sequence[Pair], metric: str, divisor: str = "") -> Cell:
    if gain is None:
        return []
    quotients = "; ".join(_quotient(pair, metric) for pair in pairs[:8]) + "; ..." * (len(pairs) > 8)
    calculation = (f"The geometric mean of {len(pairs):,} ratios: " if len(pairs) > 1 else "") + quotients + divisor
    text = f"{gain:#.3g}".rstrip(".") + "×" if gain < 1000 else f"{gain:,.0f}×"
    return [Text(text, _evidence(pairs, metric), order=gain, calculation=calculation)]


def _gain(comparison: Comparison, cost_ratio: float | None = None) -> Cell:
    gain, divisor = comparison.mean_gain, f". That over their ratio of {cost_ratio:.4g}" if cost_ratio else ""
    return _times(gain and gain / (cost_ratio or 1), comparison.pairs, comparison.metric, divisor)


def _worst(comparison: Comparison) -> Cell:
    gains = [(pair.difference.gain, pair) for pair in comparison.pairs if pair.difference and pair.difference.gain]
    if not gains or comparison.why_no_gain:
        return []
    gain, pair = min(gains, key=lambda each: each[0])
    return _times(gain, [pair], comparison.metric)


def _tally(pairs: Sequence[Pair]) -> Cell:
    counts = Counter(pair.difference.outcome if pair.difference else "not comparable" for pair in pairs)
    if len(pairs) == 1:
        only = pairs[0]
        text = only.difference.verdict if only.difference else f"not comparable: {only.obstacle}"
        text += ", with a warning" * bool(_warnings(only))
    else:
        text = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        if doubtful := sum(bool(_warnings(pair)) for pair in pairs):
            text += f" ({doubtful} with a warning)"
    return words(text, _STYLES.get(next(iter(counts)), "") if len(counts) == 1 else "")


def _verdict(comparison: Comparison) -> Cell:
    if reason := comparison.why_no_gain:
        return words(f"not established: {in_readers_words(reason)}", "unsure")
    return _tally(comparison.pairs)


def _warnings(pair: Pair) -> list[Text]:
    """Such as that SHARP was asked for, and the run fell back."""
    sides = {"Warning": pair.row, "The baseline's warning": pair.partner}
    found = {
        side: next((r.labels[WARNING] for r in row.records if WARNING in r.labels), None)
        for side, row in sides.items()
        if row
    }
    return [part for side, text in found.items() if text for part in prose(f" {side}: {text}", "aside")]


def _leading(run: Run, comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Each experiment speaks with its first headline metric. Different experiments are never averaged."""
    found: dict[tuple[str, str], Comparison] = {}
    for each in comparisons:
        info = run.info.experiments[each.experiment]
        if each.baseline and info.metrics[each.metric].better and not info.is_diagnostic:
            found.setdefault((each.experiment, each.target), each)
    return [each for each in found.values() if each.gains or each.absence]


def against_baseline(run: Run, comparisons: Sequence[Comparison]) -> Paragraph | None:
    """`comparisons` are those of one experiment."""
    leading = sorted(_leading(run, comparisons), key=lambda each: -(each.mean_gain or 0))
    if not leading:
        return None
    label = run.info.experiments[leading[0].experiment].metrics[leading[0].metric].label
    texts = [Text(f"{label} against {leading[0].baseline}: ")]
    for number, each in enumerate(leading[:_MOST_NAMED]):
        texts.append(Text("; " * bool(number) + f"{each.target} "))
        if not (gain := each.mean_gain):
            texts += prose(f"has no established gain, as {each.why_no_gain}")
        elif not any(pair.difference.is_real for pair in each.pairs if pair.difference):
            is_same = all(pair.difference.outcome == "same" for pair in each.pairs if pair.difference)
            texts += [Text("is the same")] if is_same else [Text("shows no real difference, at "), *_gain(each)]
        else:
            said = _gain(each)[0]._replace(text=rounded(max(gain, 1 / gain), "×"))
            mean = f" as a geometric mean over {len(each.pairs):,} rows" * (len(each.pairs) > 1)
            texts += [Text("is "), said, Text(f" {'better' if gain > 1 else 'worse'}{mean}")]
    more = f"; {len(leading) - _MOST_NAMED} more targets are in its section" * (len(leading) > _MOST_NAMED)
    return Paragraph(with_one_origin([*texts, Text(f"{more}.")]), "answer")


def plain_answer(run: Run, records: list[Record]) -> Paragraph:
    """Where nothing is compared: the one result, or the best of them."""
    info = run.info.experiments[records[0].experiment]
    metric = next((name for name in (*info.headline, *info.metrics) if any(name in r.metrics for r in records)), "")
    rows = [row for row in rows_of(records, run.info) if row.jobs(metric)]
    if not rows:
        return Paragraph([Text(f"Its {len(records):,} results have no figure.")], "answer")
    label, better = info.metrics[metric].label, info.metrics[metric].better
    sound = [row for row in rows if not any(WARNING in record.labels for record in row.records)] or rows
    row = (min if better == "lower" else max)(sound, key=lambda row: _value(row, metric).order or 0)
    place = f" on {row.first.target}" + (f" with {row.describe(names)}" if (names := varying_params(rows)) else "")
    extreme = "" if len(rows) == 1 else f", the {'best' if better else 'largest'} of {len(sound):,} rows"
    extreme += f" (leaving out {len(rows) - len(sound):,} with a warning)" * (len(sound) < len(rows))
    return Paragraph(
        with_one_origin([Text(f"{label} is "), _value(row, metric), *prose(f"{place}{extreme}.")]), "answer"
    )


def gain_tables(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Grid]:
    rows: list[list[Cell]] = []
    for each in (each for each in comparisons if each.baseline):
        metric = run.info.experiments[each.experiment].metrics[each.metric]
        label = metric.label + (f" ({metric.better} is better)" if metric.better else "")
        names = [each.experiment, label, f"{each.target} against {each.baseline}", f"{len(each.pairs):,}"]
        rows.append([*map(words, names), _gain(each), _worst(each), _verdict(each)])
    if rows:
        headings = ["Experiment", "Metric", "Target", "Rows", "Gain", "Worst case", "Verdict"]
        note = (
            "A gain above 1 is better than the baseline. It is the geometric mean over the rows, and needs them all. "
            "Only a verdict of better or worse means that the statistics support it."
        )
        yield Grid("Targets against the baseline", *with_origins(headings, rows), note, folded=True)
    if rows := [row for each in _leading(run, comparisons) for row in _per_cost(run, each)]:
        headings = ["Target", "Experiment", "Gain", "Gain per cost", "Gain per watt", "Verdict on the gain"]
        note = "Price and power are as the target files state them, not measured. Prices compare only in one currency."
        yield Grid("Per cost and per watt", *with_origins(headings, rows), note, folded=True)


def _per_cost(run: Run, comparison: Comparison) -> Iterator[list[Cell]]:
    """The price of a whole system says nothing of one row's, so that takes a decision."""
    described = (run.info.targets.get(name or "", {}) for name in (comparison.target, comparison.baseline))
    mine, theirs = (About(**{k: v for k, v in each.items() if k in About.model_fields}) for each in described)
    if run.info.decision or mine.nodes or theirs.nodes:
        return
    price, reference = mine.money("price"), theirs.money("price")
    is_comparable = price and reference and price.currency == reference.currency
    prices = (price.amount, reference.amount) if price and reference and is_comparable else (None, None)
    pairs = [prices, (mine.watts("power"), theirs.watts("power"))]
    shares = [first.middle / second.middle if first and second and second.middle else None for first, second in pairs]
    if any(shares):
        place = [words(f"{comparison.target} against {comparison.baseline}"), words(comparison.experiment)]
        adjusted = [_gain(comparison, share) if share else [] for share in shares]
        yield [*place, _gain(comparison), *adjusted, _verdict(comparison)]


def row_by_row(comparisons: Sequence[Comparison]) -> Iterator[Grid]:
    """The details behind one experiment's gains."""
    for metric in dict.fromkeys(each.metric for each in comparisons):
        pairs = [pair for each in comparisons if each.metric == metric and each.baseline for pair in each.pairs]
        if not pairs:
            continue
        names = varying_params([pair.row for pair in pairs])
        pairs.sort(key=lambda pair: (pair.difference and pair.difference.gain) or float("inf"))
        rows: list[list[Cell]] = [
            [
                words(pair.row.first.target),
                [Text(in_readers_words(pair.row.describe(names))), *_warnings(pair)],
                [_value(pair.row, metric)],
                [_value(pair.partner, metric)] if pair.partner else [],
                _times(pair.difference.gain if pair.difference else None, [pair], metric),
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
