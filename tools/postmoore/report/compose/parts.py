"""Puts the report together: the answer, the tools' sections, the set-up, the methods, and what failed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from postmoore.core import registry
from postmoore.core.blocks import grouped
from postmoore.core.choice import CHECKS, DECISION, DECISION_KINDS
from postmoore.core.hostlist import compress_hosts
from postmoore.core.judging.requirements import judge, statement_of
from postmoore.core.records import TARGET_WARNING, Record
from postmoore.core.runfolder import Run
from postmoore.report.compare.targets import Comparison, compare_targets
from postmoore.report.compose.document import (
    AS_ON_THE_PAGE,
    Cell,
    ChartStyle,
    Document,
    Grid,
    Item,
    Paragraph,
    Part,
    Text,
    words,
)
from postmoore.report.compose.gains import against_baseline, gain_tables, plain_answer, row_by_row
from postmoore.report.compose.problems import consequence, problem_paragraphs
from postmoore.report.compose.sections import experiment_items, items_of
from postmoore.report.compose.sentences import in_readers_words, prose
from postmoore.report.compose.setup import setup_grids

_MOST_SHOWN_PROBLEMS = 5
_FIXED_ANCHORS = ("answer", "decision", "targets", "methods", "problems", "tooltip", "record", "evidence", "what-if")
_OUTCOMES = {"met": ("✓", "good"), "not met": ("✕", "bad"), "not established": ("?", "unsure")}

_STATISTICS = (
    "A row is one set of parameters on one target. Its value is the median over its jobs, which are its repeats and "
    "nodes. Rows are compared when their parameters match. A timing differs only if Welch's test on the logarithms of "
    "the jobs' values says so at 5% for the whole table (Holm's method). Samples from one process are not independent, "
    "so that takes at least two jobs on each side. Within noise means that a change of 10% would have been found four "
    "times in five. A requirement is met when the 95% interval of every selected row lies within its limits."
)
_ORIGINS = (
    "Measured numbers were taken on the target. Simulated and modelled ones are predictions. Imported ones come from "
    "someone's logs or tables, and published ones from a paper."
)


def compose(run: Run, style: ChartStyle | None = AS_ON_THE_PAGE) -> Document:
    """Without a `style`, no chart is drawn."""
    names = [name for name, info in run.info.experiments.items() if info.kind not in DECISION_KINDS]
    by_experiment = {name: list[Record]() for name in names}
    for record in run.records:
        by_experiment.get(record.experiment, []).append(record)
    results = [record for records in by_experiment.values() for record in records]
    answered = {record.experiment for record in results if record.status == "ok"}
    # A decision has weighed these by the size of each system, which a gain of row against row would contradict.
    weighed = {entry.experiment for entry in run.info.decision.workload} if run.info.decision else set()
    comparisons = compare_targets(run, skipped={*weighed, *DECISION_KINDS})
    sections, sentences = [], []
    for name, anchor in _anchors(names).items():
        its_comparisons = [each for each in comparisons if each.experiment == name]
        section, answers = _section(run, name, anchor, by_experiment[name], its_comparisons, name in weighed, style)
        sections.append(section)
        sentences.append(Paragraph([Text(name, link=anchor), Text(": "), *answers], "summary"))
    opening: list[Item] = [*_cautions(run, results, answered), *sentences, *_requirements(run)]
    parts = [Part("The answer", "answer", [*opening, *gain_tables(run, comparisons)])]
    recommendation, what_if = [], None
    if run.info.decision:
        recommendation, items = (
            items_of(
                list(registry.of_decision(f"section:{name}")(run)), run, run.info.experiments[DECISION], name, style
            )
            for name in ("recommendation", "details")
        )
        parts.append(Part("The decision", "decision", items))
        what_if = registry.of_decision("what_if:inputs_of")(run)
    parts += sections
    parts.append(Part("Targets", "targets", [], folded=list(setup_grids(run)), folded_as="What each target is"))
    methods: list[Item] = [*_methods(run), _attempts(results)]
    parts.append(Part("Methods", "methods", [], folded=methods, folded_as="How the numbers came about"))
    if problems := list(problem_paragraphs(run, by_experiment, answered)):
        shown, rest = problems[:_MOST_SHOWN_PROBLEMS], problems[_MOST_SHOWN_PROBLEMS:]
        parts.append(Part("Failed and skipped", "problems", shown, folded=rest))
    counts = Counter[str](record.status for record in results)
    return Document(run.info.name, run.info.description, {**counts}, _dates(results), parts, recommendation, what_if)


def _anchors(names: list[str]) -> dict[str, str]:
    anchors: dict[str, str] = {}
    for name in names:
        anchor = re.sub(r"[\W_]+", "-", name.lower()).strip("-") or "experiment"
        is_taken = anchor in (*_FIXED_ANCHORS, *anchors.values())
        anchors[name] = f"{anchor}-{len(anchors) + 1}" if is_taken else anchor
    return anchors


def _section(
    run: Run,
    name: str,
    anchor: str,
    records: list[Record],
    comparisons: list[Comparison],
    is_weighed: bool,
    style: ChartStyle | None,
) -> tuple[Part, Sequence[Text]]:
    """Its question, its answer, one chart and its limits. Also the sentence that stands for it at the top."""
    info, items = run.info.experiments[name], experiment_items(run, name, records, anchor, style)
    good = [record for record in records if record.status == "ok"]
    gains = against_baseline(run, comparisons)
    if not good:
        reason = f": {str(records[0].message).rstrip('.')}" if records else ""
        answers = [Paragraph(prose(f"There is no answer, as it has no results{reason}."), "answer")]
    elif is_weighed and not items.answers:
        text = f"Its {len(good):,} results ({', '.join(sorted({r.origin for r in good}))}) are weighed in "
        answers = [Paragraph([Text(text), Text("the decision", link="decision"), Text(".")], "answer")]
    else:
        # Where the study names a baseline, the targets are what it compares.
        answers = [*([gains] if gains and (run.info.baseline or not items.answers) else []), *items.answers]
        answers = answers or [plain_answer(run, good)]
    limits: list[Item] = []
    if good and (troubled := len(records) - len(good)):
        text = f"{troubled:,} of its {len(records):,} records "
        limits = [Paragraph([Text(text), Text("failed or were skipped", link="problems"), Text(".")], "skip")]
    question = [Paragraph(prose(info.description), "question")] if info.description else []
    shown = [*question, *answers[:2], *items.shown, *limits]
    folded = [*answers[2:], *items.folded, *row_by_row(comparisons)]
    return Part(name, anchor, shown, info.title.replace("`", ""), folded), answers[0].parts


def _cautions(run: Run, results: list[Record], answered: set[str]) -> Iterator[Paragraph]:
    doubts = [record for record in results if record.status == "ok" and TARGET_WARNING in record.labels]
    for group in grouped(doubts, ["target", "experiment"]):
        text = f"Distrust what was measured on {group[0].target}: {group[0].labels[TARGET_WARNING]}."
        yield Paragraph([Text(text.replace("`", ""), group)], "warning")
    yield from (Paragraph(prose(warning), "warning") for warning in run.info.warnings)
    for status, verb, level in (("failed", "failed", "failure"), ("skipped", "were skipped", "skip")):
        if troubled := [record for record in results if record.status == status]:
            text = f"{len(troubled):,} of {len(results):,} records {verb}. {consequence(troubled, run, answered)} "
            yield Paragraph([Text(text), Text("What to do", link="problems"), Text(".")], level)


def _requirements(run: Run) -> Iterator[Grid]:
    """Those about offers are in the decision's own table."""
    of_offers = {record.params["requirement"] for record in run.records if record.kind == CHECKS}
    rows: list[list[Cell]] = []
    for requirement in (r for r in run.info.requirements if (r.name or statement_of(r, run.info)) not in of_offers):
        verdict = judge(requirement, run)
        sign, style = _OUTCOMES[verdict.outcome]
        statement = f"{requirement.name}: " * bool(requirement.name) + verdict.statement
        statement += " (desirable)" * (requirement.level == "desirable")
        evidence = Text(in_readers_words(verdict.reason).replace("`", ""), verdict.records)
        rows.append([words(f"{sign} {verdict.outcome}", style), prose(statement), [evidence]])
    if rows:
        yield Grid("Requirements", ["Verdict", "Requirement", "Evidence"], rows)


def _dates(records: list[Record]) -> str:
    started = [str(record.provenance["started"]) for record in records if "started" in record.provenance]
    ends = [end(started).replace("T", " ")[:16] for end in (min, max)] if started else []
    return " to ".join(dict.fromkeys(ends)) + (" UTC" if ends else "")


def _methods(run: Run) -> Iterator[Paragraph]:
    methods: dict[str, list[str]] = {}
    for name, info in run.info.experiments.items():
        sources = f" Sources: {'; '.join(source.rstrip('.') for source in info.citations)}." if info.citations else ""
        methods.setdefault(info.method + sources, []).append(name)
    titled = {", ".join(names): method for method, names in methods.items() if method}
    for title, text in {**titled, "Statistics": _STATISTICS, "Origins": _ORIGINS}.items():
        yield Paragraph([Text(f"{title}. ", style="strong"), *prose(text)])


def _attempts(records: list[Record]) -> Grid:
    rows = []
    for group in grouped((record for record in records if record.attempt), ["experiment", "target", "attempt"]):
        hosts = compress_hosts(str(record.provenance["host"]) for record in group if "host" in record.provenance)
        cells = [
            group[0].experiment,
            group[0].target,
            len({r.point for r in group}),
            group[0].attempt,
            _dates(group),
            hosts,
        ]
        rows.append([words("not stated" if cell == "unstated" else str(cell)) for cell in cells])
    note = "The report shows each point's latest attempt. The earlier ones are in earlier.jsonl."
    return Grid("When it ran", ["Experiment", "Target", "Points", "Attempts", "Started", "Machines"], rows, note)
