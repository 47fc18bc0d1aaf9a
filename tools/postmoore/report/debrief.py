"""A run with one target's results alone, to debrief its vendor. What is not known to be safe is taken out."""

import re
import shutil
from pathlib import Path
from typing import Any

from postmoore.core.choice import CHECKS, DECISION, DECISION_KINDS, ENTRIES
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.judging.requirements import judge_each, statement_of
from postmoore.core.records import Record
from postmoore.core.runfolder import Requirement, Run, RunInfo, write_run

_ANOTHER = "another offer"
# Each of these would let the vendor work out a rival's figures.
_RELATIVE = ("rank", "win_percent", "discount", "discount_percent", "pareto", "leads")
# These quote a file that the offers may share.
_SHARED_TEXT = ("footnotes", "left_out", "line")


def only(run: Run, target: str, folder: Path) -> Run:
    """Writes that run into `folder`. The baseline of a decision stays, as it is the buyer's own machine."""
    names = list(dict.fromkeys([*run.info.targets, *(record.target for record in run.records)]))
    if not any(record.target == target for record in run.records):
        raise InputError(f"--only: the run has no result of '{target}'", fix=did_you_mean(target, names))
    decision = run.info.decision
    keeps_decision = (
        decision and target in decision.offers and decision.baseline not in decision.offers.keys() - {target}
    )
    kept = {target, decision.baseline} if decision and keeps_decision else {target}
    kinds = (DECISION, ENTRIES, CHECKS) if keeps_decision else ()
    records = [r for r in run.records if r.target in kept and (r.kind in kinds or r.kind not in DECISION_KINDS)]
    ratios = {
        each.name or statement_of(each, run.info) for each in run.info.requirements if _is_against_others(each, kept)
    }
    records = [
        r for r in records if not _reads_other_records(r) and not (r.kind == CHECKS and r.get("requirement") in ratios)
    ]
    hide = _hider(names, kept)
    records = [Record.model_validate(hide(_stripped(record))) for record in records]
    info = _info_for(run, records, kept, bool(keeps_decision))
    debrief = Run(folder, RunInfo.model_validate(hide(info.model_dump(mode="json"))), records)
    if not keeps_decision:
        _keep_requirements(run, debrief, target)
    for record in (record for record in records if record.attempt):
        _copy_artifacts(run, record, folder, hide)
    (folder / "points").mkdir(parents=True, exist_ok=True)
    write_run(debrief)
    return debrief


def _is_against_others(requirement: Requirement, kept: set[str]) -> bool:
    """A ratio to a rival is a figure of that rival's. Another experiment may hold anyone's."""
    against = requirement.against
    is_elsewhere = against.get("experiment", [requirement.experiment]) != [requirement.experiment]
    return not kept.issuperset(against["target"]) if "target" in against else is_elsewhere


def _reads_other_records(record: Record) -> bool:
    """`{from: ...}` may have handed it the results of every target."""
    return any(isinstance(value, str) and value.startswith("from:") for value in record.params.values())


def _hider(names: list[str], kept: set[str]) -> Any:
    """A function that puts `another offer` for each other target's name in JSON data."""
    others = {name.casefold() for name in names if name not in (*kept, "local", "cluster", "unstated")}
    spellings = (
        "[-_ ]?".join(map(re.escape, re.split(r"[-_ ]", name))) for name in sorted(names, key=len, reverse=True)
    )
    # The kept names are among them, so that `vendor` is not found in `vendor-a`.
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(spellings)})(?![^\W_])", re.IGNORECASE)
    plain = {re.sub(r"[-_ ]", "", name) for name in others}
    short = {name for name in plain if len(name) < 3}  # `a` or `b` is a word too, and gives nothing away

    def replaced(found: re.Match[str]) -> str:
        return _ANOTHER if re.sub(r"[-_ ]", "", found[0].casefold()) in plain - short else found[0]

    def hide(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key in ("kind", "experiment", "origin") else hide(item) for key, item in value.items()}
        if isinstance(value, list):
            return [hide(item) for item in value]
        return pattern.sub(replaced, value) if isinstance(value, str) else value

    return hide


def _stripped(record: Record) -> dict[str, Any]:
    fields = record.model_dump(mode="json")
    for part in ("metrics", "intervals", "labels"):
        dropped = _RELATIVE if record.kind == DECISION else _SHARED_TEXT if part == "labels" else ()
        fields[part] = {name: value for name, value in fields[part].items() if name not in dropped}
    if record.kind == CHECKS:  # which rows its rivals have
        fields["labels"]["calculation"] = re.sub(r"It has no figure.*", "It lacks a row.", record.get("calculation"))
    fields["params"].pop("target_columns", None)
    fields["provenance"] = {key: value for key, value in record.provenance.items() if key not in ("inputs", "command")}
    return fields


def _info_for(run: Run, records: list[Record], kept: set[str], keeps_decision: bool) -> RunInfo:
    """Without the study and its inputs, and without descriptions: they are the buyer's words about all offers."""
    info = run.info.model_copy(deep=True, update={"study": None, "inputs": {}, "warnings": [], "requirements": []})
    info.description = f"The results of {', '.join(sorted(kept))} alone."
    info.targets = {name: target for name, target in info.targets.items() if name in kept}
    info.baseline = info.baseline if info.baseline in kept else None
    used = {record.experiment for record in records} | (set(DECISION_KINDS) if keeps_decision else set())
    info.experiments = {name: each for name, each in info.experiments.items() if name in used}
    for name, experiment in info.experiments.items():
        experiment.description = ""
        if experiment.kind == "import":  # its columns may be another vendor's
            present = {key for r in records if r.experiment == name for key in (*r.metrics, *r.params)}
            experiment.metrics = {key: metric for key, metric in experiment.metrics.items() if key in present}
            for names in (experiment.headline, experiment.columns, experiment.match or []):
                names[:] = [key for key in names if key in present]
    if info.decision and keeps_decision:
        offers = {name: offer for name, offer in info.decision.offers.items() if name in kept}
        shared = [text for text in info.decision.assumed if " for " not in text]
        info.decision = info.decision.model_copy(update={"offers": offers, "assumed": shared, "is_debrief": True})
    else:
        info.decision = None
    return info


def _keep_requirements(run: Run, debrief: Run, target: str) -> None:
    """One that would come out otherwise without the rivals' rows is stated with the verdict that it had."""
    for requirement in run.info.requirements:
        if _is_against_others(requirement, {target}) or not (verdict := judge_each(requirement, run).get(target)):
            continue
        narrowed = requirement.model_copy(update={"where": requirement.where | {"target": [target]}})
        described = debrief.info.experiments.get(requirement.experiment)
        can_judge = described and requirement.metric in described.metrics
        if can_judge and judge_each(narrowed, debrief)[target].outcome == verdict.outcome:
            debrief.info.requirements.append(narrowed)
        else:
            debrief.info.warnings.append(f"Requirement {verdict.outcome}: {statement_of(narrowed, run.info)}.")


def _copy_artifacts(run: Run, record: Record, folder: Path, hide: Any) -> None:
    """Only what the record names, and its log."""
    source, copy = (base / "points" / record.point for base in (run.folder, folder))
    (copy / str(record.attempt)).mkdir(parents=True, exist_ok=True)
    (copy / str(record.attempt) / "log.txt").write_text(hide(run.log(record)), encoding="utf-8")
    for name in record.artifacts.values():
        if (source / name).is_file() and (source / name).resolve().is_relative_to(source.resolve()):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, copy / name)
