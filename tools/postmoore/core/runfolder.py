"""The run folder as its readers see it. Reports are made from this alone. docs/formats.md specifies it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from postmoore.core.choice import Decision
from postmoore.core.errors import InputError
from postmoore.core.files import sha256_of, write_text
from postmoore.core.records import Metric, Record, check_version, read_records, to_lines
from postmoore.core.text import read_json

SCHEMA = 1
EDITED = "records.jsonl does not match its checksum: it was changed after the run. Run the study again to rebuild it."


class _Stored(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)


class Requirement(_Stored):
    """Limits on one metric, in base units, for every row that `where` selects."""

    experiment: str
    where: dict[str, list[Any]] = {}
    metric: str
    min: float | None = None
    max: float | None = None
    statistic: Literal["median", "p99", "every_node"] = "median"
    against: dict[str, list[Any]] = {}  # selects the reference, and makes the limits ratios to it
    allow_predictions: bool = False
    level: Literal["mandatory", "desirable"] = "mandatory"
    name: str | None = None
    may_differ: list[str] = []  # parameters that each target chooses for itself


class ExperimentInfo(_Stored):
    """Enough to show an experiment's records where its tool is not installed."""

    kind: str
    title: str
    description: str = ""
    method: str = ""
    citations: list[str] = []
    metrics: dict[str, Metric]
    headline: list[str] = []
    is_diagnostic: bool = False
    param_units: dict[str, str] = {}
    match: list[str] | None = None
    family: str | None = None
    columns: list[str] = []

    def take_metrics(self, other: "ExperimentInfo", place: Path | None = None) -> None:
        """Adds what `other` describes, so that the records of both can stand under one name."""
        clashes = (name for name, metric in other.metrics.items() if self.metrics.get(name, metric).unit != metric.unit)
        if clash := next(clashes, None):
            raise InputError(f"the results have '{clash}' in different units", file=place, fix="Keep them apart.")
        self.metrics = other.metrics | self.metrics
        self.columns = list(dict.fromkeys([*other.columns, *self.columns]))
        self.headline = list(dict.fromkeys([*other.headline, *self.headline]))
        if self.match is not None:
            self.match = list(dict.fromkeys([*self.match, *(other.match or [])]))


class RunInfo(_Stored):
    """The content of run.json."""

    version: int = Field(default=SCHEMA, alias="schema")
    postmoore: str
    name: str
    description: str = ""
    baseline: str | None = None
    study: dict[str, Any] | None = None  # resolved; None where several were merged
    by_commands: bool = False  # single commands filled the folder, and more may add to it
    inputs: dict[str, str] = {}  # where each lay
    targets: dict[str, dict[str, Any]]
    experiments: dict[str, ExperimentInfo]
    requirements: list[Requirement] = []
    decision: Decision | None = None
    warnings: list[str] = []  # about the study and its inputs
    record_count: int | None = None  # shows that records.jsonl is whole
    records_sha256: str | None = None  # and that it is unchanged


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo
    records: list[Record]

    def artifact(self, record: Record, name: str) -> bytes | None:
        return self._point_file(record, record.artifacts[name]) if name in record.artifacts else None

    def input_digests(self) -> dict[str, str]:
        """Of the files that its points read, by name."""
        return {name: digest for record in self.records for name, digest in record.provenance.get("inputs", {}).items()}

    def log(self, record: Record) -> str:
        return (self._point_file(record, f"{record.attempt}/log.txt") or b"").decode(errors="replace")

    def _point_file(self, record: Record, name: str) -> bytes | None:
        # A folder may come from someone else, and its records must not lead outside it.
        path = self.folder / "points" / record.point / name
        return path.read_bytes() if path.is_file() and path.resolve().is_relative_to(self.folder.resolve()) else None


def write_run(run: Run) -> None:
    write_text(run.folder / "records.jsonl", to_lines(run.records))
    run.info.record_count, run.info.records_sha256 = len(run.records), sha256_of(run.folder / "records.jsonl")
    write_text(run.folder / "run.json", run.info.model_dump_json(indent=2) + "\n")


def is_intact(folder: Path) -> bool:
    """Whether the gathered records are there, and as they were written."""
    try:
        return bool(read_json(folder / "run.json")["records_sha256"] == sha256_of(folder / "records.jsonl"))
    except (InputError, OSError, KeyError, TypeError):
        return False


def read_run(folder: Path) -> Run:
    path = folder / "run.json"
    if not path.is_file():
        fix = "Make one with `postmoore run -o DIR`, or with a command's --results DIR."
        raise InputError("is not a run folder: it has no run.json", file=folder, fix=fix)
    try:
        fields = read_json(path, fix="Run the study again: that rebuilds it.")
        check_version(fields.get("schema") if isinstance(fields, dict) else None, SCHEMA, path)
        info = RunInfo.model_validate(fields)
    except ValidationError as error:
        raise InputError("is damaged", file=path, fix="Run the study again: that rebuilds it.") from error
    records = read_records(folder, share_equal_parts=True)
    if len(records) < (info.record_count or 0):
        cause = f"has only {len(records):,} of the run's {info.record_count:,} records"
        raise InputError(cause, file=folder / "records.jsonl", fix="Run the study again: that rebuilds it.")
    if info.records_sha256 not in (None, sha256_of(folder / "records.jsonl")):
        info.warnings.append(EDITED)
    for requirement in info.requirements:
        if (
            requirement.experiment not in info.experiments
            or requirement.metric not in info.experiments[requirement.experiment].metrics
        ):
            raise InputError(f"has a requirement on '{requirement.metric}', which it does not describe", file=path)
    if stray := next((record for record in records if record.experiment not in info.experiments), None):
        raise InputError(f"does not describe the experiment '{stray.experiment}' of its records", file=path)
    return Run(folder, info, records)
