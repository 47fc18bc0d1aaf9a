"""node.storage: its parameters, metrics and section."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, case_of, grouped, varying
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import NAME, AnyCase, Bytes, Count, Seconds
from postmoore.core.placement import Placement
from postmoore.core.records import PART, WARNING, Metric, Record, observed, rate, timing

LAYOUTS = ("per-rank", "shared")
_BANDWIDTHS = {"write_bytes_per_s": rate("Checkpoint"), "read_bytes_per_s": rate("Restart")}
_STRAGGLERS = {
    "lag_score": rate("Slowest rank's share of the fastest's speed"),
    "pair_score": rate("Median rank's share of the best speed"),
    "straggler_fraction": timing("Share of stragglers"),
}
_INTERVAL = {
    "checkpoint_bytes": Metric(label="Checkpoint size"),
    "checkpoint_s": timing("Time to write"),
    "restart_s": timing("Time to read"),
    "best_interval_s": observed("Best interval"),
    "overhead_fraction": timing("Share of time lost"),
}


def _whole_pages(size: int) -> int:
    if size % 4096:
        raise ValueError("should be a multiple of 4 KiB, such as 64MiB")
    return size


def _absolute(path: str) -> str:
    if not path.startswith(("/", "$", "~")):
        raise ValueError("should be an absolute path on the nodes, such as /scratch")
    return path


Pages = Annotated[Bytes, Field(gt=0), AfterValidator(_whole_pages)]


class StorageParams(Placement):
    tier: Annotated[str, NAME] | None = None
    """One of the target's `storage.tiers`. Without it, each of them, or else the run folder's file system."""
    path: Annotated[str, AfterValidator(_absolute)] | None = None
    """An absolute path to measure instead of the target's tiers."""
    file_layout: Annotated[Literal["per-rank", "shared"], AnyCase] | None = None
    """A file for each rank, or one file through MPI-IO. Without it, both."""
    size: Pages = 2**28
    """What each rank writes. A device's or server's own cache can hold a small one."""
    transfer_size: Annotated[Pages, Field(le=2**30)] = 2**22
    """The size of one write or read."""
    samples: Annotated[Count, Field(ge=3)] = 5
    """Timed rounds, after one that is not."""
    mtbf: Annotated[Seconds, Field(gt=0)] = 86400.0
    """The mean time between failures of the whole job, for the checkpoint interval."""
    checkpoint_size: Annotated[Bytes, Field(gt=0)] | None = None
    """Of the whole job, for the checkpoint interval. Without it, half the memory of the nodes that were used."""


def section(results: Section) -> Iterator[Block]:
    speeds, intervals = ([r for r in results.records if r.params[PART] == part] for part in ("bandwidth", "interval"))
    names = list(dict.fromkeys(["target", "tier", "file_layout", *varying(speeds)]))
    for own in grouped((record for record in intervals if "overhead_fraction" in record.metrics), ["target", "mtbf"]):
        best = min(own, key=lambda record: record.metrics["overhead_fraction"])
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
    yield Table.of("Bandwidth and stragglers", speeds, [*names, "file_system", *_BANDWIDTHS, *_STRAGGLERS])
    yield Table.of("Checkpoint interval", intervals, [*names, *varying(intervals), "mtbf", *_INTERVAL])


def _bars(records: list[Record], names: list[str]) -> Chart:
    rows = [
        {"case": case_of(record, names), "phase": metric.label, "bandwidth_bytes_per_s": record.metrics[name]}
        for record in records
        for name, metric in _BANDWIDTHS.items()
        if name in record.metrics
    ]
    encoding = {
        "x": {"field": "bandwidth_bytes_per_s", "type": "quantitative"},
        "y": {"field": "case", "type": "nominal", "title": None, "sort": None, "axis": {"labelLimit": 320}},
        "yOffset": {"field": "phase"},
        "color": {"field": "phase", "type": "nominal", "title": None},
    }
    return Chart("Checkpoint and restart bandwidth", {"mark": "bar", "encoding": encoding}, records, rows)


_METHOD = (
    "All ranks write random data at once and sync it, drop it from the page cache, check that it is gone, and read "
    "it back. Bandwidth is all bytes over the slowest rank's time, opening and closing included. The caches of "
    "devices and servers are not bypassed. A straggler writes at under half the speed of its round's fastest rank. "
    "The interval and its overhead are modelled: failures come at random, and a checkpoint of any size goes at the "
    "measured bandwidth."
)

EXPERIMENT = Experiment(
    title="Checkpoint and restart bandwidth on each tier, stragglers, and the best checkpoint interval",
    params=StorageParams,
    run="postmoore.node.storage.run:run",
    origin="measured",
    metrics=_BANDWIDTHS | _STRAGGLERS | _INTERVAL,
    planning=Planning(check="postmoore.node.storage.run:check"),
    needs=Needs(
        timed=True,
        launches=True,
        resources=StorageParams.resources,
        facets=("storage",),
        image="collectives",
        extra="mpi",
    ),
    comparing=Comparing(headline=tuple(_BANDWIDTHS), coordinates=(PART,)),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=(
            "Xie and others, Output Performance Study on a Production Petascale Filesystem, 2017",
            "Daly, A Higher Order Estimate of the Optimum Checkpoint Interval for Restart Dumps, 2006",
        ),
    ),
    cli=CommandLine(
        columns=("tier", "file_layout", "ranks", "file_system", *_BANDWIDTHS, "lag_score", *_INTERVAL),
        example="postmoore node storage --path /tmp --ranks 2 --size 64MiB --mtbf 12h",
    ),
)
