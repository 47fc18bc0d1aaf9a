"""One combination of a sweep, sorted into what the worker gets and what records show."""

import os
from dataclasses import dataclass
from typing import Any

from postmoore.core.experiment import Experiment
from postmoore.core.models import OUTPUT, Params, type_parts, validate
from postmoore.study.plan.points import TARGET, Source
from postmoore.study.spec.axes import Files, as_typed, user_params_in


@dataclass(frozen=True)
class Arguments:
    params: Params
    for_worker: dict[str, Any]  # as written, with absolute paths
    shown: dict[str, Any]  # with defaults, and with files by the names that the study gave them
    files: dict[str, Files]
    outputs: dict[str, str]  # absolute paths


def arguments_of(combination: dict[str, Any], experiment: Experiment, place: object) -> Arguments:
    """The target and its settings are no arguments."""
    fields, users = experiment.params.model_fields, user_params_in(combination, experiment)
    given = {name: value for name, value in combination.items() if name in fields and name != TARGET}
    for_worker: dict[str, Any] = {}
    names: dict[str, Any] = {}  # where records show something other than the value
    for name, value in given.items():
        if isinstance(value, Files):
            for_worker[name], names[name] = value.absolute, value.shown
        elif isinstance(value, Source):
            for_worker[name], names[name] = os.devnull, value.label  # its file does not exist yet
        elif value is not None:
            for_worker[name] = value
    if users:
        for_worker[str(experiment.planning.user_params)] = users
        names |= {str(name): as_typed(value) for name, value in users.items()}
    params = validate(experiment.params, for_worker, place=place)
    validated = params.model_dump(mode="json", exclude_none=True)
    outputs = {name: validated[name] for name in for_worker if OUTPUT in type_parts(fields[name])}
    names |= {name: str(for_worker[name]) for name in outputs}
    files = {name: value for name, value in given.items() if isinstance(value, Files)}
    return Arguments(params, for_worker | outputs, validated | names, files, outputs)
