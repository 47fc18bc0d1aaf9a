"""Opens run folders and bundles as one run."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from postmoore.core import registry
from postmoore.core.choice import DECISION_KINDS
from postmoore.core.errors import InputError
from postmoore.core.files import hash_of
from postmoore.core.output import tell
from postmoore.core.records import Record
from postmoore.core.runfolder import EDITED, Run, RunInfo, read_run, write_run
from postmoore.report.bundle.archive import unpack
from postmoore.report.debrief import only


@contextmanager
def opened(paths: Sequence[Path], merge_into: Path | None = None, target: str | None = None) -> Iterator[Run]:
    """Bundles are unpacked into a temporary folder, and several runs are merged there or into `merge_into`.

    With `target`, the run has nothing of any other.
    """
    with tempfile.TemporaryDirectory(prefix="postmoore-") as temporary:
        runs = []
        for number, path in enumerate(paths):
            if not path.exists():
                raise InputError("does not exist", file=path)
            runs.append(read_run(path if path.is_dir() else unpack(path, Path(temporary) / str(number))))
            if EDITED in runs[-1].info.warnings:
                tell(f"Warning: {path}: {EDITED}")
        names = [path.absolute().stem for path in paths]
        names = names if len(set(names)) == len(names) else [str(number + 1) for number in range(len(names))]
        merged = Path(temporary) / "merged" if target or not merge_into else merge_into
        run = runs[0] if len(runs) == 1 else _merge(runs, names, merged)
        yield only(run, target, Path(temporary) / "only") if target else run


def _merge(runs: list[Run], names: list[str], folder: Path) -> Run:
    if any(run.folder.resolve() == folder.resolve() for run in runs) or (folder / ".lock").exists():
        raise InputError("is a run folder of its own", file=folder, fix="Give -o a new folder for the merged run.")
    _drop_copies(runs)
    _tell_targets_apart(runs, names)
    info = _merge_info([run.info for run in runs])
    ran = {(record.experiment, record.target) for run in runs for record in run.records if record.attempt}
    records: dict[str, Record] = {}
    (folder / "points").mkdir(parents=True, exist_ok=True)
    for run, name in zip(runs, names, strict=True):
        taken = {record.point for record in records.values() if record.attempt}
        for record in run.records:
            if record.kind in DECISION_KINDS:
                continue  # it is made anew from all the records
            if not record.attempt and (record.experiment, record.target) in ran:
                continue  # another machine ran that part
            source = run.folder / "points" / record.point
            if record.attempt and record.point in taken:
                record.point, record.id = hash_of([record.point, name])[:24], hash_of([record.id, name])[:16]
            destination = folder / "points" / record.point
            if source.is_dir() and not (destination / str(record.attempt)).exists():
                shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True)
            records[record.id] = record
    merged = Run(folder, info, list(records.values()))
    merged = registry.of_decision("step:decide")(merged) if info.decision else merged
    write_run(merged)
    return merged


def _drop_copies(runs: list[Run]) -> None:
    """The same record in two folders is one job, not two."""
    seen: dict[str, Record] = {}
    for run in runs:
        run.records[:] = [record for record in run.records if seen.get(record.id) != record]
        seen |= {record.id: record for record in run.records}


def _tell_targets_apart(runs: list[Run], names: list[str]) -> None:
    """Two machines' `local` are two targets. One name stays one target only if nothing contradicts that."""
    ran = [[record for record in run.records if record.attempt] for run in runs]
    overlaps = Counter(place for records in ran for place in {(record.experiment, record.target) for record in records})
    for target in dict.fromkeys(record.target for records in ran for record in records):
        users = [index for index, records in enumerate(ran) if any(record.target == target for record in records)]
        processors = {
            record.provenance["cpu"]
            if runs[index].info.targets.get(target, {}).get("host", {}).get("scheduler") != "slurm"
            else None
            for index in users
            for record in ran[index]
            if record.target == target and record.origin == "measured" and "cpu" in record.provenance
        }
        definitions = {hash_of(runs[index].info.targets.get(target)) for index in users}
        is_repeated = any(count > 1 for (_, name), count in overlaps.items() if name == target)
        if len(users) > 1 and (is_repeated or len(processors) > 1 or len(definitions) > 1):
            for index in users:
                if (decision := runs[index].info.decision) and target in (decision.baseline, *decision.offers):
                    cause = f"the runs have different results or descriptions of '{target}', which a decision is about"
                    raise InputError(cause, fix="Report them apart, or compare them with `postmoore diff`.")
                rename_target(runs[index], target, f"{target}@{names[index]}")


def rename_target(run: Run, old: str, new: str) -> None:
    info = run.info
    info.targets = {new if name == old else name: target for name, target in info.targets.items()}
    info.baseline = new if info.baseline == old else info.baseline
    info.study = None  # it no longer describes these records
    for conditions in (part for requirement in info.requirements for part in (requirement.where, requirement.against)):
        if "target" in conditions:
            conditions["target"] = [new if name == old else name for name in conditions["target"]]
    for record in run.records:
        record.target = new if record.target == old else record.target


def _merge_info(infos: list[RunInfo]) -> RunInfo:
    merged = infos[0].model_copy(deep=True)
    for info in infos[1:]:
        for name, experiment in info.experiments.items():
            known = merged.experiments.setdefault(name, experiment)
            if known.kind != experiment.kind:
                raise InputError(f"the runs have different experiments named '{name}'", fix="Report them apart.")
            known.take_metrics(experiment)
        merged.targets |= {name: target for name, target in info.targets.items() if name not in merged.targets}
        merged.inputs = info.inputs | merged.inputs
        merged.warnings = list(dict.fromkeys([*merged.warnings, *info.warnings]))
        merged.decision = merged.decision or info.decision
        merged.baseline = merged.baseline or info.baseline
        merged.requirements += [each for each in info.requirements if each not in merged.requirements]
        merged.study = (
            merged.study
            if info.study and merged.study and info.study["experiments"] == merged.study["experiments"]
            else None
        )
    merged.name = " + ".join(dict.fromkeys(info.name for info in infos))
    return merged
