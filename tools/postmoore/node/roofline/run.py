"""Finds the share of a node's roof that another experiment's results reach."""

import statistics
from collections.abc import Iterator

from postmoore.core.blocks import grouped, varying
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import NODE, PART, WARNING, Label, Record, Result, read_records
from postmoore.node.roof import BANDWIDTH, BYTES, FLOPS, PEAK
from postmoore.node.roofline.experiment import RooflineParams


def run(params: RooflineParams, context: Context) -> Iterator[Result]:
    roofs, results = (
        [r for r in read_records(path) if (r.status, r.origin, r.target) == ("ok", "measured", context.target.name)]
        for path in (params.roof, params.of)
    )
    roofs = [record for record in roofs if record.kind == "node.memory" and PEAK in record.metrics]
    if not roofs:
        raise InputError(f"`roof` has no results of node.memory on '{context.target.name}'")
    results = [r for r in results if r.kind != "node.memory" and any(n.endswith((BYTES, FLOPS)) for n in r.metrics)]
    if not results:
        fix = f"Their names must end in {BYTES} or {FLOPS}."
        raise InputError(f"`of` has no rates that were measured on '{context.target.name}'", fix=fix)
    names = [name for name in varying(results) if name not in ("repeat", NODE)]
    for jobs in grouped(results, ["experiment", *names]):
        yield from _shares(jobs, names, roofs, params.intensity)


def _shares(jobs: list[Record], names: list[str], roofs: list[Record], intensity: float | None) -> Iterator[Result]:
    first = jobs[0]
    nodes = int(first.get("nodes") or first.get("nodes_used") or 1)
    cores = -(-int(first.get("ranks") or 1) * int(first.get("threads") or 1) // nodes)
    counts = {int(record.labels["threads_used"]) for record in roofs}
    # Without a roof for exactly these cores, the next higher one: a share is then never overstated.
    count = min((count for count in counts if count >= cores), default=max(counts))
    bandwidth, peak = (
        nodes * statistics.median(r.metrics[name] for r in roofs if r.labels["threads_used"] == count)
        for name in (BANDWIDTH, PEAK)
    )
    flops, moved = ([name for name in first.metrics if name.endswith(end)] for end in (FLOPS, BYTES))
    if intensity is None and len(flops) == len(moved) == 1 and first.metrics[moved[0]] > 0:
        intensity = first.metrics[flops[0]] / first.metrics[moved[0]]
    for metric in flops + moved:
        values = [job.metrics[metric] for job in jobs if metric in job.metrics]
        values = values if len(values) > 1 else first.samples.get(metric) or values
        roof = bandwidth if metric in moved else min(peak, intensity * bandwidth) if intensity else peak
        labels: dict[str, Label] = {"roof_threads": count, "bound_by": "arithmetic" if roof == peak else "memory"}
        if statistics.median(values) > roof:
            labels[WARNING] = "it is above the roof: its data fit in a cache, or it counts in another way"
        reached = "reached" + (BYTES if metric in moved else FLOPS)
        yield Result.of_samples(
            {"roof_fraction": [value / roof for value in values], reached: values},
            metrics={BANDWIDTH: bandwidth, PEAK: peak}
            | ({"intensity": intensity} if intensity and metric in flops else {}),
            params={name: first.params.get(name) for name in names}
            | {"result": f"{first.experiment}: {metric}", "intensity": None, PART: None},
            labels=labels,
        )
