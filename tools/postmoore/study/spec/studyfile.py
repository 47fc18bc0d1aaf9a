"""The study file: its keys, and where to find one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.files import DATA, locate_input
from postmoore.core.models import Count, Model, OneOrMore, Seconds, keys_of, validate
from postmoore.core.targets import TargetLibrary
from postmoore.core.yamlfile import error_at, read_yaml

SHIPPED = DATA / "configs" / "studies"


class StudyKeys(Model):
    """The top level of a study file."""

    name: str | None = None
    """Names the report and the run folder. Without it, the file's name."""
    description: str = ""
    """Shown at the top of the report."""
    targets: dict[str, Any] | list[str] = {}
    """The study's own targets, by name. A list instead names the targets of experiments that name none."""
    baseline: str | None = None
    """The target with which the others are compared."""
    run_on: str | None = None
    """The target whose host runs what is not measured. Without it, `local`, or `cluster` with that profile."""
    experiments: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    """The experiments, by name."""
    require: Annotated[list[dict[str, Any]], OneOrMore] = []
    """Limits that the results must keep."""
    decision: dict[str, Any] | None = None
    """Which offer or design to take, for a stated workload."""


class EntryKeys(Model):
    """The keys of an experiment that are not parameters of its kind."""

    kind: str
    """What to run, such as `compress.eval`."""
    description: str = ""
    """Shown above the experiment's section."""
    targets: Annotated[list[str | dict[str, str]], OneOrMore] = Field(
        default=[], validation_alias=AliasChoices("targets", "target")
    )
    """Names of targets, paths of target files, or `{from: EXPERIMENT}`."""
    repeats: Annotated[Count, Field(ge=1)] = 1
    """How often to run each point, each time in a new process."""
    each: Literal["node"] | None = None
    """Runs each point once on every node of the target."""
    time_limit: Annotated[Seconds, Field(gt=0)] | None = None
    """The time that one point may take. Without it, the host's."""
    cases: Annotated[list[dict[str, Any]], OneOrMore] = []
    """Values that go together. Each case is swept with the rest of the experiment."""
    exclude: Annotated[list[dict[str, Any]], OneOrMore] = []
    """Drops the points that match all values of one entry."""
    set: dict[str, Any] = {}
    """Changes or sweeps fields of the targets' facets, such as `storage.capacity`."""


@dataclass(frozen=True)
class Entry:
    """One experiment of a study."""

    name: str
    keys: EntryKeys
    written: dict[str, Any]  # all of it, with lines

    @property
    def params(self) -> dict[str, Any]:
        return {key: value for key, value in self.written.items() if key not in keys_of(EntryKeys)}


@dataclass(frozen=True)
class Study:
    name: str
    keys: StudyKeys
    written: dict[str, Any]
    entries: list[Entry]
    library: TargetLibrary


def find_study(name: str | None) -> Path:
    """A file or a shipped study. Without a name, study.yaml here, or else the default study."""
    if name is None:
        return Path("study.yaml") if Path("study.yaml").is_file() else SHIPPED / "default.yaml"
    for path in (Path(name), Path(name) / "study.yaml", SHIPPED / f"{name}.yaml"):
        if path.is_file() or path.is_fifo():
            return locate_input(path) if path.is_fifo() else path
    known = [*(str(path) for path in Path(name).parent.glob("*.y*ml")), *shipped_studies()]
    raise InputError("there is no such study", file=name, fix=did_you_mean(name, known))


def shipped_studies() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def read_study(path: Path) -> Study:
    return build_study(read_yaml(path), path.stem, path.absolute().parent, place=path)


def build_study(written: dict[str, Any], default_name: str, folder: Path, place: Path | None = None) -> Study:
    # A section whose lines are all commented out is empty, not wrong.
    written = {key: value for key, value in written.items() if value is not None or key not in keys_of(StudyKeys)}
    if not written:
        raise InputError("has no experiments", file=place, fix="`postmoore init` writes an example.")
    keys = validate(StudyKeys, written)
    entries = [_entry(name, content) for name, content in written["experiments"].items()]
    inline = written["targets"] if isinstance(written.get("targets"), dict) else {}
    return Study(keys.name or default_name, keys, written, entries, TargetLibrary(folder, inline))


def _entry(name: str, written: dict[str, Any]) -> Entry:
    common_keys = keys_of(EntryKeys)
    if "kind" not in written:
        for key in written:
            if did_you_mean(key, ["kind"]).startswith("Did"):
                raise error_at(key, f"unknown key '{key}'", "Did you mean 'kind'?")
    written = {key: value for key, value in written.items() if value is not None or key not in common_keys}
    common = {key: value for key, value in written.items() if key in common_keys}
    return Entry(name, validate(EntryKeys, common, place=name), written)
