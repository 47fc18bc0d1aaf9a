"""What run.json says about a study: all that a report needs besides the records."""

from postmoore import __version__
from postmoore.core import registry
from postmoore.core.models import unit_in
from postmoore.core.runfolder import ExperimentInfo, RunInfo
from postmoore.core.targets import Target, setting_unit
from postmoore.study.expand import Expansion
from postmoore.study.require import read_requirements
from postmoore.study.studyfile import Entry


def describe_run(expansion: Expansion) -> RunInfo:
    study = expansion.study
    experiments = {entry.name: _describe(entry, expansion.settings[entry.name]) for entry in study.entries}
    return RunInfo(
        postmoore=__version__,
        name=study.name,
        description=study.keys.description,
        baseline=study.keys.baseline,
        study=study.written,
        targets={name: target.to_json() for name, target in expansion.targets.items()},
        experiments=experiments,
        requirements=read_requirements(expansion, experiments),
    )


def _describe(entry: Entry, settings: dict[str, Target]) -> ExperimentInfo:
    experiment = registry.experiment(entry.keys.kind)
    units = {name: unit_in(field) for name, field in experiment.params.model_fields.items()}
    units |= {path: setting_unit(path) for path in settings}
    return ExperimentInfo(
        kind=entry.keys.kind,
        title=experiment.title,
        description=entry.keys.description,
        method=experiment.method,
        metrics=experiment.described_metrics(),
        param_units={name: unit for name, unit in units.items() if unit},
        match=None if experiment.match is None else list(experiment.match),
        columns=list(experiment.columns),
    )
