"""`command` in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Answer, Block, Finding, Section, Table, Value, grouped, line_chart, varying
from postmoore.core.records import WARNING, Record
from postmoore.external import figures
from postmoore.external.command import scaling
from postmoore.external.command.metrics import METERED, METRICS


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    printed = [name for name in dict.fromkeys(n for r in records for n in r.metrics) if name not in METRICS]
    scaled = [record for record in records if "speedup" in record.metrics]
    sizes = [name for name in scaling.growing(records) if name not in (*scaling.WIDTH, "target")]
    if not scaled:
        yield from figures.answer(results, [*printed, "wall_s"])
    for number, series in enumerate(grouped(scaled, ["target"])):
        yield _widest(series, Finding if number else Answer)
    for warned in grouped((record for record in records if WARNING in record.labels), ["target", WARNING]):
        yield Finding(f"On {warned[0].target}, {warned[0].labels[WARNING]}.", level="warning")
    if scaled:
        hidden = (
            ["ranks", "threads", "nodes"]
            if len(grouped(scaled, scaling.WIDTH)) == len(grouped(scaled, ["cores"]))
            else []
        )
        for metric in scaling.METRICS:
            title = f"{scaled[0].get('scaling').capitalize()} scaling"
            yield line_chart(title, scaled, "cores", metric, ignored=[*hidden, *sizes])
    yield from figures.charts(records, [*printed, "wall_s"], sizes)
    yield Table.of(
        "Results", records, ["target", *varying(records), *printed, *METERED, "speedup_in", *scaling.METRICS]
    )


def _widest(series: list[Record], kind: type[Finding]) -> Finding:
    widest = min(series, key=lambda record: (-scaling.cores_of(record), record.metrics["efficiency"]))
    return kind(
        f"On {widest.target}, {widest.get('scaling')} scaling from {widest.labels['reference_cores']} to "
        f"{widest.labels['cores']} cores gives a speed-up of ",
        Value(widest, "speedup"),
        ", an efficiency of ",
        Value(widest, "efficiency"),
        " in the worst case." if sum(r.labels["cores"] == widest.labels["cores"] for r in series) > 1 else ".",
    )
