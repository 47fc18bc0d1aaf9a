"""What each target is, as its file describes it and as its records found it."""

from collections.abc import Iterator, Mapping
from typing import Any

from postmoore.core.blocks import grouped
from postmoore.core.hostlist import compress_hosts
from postmoore.core.output import show, show_setting
from postmoore.core.records import Record
from postmoore.core.runfolder import Run
from postmoore.core.targets import setting_unit
from postmoore.report.compose.document import Grid, words
from postmoore.report.compose.sentences import in_readers_words, prose

_FOUND = {"cpu": "CPU", "cores": "Cores", "system": "System", "image": "Image"}
_BOOKKEEPING = ("time_limit", "points_per_job", "retries")
_MOST_COLUMNS = 5
_LONGEST_VALUE = 300

# By group, then by field.
Setup = dict[str, dict[str, str]]


def setup_of(run: Run, target: str, records: list[Record]) -> Setup:
    setup: Setup = {"Description": {}}
    for key, value in run.info.targets.get(target, {}).items():
        if isinstance(value, dict):
            shown = {name: item for name, item in value.items() if key != "host" or name not in _BOOKKEEPING}
            setup[f"The {key} facet"] = dict(_flatten(shown, f"{key}."))
        elif key != "currency":
            is_money = key in ("price", "yearly_cost") and not isinstance(value, str)
            text = f"{value:,.10g} {run.info.targets[target].get('currency', '')}".strip() if is_money else None
            setup["Description"][key] = text or show(value, "W" * key.endswith("power"))
    # Only a measurement describes the target's own machine. Anything else ran wherever the study did.
    measured = [r.provenance for r in records if r.origin == "measured" and r.provenance.get("host")]
    if measured:
        found = {label: _distinct(p.get(key) for p in measured) for key, label in _FOUND.items()}
        setup["Found while measuring"] = {"Machines": compress_hosts(str(p["host"]) for p in measured)} | found
    versions: dict[str, set[str]] = {}
    for known in {tuple(record.provenance.get("versions", {}).items()) for record in records}:
        for name, version in known:
            versions.setdefault(name, set()).add(version)
    setup["Software versions"] = {name: _distinct(group) for name, group in sorted(versions.items())}
    return {group: {key: text for key, text in fields.items() if text} for group, fields in setup.items() if fields}


def _distinct(values: Any) -> str:
    return ", ".join(sorted({str(value) for value in values if value}))


def _flatten(described: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in described.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield (prefix + key).partition(".")[2], show_setting(value, setting_unit(prefix + key))


def setups_of(run: Run) -> dict[str, Setup]:
    by_target = {group[0].target: group for group in grouped(run.records, ["target"])}
    names = sorted({**run.info.targets, **by_target}, key=lambda name: name != run.info.baseline)
    return {name: setup_of(run, name, by_target.get(name, [])) for name in names}


def setup_grids(run: Run) -> Iterator[Grid]:
    """A table for each facet, with the targets that have it. What differs from the first of them is marked."""
    setups = {"not stated" if name == "unstated" else name: setup for name, setup in setups_of(run).items()}
    groups = dict.fromkeys(group for setup in setups.values() for group in setup)
    for group in sorted(groups, key=lambda group: group == "Software versions"):
        columns = {name: setup[group] for name, setup in setups.items() if group in setup}
        if group == "Description":
            keys = list(dict.fromkeys(key for column in columns.values() for key in column))
            rows = [[words(name), *(prose(column.get(key, "")) for key in keys)] for name, column in columns.items()]
            yield Grid("", ["Target", *(key.capitalize().replace("_", " ") for key in keys)], rows)
            continue
        first, *others = columns
        for start in range(0, max(1, len(others)), _MOST_COLUMNS - 1):
            yield _side_by_side(group, {name: columns[name] for name in [first, *others[start:][: _MOST_COLUMNS - 1]]})


def _side_by_side(group: str, columns: dict[str, dict[str, str]]) -> Grid:
    first, rows = next(iter(columns.values())), []
    is_software = group == "Software versions"
    for key in dict.fromkeys(key for column in columns.values() for key in column):
        cells = [words(key)]
        for column in columns.values():
            text = column.get(key, "")
            # Targets run different tools, so a package that one lacks is no difference.
            differs = text != first.get(key, "") and not (is_software and not (text and key in first))
            text = in_readers_words(text) if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
            cells.append(words(f"≠ {text or 'none'}", "unsure") if differs else words(text))
        rows.append(cells)
    has_differences = any(text.style for row in rows for cell in row for text in cell)
    note = "≠ marks what differs from the first column." if has_differences else ""
    return Grid(group, ["", *columns], rows, note, folded=(is_software or len(rows) > 15) and not has_differences)
