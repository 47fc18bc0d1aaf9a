"""Finds experiments, commands and facets by entry point, so that any installed package can add some."""

from functools import cache
from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

from postmoore.core.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from postmoore.core.experiment import Experiment

EXPERIMENTS = "postmoore.experiments"
COMMANDS = "postmoore.commands"
FACETS = "postmoore.facets"


@cache
def _all_entries() -> metadata.EntryPoints:
    groups = (EXPERIMENTS, COMMANDS, FACETS)
    return metadata.EntryPoints(entry for group in groups for entry in metadata.entry_points(group=group))


@cache
def entries(group: str) -> dict[str, metadata.EntryPoint]:
    return {entry.name: entry for entry in sorted(_all_entries().select(group=group), key=lambda e: e.name)}


@cache
def load(group: str, name: str) -> Any:
    entry = entries(group)[name]
    try:
        return entry.load()
    except Exception as error:
        raise InputError(f"'{name}' is installed, but {entry.value} fails to load: {error!r}") from error


def experiment(kind: str) -> "Experiment":
    if kind not in entries(EXPERIMENTS):
        raise InputError(f"unknown kind '{kind}'", fix=did_you_mean(kind, entries(EXPERIMENTS)))
    found: Experiment = load(EXPERIMENTS, str(kind))
    return found


def function(reference: str) -> Any:
    """Imports what `module:name` names."""
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)


def of_decision(name: str) -> Any:
    """A function of the decision, such as `step:decide`. The report reaches it as it does a tool."""
    return function(f"postmoore.decision.{name}")


@cache
def installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


@cache
def tool_versions(kind: str) -> dict[str, str]:
    """The versions on which a kind's results depend."""
    found, provider = experiment(kind), entries(EXPERIMENTS)[kind].dist
    names = ["postmoore", *([provider.name] if provider else []), *found.needs.packages]
    versions = {name: version for name in names if (version := installed_version(name))}
    return versions | {kind: str(found.planning.revision)}


def why_not_installed(kind: str) -> str | None:
    found = experiment(kind)
    absent = [name for name in found.needs.packages if installed_version(name) is None]
    if not absent:
        return None
    # The project is not in a package index, so its extras are installed from a checkout or a wheel.
    fix = (
        f"pip install '.[{found.needs.extra}]' in the checkout"
        if found.needs.extra
        else f"pip install {' '.join(absent)}"
    )
    return f"{kind} needs {', '.join(absent)}: run {fix}"
