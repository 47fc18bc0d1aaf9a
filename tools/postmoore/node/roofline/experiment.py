"""node.roofline: the share of a node's roof that another experiment's results reach."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field

from postmoore.core.blocks import Block, Chart, Section, Table, grouped, varying
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Reporting
from postmoore.core.models import InputRecords, Number, Params
from postmoore.core.records import NODE, PART, WARNING, Label, Record, Result, observed, rate, read_records

_BANDWIDTH, _PEAK = "triad_bytes_per_s", "peak_flop_per_s"
_BYTES, _FLOPS = "_bytes_per_s", "_flop_per_s"
_INTENSITIES = (1 / 64, 256)  # the least range that the chart shows


class RooflineParams(Params):
    of: InputRecords
    """The results to place. Each metric whose name ends in `_bytes_per_s` or `_flop_per_s` gives a row."""
    roof: InputRecords
    """The results of `node memory` on the same target."""
    intensity: Annotated[Number, Field(gt=0)] | None = None
    """The program's operations for each byte of memory traffic. Without it, its one rate over its one bandwidth."""


def run(params: RooflineParams, context: Context) -> Iterator[Result]:
    roofs, results = (
        [r for r in read_records(path) if (r.status, r.origin, r.target) == ("ok", "measured", context.target.name)]
        for path in (params.roof, params.of)
    )
    roofs = [record for record in roofs if record.kind == "node.memory" and _PEAK in record.metrics]
    if not roofs:
        raise InputError(f"`roof` has no results of node.memory on '{context.target.name}'")
    results = [r for r in results if r.kind != "node.memory" and any(n.endswith((_BYTES, _FLOPS)) for n in r.metrics)]
    if not results:
        fix = f"Their names must end in {_BYTES} or {_FLOPS}."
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
        for name in (_BANDWIDTH, _PEAK)
    )
    flops, moved = ([name for name in first.metrics if name.endswith(end)] for end in (_FLOPS, _BYTES))
    if intensity is None and len(flops) == len(moved) == 1 and first.metrics[moved[0]] > 0:
        intensity = first.metrics[flops[0]] / first.metrics[moved[0]]
    for metric in flops + moved:
        values = [job.metrics[metric] for job in jobs if metric in job.metrics]
        values = values if len(values) > 1 else first.samples.get(metric) or values
        roof = bandwidth if metric in moved else min(peak, intensity * bandwidth) if intensity else peak
        labels: dict[str, Label] = {"roof_threads": count, "bound_by": "arithmetic" if roof == peak else "memory"}
        if statistics.median(values) > roof:
            labels[WARNING] = "it is above the roof: its data fit in a cache, or it counts in another way"
        reached = "reached" + (_BYTES if metric in moved else _FLOPS)
        yield Result.of_samples(
            {"roof_fraction": [value / roof for value in values], reached: values},
            metrics={_BANDWIDTH: bandwidth, _PEAK: peak}
            | ({"intensity": intensity} if intensity and metric in flops else {}),
            params={name: first.params.get(name) for name in names}
            | {"result": f"{first.experiment}: {metric}", "intensity": None, PART: None},
            labels=labels,
        )


def roofline_chart(roofs: Sequence[Record], placed: Sequence[Record]) -> Chart:
    marks = [record.metrics["intensity"] for record in placed]
    rows: list[dict[str, Any]] = []
    for record in roofs:
        bandwidth, peak = record.metrics[_BANDWIDTH], record.metrics[_PEAK]
        corners = [*_INTENSITIES, *marks, peak / bandwidth]
        for x in (min(corners), peak / bandwidth, max(corners)):
            rows.append({"x": x, "y": min(peak, x * bandwidth) / 1e9, "roof": _roof_name(record), "is_roof": True})
    for record, x in zip(placed, marks, strict=True):
        rows.append({"x": x, "y": record.metrics["reached" + _FLOPS] / 1e9, "roof": _roof_name(record)})
    log = {"type": "quantitative", "scale": {"type": "log", "nice": False, "padding": 8}}
    spec = {
        "encoding": {
            "x": {"field": "x", "title": "Intensity (FLOP/B)", "axis": {"format": "~g"}} | log,
            "y": {"field": "y", "title": "Rate (GFLOP/s)", "axis": {"format": "~g"}} | log,
            "color": {"field": "roof", "type": "nominal", "title": None},
        },
        "layer": [
            {"mark": "line", "transform": [{"filter": "datum.is_roof"}]},
            {"mark": {"type": "point", "filled": True, "size": 70}, "transform": [{"filter": "!datum.is_roof"}]},
        ],
    }
    return Chart("Roofline", spec, [*roofs, *placed], rows)


def _roof_name(record: Record) -> str:
    count = record.labels.get("roof_threads") or record.labels["threads_used"]
    nodes = record.params.get("nodes")
    return f"{record.target}, {count} core{'s' * (count != 1)}" + (f" on each of {nodes} nodes" if nodes else "")


def section(results: Section) -> Iterator[Block]:
    if placed := [record for record in results.records if "intensity" in record.metrics]:
        yield roofline_chart([own[0] for own in grouped(placed, ["target", _PEAK])], placed)
    columns = ["target", *varying(results.records), *EXPERIMENT.cli.columns, WARNING]
    yield Table.of("The share of the roof", results.records, columns)


_METHOD = (
    "A bandwidth is divided by triad's, and a floating-point rate by the lower of the peak rate and intensity "
    "times triad. The roof is that of as many cores as the result used, or of the next higher count that was "
    "measured. Bytes and operations are as each result counts them: a codec counts only the array that it is given."
)

EXPERIMENT = Experiment(
    title="The share of the node's roofline that other results reach",
    params=RooflineParams,
    run="postmoore.node.roofline.experiment:run",
    origin="measured",
    metrics={
        "roof_fraction": rate("Share of the roof"),
        "reached" + _BYTES: rate("Bandwidth reached"),
        "reached" + _FLOPS: rate("Rate reached"),
        "intensity": observed("Intensity", "FLOP/B"),
        _BANDWIDTH: observed("Triad"),
        _PEAK: observed("Peak rate"),
    },
    comparing=Comparing(is_diagnostic=True, coordinates=("result", "ranks", "threads", "nodes")),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=("Williams, Waterman and Patterson, Roofline: An Insightful Visual Performance Model, 2009",),
    ),
    cli=CommandLine(
        columns=(
            "result",
            "reached" + _BYTES,
            "reached" + _FLOPS,
            "intensity",
            "roof_threads",
            "bound_by",
            "roof_fraction",
        ),
        argument="of",
        example="postmoore node roofline results/app --roof results/memory",
    ),
)
