"""node.storage in the report."""

from collections.abc import Iterator

from postmoore.core.answers import phrase, ranked
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, case_of, grouped, varying
from postmoore.core.records import PART, WARNING, Record
from postmoore.node.storage.metrics import BANDWIDTHS, INTERVAL, STRAGGLERS


def section(results: Section) -> Iterator[Block]:
    speeds, intervals = ([r for r in results.records if r.params[PART] == part] for part in ("bandwidth", "interval"))
    names = list(dict.fromkeys(["target", "tier", "file_layout", *varying(speeds)]))
    best, *rest = ranked(speeds, "write_bytes_per_s", [name for name in names if name != "repeat"], highest=True)
    told = [name for name in varying(speeds) if name != "repeat"] or ["tier"]
    yield Answer(
        f"A checkpoint is written {'fastest ' * bool(rest)}on {case_of(best, told)}, at ",
        Value(best, "write_bytes_per_s"),
        *(phrase(", against ", Value(rest[0], "write_bytes_per_s"), f" on {case_of(rest[0], told)}") if rest else []),
        ".",
    )
    for choices in grouped(
        (record for record in intervals if "overhead_fraction" in record.metrics), ["target", "mtbf"]
    ):
        best = min(choices, key=lambda record: record.metrics["overhead_fraction"])
        yield Finding(
            f"On {best.target}, checkpoints cost least on {best.params['tier']} ({best.params['file_layout']}). With ",
            Value(best, "checkpoint_bytes"),
            " and a failure every ",
            Value(best, "mtbf"),
            ", write one every ",
            Value(best, "best_interval_s"),
            ", and lose a share of ",
            Value(best, "overhead_fraction"),
            " of the time.",
        )
    for record in speeds:
        if WARNING in record.labels:
            yield Finding(f"{case_of(record, names)}: {record.labels[WARNING]}.", level="warning")
        if ranks := record.labels.get("lasting_stragglers"):
            yield Finding(f"{case_of(record, names)}: rank {ranks} straggled in every round.", level="warning")
    yield _bars(speeds, names)
    yield Table.of("Bandwidth and stragglers", speeds, [*names, "file_system", *BANDWIDTHS, *STRAGGLERS])
    yield Table.of("Checkpoint interval", intervals, [*names, *varying(intervals), "mtbf", *INTERVAL])


def _bars(records: list[Record], names: list[str]) -> Chart:
    rows = [
        {"case": case_of(record, names), "phase": metric.label, "bandwidth_bytes_per_s": record.metrics[name]}
        for record in records
        for name, metric in BANDWIDTHS.items()
        if name in record.metrics
    ]
    encoding = {
        "x": {"field": "bandwidth_bytes_per_s", "type": "quantitative"},
        "y": {"field": "case", "type": "nominal", "title": None, "sort": None, "axis": {"labelLimit": 320}},
        "yOffset": {"field": "phase"},
        "color": {"field": "phase", "type": "nominal", "title": None},
    }
    return Chart("Checkpoint and restart bandwidth", {"mark": "bar", "encoding": encoding}, records, rows)
