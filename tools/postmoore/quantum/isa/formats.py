"""Finds an instruction format: a shipped one by name, or a user's YAML file."""

from pathlib import Path
from typing import Any

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.files import DATA, locate_input
from postmoore.core.models import M, validate
from postmoore.core.targets import SUFFIXES
from postmoore.core.yamlfile import read_yaml

BUILT_IN = DATA / "configs" / "isa"


def format_names(family: str) -> list[str]:
    """The shipped formats of `gate` or `anneal`, such as `gate-64`."""
    return sorted(path.stem for path in BUILT_IN.glob(f"{family}-*.yaml"))


def name_or_file(reference: Any, family: str) -> str | Path:
    """For a parameter's validator: a shipped format's full name, or the path of a user's file."""
    if str(reference).lower().endswith(SUFFIXES):
        return locate_input(reference)
    name, known = str(reference).strip().lower(), format_names(family)
    for candidate in (name, f"{family}-{name}"):
        if candidate in known:
            return candidate
    raise InputError(f"'{reference}' is neither a format's name nor a .yaml file", fix=did_you_mean(name, known))


def load_format(model: type[M], reference: str | Path, family: str) -> M:
    """The checked format. The model has a `name`, which is the file's unless it gives one."""
    found = name_or_file(reference, family)
    path = found if isinstance(found, Path) else BUILT_IN / f"{found}.yaml"
    content = read_yaml(path)
    return validate(model, {"name": path.stem} | content, place=content)
