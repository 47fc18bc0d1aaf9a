"""Conditions on points and records, as `exclude`, `where` and `--again` write them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.experiment import Experiment
from postmoore.core.models import is_list, keys_of
from postmoore.core.records import NODE
from postmoore.core.targets import Target
from postmoore.core.units import parse_quantity, unit_of
from postmoore.core.yamlfile import error_at
from postmoore.study.plan.points import TARGET
from postmoore.study.spec.axes import as_list, as_typed, param_conditions

# Each name, with the values that it may have.
Conditions = dict[str, list[Any]]


def read_conditions(
    written: Mapping[str, Any],
    experiment: Experiment,
    settings: Mapping[str, Target],
    more: tuple[str, ...] = (),
) -> Conditions:
    """Converts each value to what a record would hold.

    `settings` has the experiment's `set` keys, each with a target that has the field. `more` are further names.
    One that is also a list among the parameters means a row's value, and not the list.
    """
    names = keys_of(experiment.params)
    conditions: Conditions = {}
    for key, value in written.items():
        if key in (TARGET, "targets"):
            conditions[TARGET] = as_list(value)
        elif key in settings:
            values = value if isinstance(value, list) else [value]
            conditions[str(key)] = [settings[key].with_settings({key: item}).setting(key) for item in values]
        elif key in names and not (key in more and is_list(experiment.params.model_fields[names[key]])):
            conditions[names[key]] = param_conditions(experiment.params, names[key], value)
        elif key in more and experiment.planning.user_params and key != NODE:
            conditions[str(key)] = [as_typed(item) for item in as_list(value)]
        elif key in more:
            conditions[str(key)] = [coordinate_value(key, item) for item in as_list(value)]
        else:
            raise error_at(key, f"unknown key '{key}'", did_you_mean(key, [TARGET, *names, *settings, *more]))
    return conditions


def coordinate_value(name: str, value: Any) -> Any:
    """A row's coordinate has no model. It is a number if it reads as one, and must be if its name has a unit."""
    if unit := unit_of(name):
        try:
            return parse_quantity(value, unit)
        except InputError as error:
            raise error_at(value, f"{name}: {error.cause}", error.fix) from error
    with suppress(InputError):
        return value if name == NODE else parse_quantity(value)
    return value


def matches(conditions: Conditions, values: Mapping[str, Any]) -> bool:
    return all(values.get(name) in accepted for name, accepted in conditions.items())
