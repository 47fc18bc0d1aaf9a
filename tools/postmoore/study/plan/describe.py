"""What run.json says about a study: all that a report, a bundle or a rerun needs besides the records."""

from typing import Any

from pydantic.fields import FieldInfo

from postmoore import __version__
from postmoore.core import registry
from postmoore.core.files import expand_inputs
from postmoore.core.models import is_file, is_list, is_name, keys_of, unit_in
from postmoore.core.runfolder import ExperimentInfo, RunInfo
from postmoore.core.targets import setting_unit
from postmoore.decision.metrics import describe as describe_decision
from postmoore.study.plan.expand import Expansion
from postmoore.study.spec.axes import as_list
from postmoore.study.spec.decision import read_decision
from postmoore.study.spec.require import read_requirements
from postmoore.study.spec.studyfile import Entry


def describe_run(expansion: Expansion) -> RunInfo:
    study = expansion.study
    experiments = {entry.name: _describe(entry, expansion) for entry in study.entries}
    if decision := read_decision(expansion, experiments):
        experiments |= describe_decision(decision, experiments)
    targets = {name: target.to_json() for name, target in expansion.targets.items()}
    resolved = _resolved_study(expansion)
    inputs = {name: path for point in expansion.all_points() for name, (path, _) in point.inputs.items()}
    images = {path: path for target in resolved["targets"].values() if (path := target.get("host", {}).get("image"))}
    return RunInfo(
        postmoore=__version__,
        name=study.name,
        description=study.keys.description,
        baseline=study.keys.baseline,
        study=resolved,
        inputs=inputs | images,
        targets=targets,
        experiments=experiments,
        requirements=read_requirements(expansion, experiments),
        decision=decision,
        warnings=expansion.warnings,
    )


def _describe(entry: Entry, expansion: Expansion) -> ExperimentInfo:
    experiment, settings = expansion.experiments[entry.name], expansion.settings[entry.name]
    units = {name: unit_in(field) for name, field in experiment.params.model_fields.items()}
    units |= {path: setting_unit(path) for path in settings}
    return ExperimentInfo(
        kind=entry.keys.kind,
        title=experiment.title,
        description=entry.keys.description,
        method=experiment.reporting.method,
        citations=list(experiment.reporting.citations),
        metrics=experiment.described_metrics(),
        headline=list(experiment.comparing.headline),
        is_diagnostic=experiment.comparing.is_diagnostic,
        param_units={name: unit for name, unit in units.items() if unit},
        match=None if experiment.comparing.match is None else list(experiment.comparing.match),
        family=experiment.comparing.family,
        columns=list(experiment.cli.columns),
    )


def _resolved_study(expansion: Expansion) -> dict[str, Any]:
    """The study with its globs expanded and its targets written out, so that it runs anywhere the inputs are."""
    study, used = expansion.study, dict(expansion.targets)
    resolved: dict[str, Any] = study.written | {"name": study.name, "experiments": {}}
    if reference := study.written.get("run_on"):
        target = study.library.load(reference)
        used[target.name], resolved["run_on"] = target, target.name
    for entry in study.entries:
        written = _resolved_keys(entry.written, entry, expansion)
        if not {"target", "targets"} & written.keys():
            written["targets"] = list(
                dict.fromkeys(point.target for point in expansion.points[entry.name] if point.target in used)
            )
        for key in ("cases", "exclude"):
            written |= (
                {key: [_resolved_keys(part, entry, expansion, key == "cases") for part in as_list(written[key])]}
                if key in written
                else {}
            )
        resolved["experiments"][entry.name] = {key: value for key, value in written.items() if value != []}
    return resolved | {"targets": {name: target.to_json(with_defaults=False) for name, target in used.items()}}


def _resolved_keys(
    written: dict[str, Any], entry: Entry, expansion: Expansion, has_globs: bool = True
) -> dict[str, Any]:
    params = registry.experiment(entry.keys.kind).params
    names, resolved = keys_of(params), dict(written)
    for key, value in written.items() if has_globs else ():
        if key in ("target", "targets"):
            resolved[key] = [
                expansion.study.library.load(item).name if isinstance(item, str) else item for item in as_list(value)
            ]
        elif key in names and is_file(field := params.model_fields[names[key]]):
            resolved[key] = value if isinstance(value, dict) and is_list(field) else _file_names(value, field)
    return resolved


def _file_names(value: Any, field: FieldInfo) -> list[Any]:
    names: list[Any] = []
    for item in as_list(value):
        if isinstance(item, str) and not is_name(item, field):
            names += expand_inputs(item)
        else:
            names.append(_file_names(item, field) if isinstance(item, list) else item)
    return names
