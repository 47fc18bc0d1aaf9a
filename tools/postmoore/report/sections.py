"""Asks each tool for its blocks, and adds the tables that every report has."""

from collections.abc import Iterator

from postmoore.core import registry
from postmoore.core.blocks import Block, Finding, Section, Table, grouped, varying
from postmoore.core.errors import InputError
from postmoore.core.output import show, tell
from postmoore.core.records import WARNING, Record
from postmoore.core.runfolder import ExperimentInfo, Run
from postmoore.core.targets import setting_unit


def blocks_of(run: Run, name: str) -> list[Block]:
    info = run.info.experiments[name]
    records = [record for record in run.records if record.experiment == name and record.status == "ok"]
    if not records:
        return [Finding("This experiment has no results.", level="warning")]
    try:
        section = registry.experiment(info.kind).section
    except InputError:  # its package is not installed here
        section = None
    if section is None:
        return [_plain_table(records, info)]
    try:
        return list(section(Section(records, run.artifact, run.info.targets, run.info.baseline)))
    except Exception as error:  # the results took long to get, and must come out all the same
        tell(f"Warning: the section of '{name}' failed: {error!r}")
        problem = Finding(f"This section could not be drawn ({error!r}). Its records follow.", level="warning")
        return [problem, _plain_table(records, info)]


def _plain_table(records: list[Record], info: ExperimentInfo) -> Table:
    return Table.of("Results", records, ["target", *varying(records), *(info.columns or info.metrics), WARNING])


def attempts_table(records: list[Record]) -> Table:
    rows = []
    for group in grouped((record for record in records if record.attempt), ["target", "attempt"]):
        dates = sorted(str(record.provenance.get("started", "")).replace("T", " ")[:16] for record in group)
        span = dates[0] if dates[0] == dates[-1] else f"{dates[0]} to {dates[-1]}"
        hosts = ", ".join(sorted({str(record.provenance.get("host", "")) for record in group}))
        rows.append([group[0].target, str(len({r.point for r in group})), str(group[0].attempt), span, hosts])
    note = "The report shows each point's latest attempt. The earlier ones are in earlier.jsonl."
    return Table("When it ran", ["Target", "Points", "Attempts", "Started (UTC)", "Machine"], rows, note)


def targets_table(run: Run) -> Table:
    columns = {name: dict(_flatten(target)) | _found(run, name) for name, target in run.info.targets.items()}
    keys = dict.fromkeys(key for column in columns.values() for key in column)
    headings = [f"{name} (baseline)" if name == run.info.baseline else name for name in columns]
    return Table("", ["", *headings], [[key, *(column.get(key) for column in columns.values())] for key in keys])


def _flatten(described: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in described.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif text := show(value, setting_unit(prefix + key), digits=6):
            yield prefix + key, text


def _found(run: Run, target: str) -> dict[str, str]:
    """Only measured records describe the target's own machine."""
    measured = [r.provenance for r in run.records if r.target == target and r.origin == "measured" and r.provenance]
    names = {"cpu": "CPU found", "cores": "Cores found", "system": "System found", "image": "Image used"}
    found = {label: sorted({str(p[key]) for p in measured if p.get(key)}) for key, label in names.items()}
    return {label: ", ".join(values) for label, values in found.items() if values}
