"""Reads a study's `require` section. The report judges it."""

from typing import Annotated, Any, Literal

from postmoore.core.amounts import parse_money
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.experiment import Experiment
from postmoore.core.models import AnyCase, Model, OneOrMore, Params, keys_of, validate
from postmoore.core.records import NODE
from postmoore.core.runfolder import ExperimentInfo, Requirement
from postmoore.core.targets import Target
from postmoore.core.units import is_currency, parse_quantity
from postmoore.core.yamlfile import error_at
from postmoore.study.plan.expand import Expansion
from postmoore.study.plan.points import TARGET
from postmoore.study.plan.sources import swept_names
from postmoore.study.spec.axes import as_list
from postmoore.study.spec.selection import Conditions, read_conditions

_ALSO_METRICS = ("level", "name")


class RequirementKeys(Model):
    """The keys of a requirement besides its metrics, each of which takes `min`, `max` or both."""

    experiment: str
    """The experiment whose records are judged."""
    where: dict[str, Any] = {}
    """Selects rows by target and parameters. Every selected row must keep the limits."""
    statistic: Literal["median", "p99", "every_node"] = "median"
    """What must keep them: the median, the 99th percentile, or with `each: node` the median on every node."""
    against: str | dict[str, Any] | None = None
    """Makes the limits ratios to a reference: `baseline`, a target, or `target`, `experiment` and parameters."""
    allow_predictions: bool = False
    """Lets simulated and modelled records establish the requirement."""
    level: Annotated[Literal["mandatory", "desirable"], AnyCase] = "mandatory"
    """In a decision, an offer must meet the mandatory ones. A desirable one is reported, and never fails a run."""
    name: str | None = None
    """In the decision's table. Without it, the requirement is spelt out."""
    may_differ: Annotated[list[str], OneOrMore] = []
    """Parameters that each target may choose for itself, such as `nodes`. In all others it needs its rivals' rows."""


def read_requirements(expansion: Expansion, experiments: dict[str, ExperimentInfo]) -> list[Requirement]:
    entries = as_list(expansion.study.written.get("require"))
    return [requirement for written in entries for requirement in _read(written, expansion, experiments)]


def _read(written: dict[str, Any], expansion: Expansion, experiments: dict[str, ExperimentInfo]) -> list[Requirement]:
    # A table's column may be called like one of these keys. It then has limits for its value.
    fixed_keys = [
        key for key in keys_of(RequirementKeys) if key not in _ALSO_METRICS or not isinstance(written.get(key), dict)
    ]
    keys = validate(RequirementKeys, {key: value for key, value in written.items() if key in fixed_keys}, place=written)
    if keys.experiment not in experiments:
        name = written["experiment"]
        raise error_at(name, f"there is no experiment '{name}'", did_you_mean(name, experiments))
    metrics = experiments[keys.experiment].metrics
    where = read_where(written.get("where", {}), keys.experiment, expansion)
    against = _against(written["against"], keys.experiment, expansion) if keys.against else {}
    entry = next((entry for entry in expansion.study.entries if entry.name == keys.experiment), None)
    if keys.statistic == "every_node" and not (entry and entry.keys.each):
        raise error_at(written["statistic"], f"'{keys.experiment}' does not run on every node", "Give it `each: node`.")
    experiment, settings = _defined(keys.experiment, expansion)
    names = [*experiment.params.model_fields, *experiment.comparing.coordinates, *settings]
    for name in as_list(written.get("may_differ")):
        if name not in names:
            raise error_at(name, f"may_differ: there is no parameter '{name}'", did_you_mean(name, names))
    requirements = []
    for metric in (key for key in written if key not in fixed_keys):
        if metric not in metrics:
            raise error_at(metric, f"unknown metric '{metric}'", did_you_mean(metric, [*metrics, *fixed_keys]))
        limits = _limits(metric, written[metric], "×" if against else metrics[metric].unit)
        requirements.append(
            Requirement.model_validate(
                keys.model_dump() | limits | {"where": where, "against": against, "metric": metric}
            )
        )
    if not requirements:
        raise error_at(
            written,
            "this requirement limits no metric",
            f"Add one, like `{next(iter(metrics))}: {{min: 1}}`.",
        )
    return requirements


def _defined(name: str, expansion: Expansion) -> tuple[Experiment, dict[str, Target]]:
    """The experiment and what it sets. A decision's records have no parameters but their coordinates."""
    if name in expansion.experiments:
        return expansion.experiments[name], expansion.settings[name]
    designs = (name for points in expansion.points.values() for name in swept_names(points))
    coordinates = ("entry", "input", "requirement", *designs)
    return Experiment(title="", params=Params, run="", metrics={}, origin="modelled", coordinates=coordinates), {}


def read_where(written: dict[str, Any], name: str, expansion: Expansion) -> Conditions:
    experiment, settings = _defined(name, expansion)
    where = read_conditions(written, experiment, settings, more=(*experiment.comparing.coordinates, NODE))
    known = [*{point.target: None for point in expansion.all_points()}, *expansion.study.library.names()]
    for target in where.get(TARGET, []):
        if target not in known:
            raise error_at(target, f"unknown target '{target}'", did_you_mean(target, known))
    return where


def _against(written: Any, name: str, expansion: Expansion) -> Conditions:
    if written == "baseline":
        if expansion.study.keys.baseline is None:
            raise error_at(written, "the study names no baseline", "Add `baseline: TARGET` at the top.")
        return {TARGET: [expansion.study.keys.baseline]}
    if isinstance(written, str):
        written = {"experiment" if written in expansion.points else TARGET: written}
    other = written.get("experiment", name)
    if other != name and (not isinstance(other, str) or other not in expansion.points):
        raise error_at(other, f"there is no experiment '{other}'", did_you_mean(other, expansion.points))
    against = read_where({key: value for key, value in written.items() if key != "experiment"}, other, expansion)
    # Another setting is looked for in the same experiment, and another target in any.
    return against | ({"experiment": [other]} if "experiment" in written or TARGET not in against else {})


def _money(value: Any, unit: str) -> float:
    amount, currency = parse_money(value)
    if currency not in (None, unit) or amount.low != amount.high:
        raise InputError(f"'{value}' is not one amount in {unit}")
    return amount.low


def _limits(metric: str, written: Any, unit: str) -> dict[str, float]:
    if not isinstance(written, dict) or not written:
        raise error_at(metric, f"'{metric}' needs a limit", "Write it like {max: 5} or {min: 5}.")
    limits = {}
    for key, value in written.items():
        if key not in ("min", "max"):
            raise error_at(key, f"unknown key '{key}'", did_you_mean(key, ["min", "max"]))
        try:
            limits[str(key)] = _money(value, unit) if is_currency(unit) else parse_quantity(value, unit)
        except InputError as error:
            raise error_at(key, f"{metric}: {error.cause}", error.fix) from error
    if len(limits) == 2 and limits["min"] > limits["max"]:
        raise error_at(metric, f"{metric}: `min` is above `max`")
    return limits
