"""Targets: descriptions of hardware, made of facets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic.fields import FieldInfo

from postmoore.core import registry
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.facets import Host
from postmoore.core.files import DATA, exists, locate_input
from postmoore.core.models import Model, Number, Watts, field_at, unit_in, validate
from postmoore.core.yamlfile import Located, error_at, key_in, read_yaml

BUILT_IN = DATA / "configs" / "targets"
SUFFIXES = (".yaml", ".yml")
_SPELT = (*SUFFIXES, *map(str.upper, SUFFIXES))


def is_yaml(name: str | Path) -> bool:
    return str(name).lower().endswith(SUFFIXES)


class About(Model):
    """The keys of a target that are not facets."""

    name: str | None = None
    """The name in records and reports. Without it, the file's name."""
    description: str = ""
    """Shown in the report."""
    extends: str | None = None
    """A target whose facets this one starts from."""
    price: Annotated[Number, Field(gt=0)] | None = None
    """What the hardware that the experiments use costs. It gives results per cost."""
    currency: str | None = None
    """Of the price, such as `EUR`."""
    power: Annotated[Watts, Field(gt=0)] | None = None
    """What that hardware draws. It gives results per watt."""


@dataclass(frozen=True)
class Target:
    name: str
    about: About
    facets: Mapping[str, Model]
    # The facets as written, with their lines. `set` starts from these, so that derived defaults follow.
    written: dict[str, Any] = field(repr=False, compare=False)

    @property
    def host(self) -> Host | None:
        host = self.facets.get("host")
        return host if isinstance(host, Host) else None

    def facet(self, name: str) -> Any:
        if name not in self.facets:
            raise InputError(f"target '{self.name}' has no `{name}` facet", fix="See `postmoore targets`.")
        return self.facets[name]

    def to_json(self, with_defaults: bool = True) -> dict[str, Any]:
        """In the form of a target file, with nothing left to inherit."""
        about = self.about.model_dump(mode="json", exclude={"name", "extends"}, exclude_defaults=True)
        return about | {
            name: facet.model_dump(mode="json", by_alias=True, exclude_unset=not with_defaults)
            for name, facet in self.facets.items()
        }

    def with_settings(self, settings: Mapping[str, Any]) -> "Target":
        """A copy with fields changed, named like `noc.link_bandwidth`."""
        written = self.written
        for path, value in settings.items():
            steps = [Located.at(s, getattr(path, "file", None), getattr(path, "line", None)) for s in path.split(".")]
            if len(steps) < 2:
                raise error_at(path, f"'{path}' names no field of a facet", "Write it like storage.capacity.")
            for step in reversed(steps):
                value = {step: value}
            written = _merge(written, value)
        return Target(self.name, self.about, _facets(written), written)

    def setting(self, path: str) -> Any:
        value = self.to_json()
        for step in path.split("."):
            value = value[step]
        return value


def build_target(name: str, content: dict[str, Any]) -> Target:
    """From the keys of a target file, after `extends` has been applied."""
    about = validate(About, {key: value for key, value in content.items() if key in About.model_fields})
    written = {key: value for key, value in content.items() if key not in About.model_fields}
    return Target(str(about.name or name), about, _facets(written), written)


def _facets(written: dict[str, Any]) -> dict[str, Model]:
    known = registry.entries(registry.FACETS)
    facets = {}
    for name, content in written.items():
        if name not in known:
            raise error_at(name, f"unknown key '{name}'", did_you_mean(name, [*known, *About.model_fields]))
        if content is None:
            continue  # drops an inherited facet
        model = registry.load(registry.FACETS, str(name))
        facets[str(name)] = validate(model, content, place=name)
    return facets


def setting_field(path: str) -> FieldInfo | None:
    """The field that a name like `storage.capacity` means, if its facet is installed."""
    facet, *steps = path.split(".")
    if not steps or facet not in registry.entries(registry.FACETS):
        return None
    return field_at(registry.load(registry.FACETS, facet), steps)


def setting_unit(path: str) -> str:
    return unit_in(found) if (found := setting_field(path)) else ""


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in base.items() if key not in changes}
    for key, value in changes.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both_mappings else value
    return merged


class TargetLibrary:
    """Finds targets by name: written in the study, then in files beside it, then built in."""

    def __init__(self, folder: Path, inline: Mapping[str, Any] | None = None) -> None:
        self._inline = dict(inline or {})
        self._folders = [folder / "targets", folder, BUILT_IN]

    def names(self) -> list[str]:
        folders = (self._folders[0], BUILT_IN)
        files = [path.stem for folder in folders for path in sorted(folder.glob("*")) if is_yaml(path)]
        return list(dict.fromkeys([*self._inline, *files]))

    def load(self, reference: str) -> Target:
        """`reference` is a name, or the path of a YAML file."""
        is_path = is_yaml(reference) and reference not in self._inline
        return build_target(Path(reference).stem if is_path else reference, self._content(reference, ()))

    def _content(self, reference: str, children: tuple[str | Path, ...]) -> dict[str, Any]:
        source = self._find(reference, children)
        content = read_yaml(source) if isinstance(source, Path) else self._inline[source]
        if isinstance(content, str):
            return self._content(content, (*children, source)) | {"name": reference}
        if not isinstance(content, dict):
            raise error_at(key_in(self._inline, reference), f"target '{reference}' needs facets, or a file's name")
        parent = content.get("extends")
        if not isinstance(parent, str):
            return content
        inherited = self._content(parent, (*children, source))
        return _merge({key: value for key, value in inherited.items() if key not in ("name", "description")}, content)

    def _find(self, reference: str, children: tuple[str | Path, ...]) -> str | Path:
        """Passes over the targets that led here, so that a site's `local` can extend the built-in one."""
        found: list[str | Path] = [str(reference)] if reference in self._inline else []
        if is_yaml(reference) and not found:
            try:
                found = [locate_input(reference).resolve()]
            except InputError as error:
                raise error_at(reference, error.cause, error.fix) from error
        beside = [child.parent for child in children[-1:] if isinstance(child, Path)]
        paths = [folder / f"{reference}{suffix}" for folder in beside + self._folders for suffix in _SPELT]
        found += [
            path.resolve() for path in paths if exists(path) and path.is_file() and "experiments" not in read_yaml(path)
        ]
        for source in found:
            if source not in children:
                return source
        if found:
            raise error_at(reference, f"target '{reference}' extends itself", "Break the circle of `extends`.")
        raise error_at(reference, f"unknown target '{reference}'", did_you_mean(reference, self.names()))
