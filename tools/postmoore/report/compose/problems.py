"""What failed or was skipped: whether it touches a conclusion, and what to do about it."""

from collections.abc import Iterator, Sequence

from postmoore.core.blocks import grouped, varying
from postmoore.core.judging.requirements import meets
from postmoore.core.output import in_words, show_field
from postmoore.core.records import Record
from postmoore.core.runfolder import Run
from postmoore.report.compose.document import Paragraph, Text
from postmoore.report.compose.sentences import prose

_LOG_TAIL = 3000
_MOST_PROBLEMS = 200
_EXAMPLES_OF_A_PROBLEM = 10

_REMEDIES = {
    "bad input": "Mend the input, and run the study again.",
    "unavailable": "Provide what it lacks, and run the study with `--retry-failed`.",
    "not run": "Run the study again.",
    "disk full": "Free some space, and run the study again.",
    "failed": "Read its log, mend the cause, and run the study with `--retry-failed`.",
    "skipped": "To get it, remove that obstacle and run the study again.",
}


def _touched_by(records: Sequence[Record], run: Run) -> list[str]:
    decision = run.info.decision

    def selects(experiment: str, where: dict[str, list[object]]) -> bool:
        return any(record.experiment == experiment and meets(record, where) for record in records)

    entries = decision.workload if decision else []
    is_in_decision = any(selects(entry.experiment, entry.where) for entry in entries) or (
        decision and decision.archive and selects(decision.archive.saving_from or "", {})
    )
    requirements = sum(selects(each.experiment, each.where) for each in run.info.requirements)
    counted = "a requirement" if requirements == 1 else f"{requirements} requirements"
    return ["the decision"] * bool(is_in_decision) + [counted] * bool(requirements)


def consequence(troubled: Sequence[Record], run: Run, answered: set[str]) -> str:
    """`answered` are the experiments that have any result."""
    experiments = list(dict.fromkeys(record.experiment for record in troubled))
    unanswered = [name for name in experiments if name not in answered]
    touched = _touched_by(troubled, run)
    effect = f"This touches {' and '.join(touched)}" if touched else "This touches no requirement or decision"
    effects = [f"{', '.join(unanswered)} has no answer"] if unanswered else []
    if partial := [name for name in experiments if name in answered]:
        effects.append(f"the answer of {', '.join(partial)} rests on its other results")
    return f"{effect}; {', and '.join(effects)}."


def problem_paragraphs(run: Run, by_experiment: dict[str, list[Record]], answered: set[str]) -> Iterator[Paragraph]:
    """Records that failed or were skipped for the same reason are listed together, failures first."""
    troubled = sorted((record for record in run.records if record.status != "ok"), key=lambda record: record.status)
    groups = grouped(troubled, ["status", "experiment", "target", "message"])
    names = {name: varying(by_experiment[name]) for name in {record.experiment for record in troubled}}
    for group in groups[:_MOST_PROBLEMS]:
        first, info = group[0], run.info.experiments[group[0].experiment]
        count = f" ({len(group):,} records)" if len(group) > 1 else ""
        place = f" on {first.target}" * (first.target != "unstated")
        remedy = _REMEDIES.get(str(first.labels.get("cause")), _REMEDIES[first.status])
        parts = [
            Text(f"{first.status.capitalize()}: ", style="strong"),
            Text(f"{first.experiment}{place}{count}", group),
            *prose(f": {str(first.message).rstrip('.')}. {consequence(group, run, answered)} {remedy}"),
        ]
        swept = [name for name in names[first.experiment] if name != "target"]
        places = [
            ", ".join(
                f"{in_words(name).replace('.', ' ')} {text}"
                for name in swept
                if (text := show_field(record, name, info))
            )
            for record in group[:_EXAMPLES_OF_A_PROBLEM]
        ]
        if any(places):
            parts += prose("; ".join(places) + "; and more" * (len(group) > len(places)), "aside")
        is_failure = first.status == "failed"
        yield Paragraph(parts, "failure" if is_failure else "skip", run.log(first)[-_LOG_TAIL:] if is_failure else "")
    if len(groups) > _MOST_PROBLEMS:
        yield Paragraph([Text(f"{len(groups) - _MOST_PROBLEMS:,} more kinds of problem are in records.jsonl.")], "skip")
