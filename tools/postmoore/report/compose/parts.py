"""Puts the report together: the answer, the tools' sections, the set-up, the methods, and what failed."""

from collections import Counter
from collections.abc import Iterator

from postmoore.core.blocks import grouped, varying
from postmoore.core.hostlist import compress_hosts
from postmoore.core.output import show_field
from postmoore.core.records import TARGET_WARNING, Record
from postmoore.core.runfolder import Run
from postmoore.report.compare.targets import compare_targets
from postmoore.report.compose.answer import answer, row_by_row
from postmoore.report.compose.document import Document, Grid, Item, Paragraph, Part, Text, words
from postmoore.report.compose.sections import section_items
from postmoore.report.compose.setup import setup_grids

_LOG_TAIL = 3000
_MOST_PROBLEMS = 200
_EXAMPLES_OF_A_PROBLEM = 10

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


def compose(run: Run, with_charts: bool = True) -> Document:
    comparisons = compare_targets(run)
    by_experiment: dict[str, list[Record]] = {name: [] for name in run.info.experiments} | {
        group[0].experiment: group for group in grouped(run.records, ["experiment"])
    }
    counts: Counter[str] = Counter(record.status for record in run.records)
    opening: list[Item] = list(answer(run, comparisons))
    if counts["failed"]:
        text = f"{counts['failed']:,} of {len(run.records):,} records failed, and are listed at the end."
        opening.insert(0, Paragraph([Text(text)], "failure"))
    doubts = [record for record in run.records if record.status == "ok" and TARGET_WARNING in record.labels]
    for group in grouped(doubts, ["target", "experiment"]):
        text = f"Distrust what was measured on {group[0].target}: {group[0].labels[TARGET_WARNING]}."
        opening.insert(0, Paragraph([Text(text, group)], "warning"))
    opening += [Paragraph([Text(warning)], "warning") for warning in run.info.warnings]
    parts = [Part("The answer", "answer", opening)]
    for number, (name, records) in enumerate(by_experiment.items(), 1):
        info = run.info.experiments[name]
        items = [
            *([Paragraph([Text(info.description)])] if info.description else []),
            *section_items(run, name, records, f"e{number}", with_charts),
            *row_by_row([each for each in comparisons if each.experiment == name]),
        ]
        parts.append(Part(name, f"e{number}", items, info.title))
    parts.append(Part("Targets", "targets", list(setup_grids(run))))
    parts.append(Part("Methods", "methods", [*_methods(run), _attempts(run.records)]))
    if problems := list(_problems(run, by_experiment)):
        parts.append(Part("Failed and skipped", "problems", problems))
    return Document(run.info.name, run.info.description, {**counts}, _dates(run.records), parts)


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
        yield Paragraph([Text(f"{title}. ", style="strong"), Text(text)])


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
        rows.append([words(str(cell)) for cell in cells])
    note = "The report shows each point's latest attempt. The earlier ones are in earlier.jsonl."
    return Grid("When it ran", ["Experiment", "Target", "Points", "Attempts", "Started", "Machines"], rows, note)


def _problems(run: Run, by_experiment: dict[str, list[Record]]) -> Iterator[Paragraph]:
    """Records that failed or were skipped for the same reason are listed together, failures first."""
    troubled = sorted((record for record in run.records if record.status != "ok"), key=lambda record: record.status)
    groups = grouped(troubled, ["status", "experiment", "target", "message"])
    names = {name: varying(by_experiment[name]) for name in {record.experiment for record in troubled}}
    for group in groups[:_MOST_PROBLEMS]:
        first, info = group[0], run.info.experiments[group[0].experiment]
        count = f" ({len(group):,} records)" if len(group) > 1 else ""
        parts = [
            Text(f"{first.status.capitalize()}: ", style="strong"),
            Text(f"{first.experiment} on {first.target}{count}", group),
            Text(f": {first.message}"),
        ]
        swept = [name for name in names[first.experiment] if name != "target"]
        places = [
            ", ".join(f"{name} {text}" for name in swept if (text := show_field(record, name, info)))
            for record in group[:_EXAMPLES_OF_A_PROBLEM]
        ]
        if any(places):
            parts.append(Text("; ".join(places) + "; and more" * (len(group) > len(places)), style="aside"))
        is_failure = first.status == "failed"
        yield Paragraph(parts, "failure" if is_failure else "skip", run.log(first)[-_LOG_TAIL:] if is_failure else "")
    if len(groups) > _MOST_PROBLEMS:
        yield Paragraph([Text(f"{len(groups) - _MOST_PROBLEMS:,} more kinds of problem are in records.jsonl.")], "skip")
