"""Writes a target file with measured values in the place of stated ones."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from postmoore.core.blocks import grouped
from postmoore.core.context import Context
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.records import PART, WARNING, Record, Result, read_records
from postmoore.core.units import format_quantity, unit_of
from postmoore.node.save.experiment import FIELDS, SaveParams

_FILE = "target.yaml"


def run(params: SaveParams, context: Context) -> Iterator[Result]:
    target, sources = (
        context.target,
        (params.records, params.memory_records, params.noise_records, params.storage_records),
    )
    found = [record for path in sources if path for record in read_records(path) if record.status == "ok"]
    of_target = [record for record in found if record.target == target.name and record.origin == "measured"]
    memory, noise, storage = (
        [record for record in of_target if record.kind == f"node.{kind}" and record.params.get(PART) == part]
        for kind, part in (("memory", "node"), ("noise", "node"), ("storage", "bandwidth"))
    )
    if not (memory or noise or storage):
        others = sorted({record.target for record in found} - {target.name})
        fix = f"The results are of {', '.join(others)}: name one with --target." if others else ""
        raise InputError(f"there is no result of node memory, noise or storage on '{target.name}'", fix=fix)
    values = _storage_values(storage, params.tier)
    if memory:
        # STREAM counts each copied byte twice, once as it is read and once as it is written.
        values["memcpy_bytes_per_s"] = _median(memory, "copy_bytes_per_s") / 2
        values["cores"] = min(int(record.labels["threads_used"]) for record in memory)
    if noise:
        values |= {name: _median(noise, name) for name in ("detour_rate_hz", "detour_s")}
    described, doubts = _without_gaps(target.to_json()), [r.labels.get(WARNING) for r in memory + noise + storage]
    if noise and "fabric" not in described:
        doubts.append("the noise is not saved, as the target has no `fabric` facet")
        del values["detour_rate_hz"], values["detour_s"]
    for name, value in values.items():
        facet, field = FIELDS[name].split(".")
        described.setdefault(facet, {})[field] = format_quantity(value, unit_of(name)).replace(",", "")
    day = max(str(record.provenance.get("started", "")) for record in memory + noise + storage)[:10]
    measured = f"Measured on {target.name} on {day}: {', '.join(FIELDS[name] for name in values)}."
    described["description"] = f"{described.get('description', '').rstrip('.')}. {measured}".removeprefix(". ")
    (context.folder / _FILE).write_text(yaml.safe_dump(described, sort_keys=False, allow_unicode=True), "utf-8")
    warning = "; ".join(dict.fromkeys(str(doubt) for doubt in doubts if doubt))
    yield Result(metrics=values, labels={WARNING: warning} if warning else {}, artifacts={"target": _FILE})


def _without_gaps(fields: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in fields.items() if value not in (None, [], {})}
    return {key: _without_gaps(value) if isinstance(value, dict) else value for key, value in kept.items()}


def _median(records: Sequence[Record], metric: str) -> float:
    return statistics.median(record.metrics.get(metric, 0.0) for record in records)


def _storage_values(records: list[Record], tier: str | None) -> dict[str, Any]:
    tiers = list(dict.fromkeys(record.params["tier"] for record in records))
    if tier and tier not in tiers:
        raise InputError(f"the tier '{tier}' was not measured", fix=did_you_mean(tier, tiers))
    if len(tiers) > 1 and not tier:
        raise InputError(f"{len(tiers)} tiers were measured: {', '.join(tiers)}", fix="Choose one with --tier.")
    records = [record for record in records if record.params["tier"] == (tier or tiers[0])]

    def best(nodes: int) -> dict[str, float]:
        rows = grouped(
            (r for r in records if r.labels["nodes_used"] == nodes), ["file_layout", "ranks", "size", "transfer_size"]
        )
        speeds = {name: [_median(jobs, name) for jobs in rows] for name in ("write_bytes_per_s", "read_bytes_per_s")}
        return {name: max(each) for name, each in speeds.items() if any(each)}

    most = max((int(record.labels["nodes_used"]) for record in records), default=0)
    values = best(most) | {"storage_nodes": most} if most else {}
    return values | ({"node_bytes_per_s": max(best(1).values())} if best(1) else {})
