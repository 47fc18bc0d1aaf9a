"""command: its metrics and its section."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Finding, Section, Table, Value, grouped, line_chart, varying
from postmoore.core.errors import InputError
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.records import WARNING, Record, observed, timing
from postmoore.external import figures
from postmoore.external.command import scaling
from postmoore.external.command.params import CommandParams
from postmoore.external.command.readings import describe

_FREE = {
    "wall_s": timing("Wall time"),
    "cpu_s": observed("CPU time"),
    "peak_memory_bytes": timing("Peak memory"),
    "total_memory_bytes": timing("Peak memory of all ranks"),
    "energy_j": timing("Energy"),
}


def specialise(params: CommandParams) -> Experiment:
    for name in params.metrics:
        if name in (*EXPERIMENT.metrics, *params.parameters, *CommandParams.model_fields, "cores"):
            raise InputError(f"'{name}' is taken", fix="Give the metric another name.")
    own = {name: describe(name, reading) for name, reading in params.metrics.items()}
    if params.scale_by and params.scale_by not in ("wall_s", *(name for name in own if own[name].better)):
        raise InputError(f"scale_by: '{params.scale_by}' is no metric with a direction")
    return EXPERIMENT.changed(
        metrics={**own, **EXPERIMENT.metrics},
        headline=(*list(own)[:1], "wall_s"),
        coordinates=tuple(params.parameters),
        match=(*figures.PLACEMENT, "file", *params.parameters),
        columns=(*own, *EXPERIMENT.cli.columns),
    )


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    own = [name for name in dict.fromkeys(n for r in records for n in r.metrics) if name not in EXPERIMENT.metrics]
    scaled = [record for record in records if "speedup" in record.metrics]
    sizes = [name for name in scaling.growing(records) if name not in (*scaling.WIDTH, "target")]
    for series in grouped(scaled, ["target"]):
        yield _widest(series)
    for warned in grouped((record for record in records if WARNING in record.labels), ["target", WARNING]):
        yield Finding(f"On {warned[0].target}, {warned[0].labels[WARNING]}.", level="warning")
    yield from figures.charts(records, [*own, "wall_s"], sizes)
    if scaled:
        hidden = (
            ["ranks", "threads", "nodes"]
            if len(grouped(scaled, scaling.WIDTH)) == len(grouped(scaled, ["cores"]))
            else []
        )
        for metric in scaling.METRICS:
            title = f"{scaled[0].get('scaling').capitalize()} scaling"
            yield line_chart(title, scaled, "cores", metric, ignored=[*hidden, *sizes])
    yield Table.of("Results", records, ["target", *varying(records), *own, *_FREE, "speedup_in", *scaling.METRICS])


def _widest(series: list[Record]) -> Finding:
    widest = min(series, key=lambda record: (-scaling.cores_of(record), record.metrics["efficiency"]))
    return Finding(
        f"On {widest.target}, {widest.get('scaling')} scaling from {widest.labels['reference_cores']} to "
        f"{widest.labels['cores']} cores gives a speed-up of ",
        Value(widest, "speedup"),
        f" in {widest.labels['scaled_by']}, an efficiency of ",
        Value(widest, "efficiency"),
        " in the worst case." if sum(r.labels["cores"] == widest.labels["cores"] for r in series) > 1 else ".",
    )


_METHOD = (
    "Each figure is the median of the timed runs. A small meter starts each rank inside the image, so the wall "
    "time, which is the slowest rank's, leaves out the start of the launcher and of the container. Peak memory is "
    "that of the largest process. Energy is the whole node's from HPE Cray's counters, or else that of its "
    "processors and memory from RAPL, and is absent where neither can be read. Speed-up is against the fewest "
    "cores in the sweep, and efficiency is the speed-up over the growth in cores."
)

EXPERIMENT = Experiment(
    title="A program of the site's own",
    params=CommandParams,
    run="postmoore.external.command.run:run",
    origin="measured",
    metrics=_FREE | scaling.METRICS,
    planning=Planning(
        check="postmoore.external.command.run:check",
        specialise="postmoore.external.command.experiment:specialise",
        user_params="parameters",
        unrecorded=("parameters", "metrics", "sanity", "scale_by"),
        product="output",
    ),
    needs=Needs(timed=True, launches=True, resources=CommandParams.resources, image_param="image"),
    comparing=Comparing(relate=scaling.add_scaling, match=figures.PLACEMENT, family=figures.FAMILY),
    reporting=Reporting(
        section=section,
        method=_METHOD,
    ),
    cli=CommandLine(
        argument="run",
        columns=("wall_s", "cpu_s", "peak_memory_bytes", "energy_j", "speedup_in", *scaling.METRICS),
        exports=(Export(("-o", "--output"), "output", "Save what the last run printed."),),
        example="postmoore command --parameter level=1,9 --inputs data.bin -- gzip --keep --force -{level} data.bin",
    ),
)
