"""compress.breakeven: each codec of an evaluation on one target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from postmoore.compress.arrays.quality import LIMITS
from postmoore.compress.breakeven.experiment import BreakEvenParams
from postmoore.compress.breakeven.model import Route, fewest_threads, threaded
from postmoore.compress.codecs.legend import AS_STATED, quality_text
from postmoore.core.blocks import grouped
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.facets import Storage
from postmoore.core.records import WARNING, Result, read_records
from postmoore.core.targets import Target


@dataclass(frozen=True)
class _Codec:
    row: dict[str, str]
    fraction: float
    speeds: dict[str, float]  # on one thread, by `compress` and `decompress`
    warning: str = ""


def check(params: BreakEvenParams, target: Target) -> None:
    storage: Storage = target.facet("storage")
    if not (storage.write_bandwidth or storage.node_bandwidth):
        raise InputError(f"target '{target.name}' states neither storage.write_bandwidth nor storage.node_bandwidth")


def _measured(path: Path) -> Iterator[_Codec]:
    records = [record for record in read_records(path) if record.kind == "compress.eval" and record.status == "ok"]
    if not records:
        raise InputError("holds no result of compress.eval", file=path)
    subjects = len(grouped(records, ["file", "variable"]))
    for of_setting in grouped(records, ["target", "codec", *LIMITS]):
        sizes = [record.metrics["original_bytes"] for record in of_setting]
        speeds = {
            way: sum(sizes)
            / sum(size / r.metrics[f"{way}_bytes_per_s"] for size, r in zip(sizes, of_setting, strict=True))
            for way in ("compress", "decompress")
        }
        doubts = ["it broke its bound, or damaged special values"] * any(
            WARNING in record.labels for record in of_setting
        )
        if (covered := len(grouped(of_setting, ["file", "variable"]))) < subjects:
            doubts.append(f"it ran on {covered} of the {subjects} variables")
        row = {
            "codec": of_setting[0].params["codec"],
            "quality": quality_text(of_setting[0]),
            "measured_on": of_setting[0].target,
        }
        yield _Codec(
            row, sum(r.metrics["compressed_bytes"] for r in of_setting) / sum(sizes), speeds, "; ".join(doubts)
        )


def run(params: BreakEvenParams, context: Context) -> Iterator[Result]:
    check(params, context.target)
    storage: Storage = context.target.facet("storage")
    nodes, threads = params.nodes or storage.nodes or 1, params.threads or storage.node_cores or 1
    limits = (storage.node_bandwidth or math.inf, storage.memcpy_bandwidth or math.inf)
    routes = {("write", "compress"): Route(storage.write_bandwidth or math.inf, *limits)}
    # The write bandwidth says nothing of reading, and a node's own limit is all there is only if it stands alone.
    if storage.read_bandwidth or not storage.write_bandwidth:
        routes["read", "decompress"] = Route(storage.read_bandwidth or math.inf, *limits)
    stated = _Codec({"codec": AS_STATED}, 1 / (params.factor or 1), {"compress": params.speed or 0})
    for codec in _measured(params.records) if params.records else [stated]:
        fraction, notes = codec.fraction, []
        metrics: dict[str, float | None] = {"compression_factor": 1 / fraction, "saving_percent": 100 * (1 - fraction)}
        metrics["saved_bytes"] = round(params.size * nodes * (1 - fraction))
        metrics["effective_capacity_bytes"] = storage.capacity and round(storage.capacity / fraction)
        metrics["storage_bytes_per_s"] = routes["write", "compress"].rate(nodes)
        for (way, work), route in routes.items():
            if work not in codec.speeds:
                continue
            speed = min(threaded(codec.speeds[work], threads, params.thread_efficiency), route.memcpy)
            plain_s, compressed_s = (
                route.plain_s(params.size, nodes),
                route.compressed_s(params.size, nodes, fraction, speed),
            )
            needed, from_nodes = route.break_even(nodes, fraction), route.fewest_nodes(fraction, speed)
            from_threads = needed and fewest_threads(needed, codec.speeds[work], params.thread_efficiency)
            metrics |= {f"{work}_bytes_per_s": speed, f"plain_{way}_s": plain_s, f"{way}_s": compressed_s}
            metrics |= {f"{way}_speedup": plain_s / compressed_s, f"{way}_break_even_bytes_per_s": needed}
            metrics |= {f"{way}_pays_from_nodes": from_nodes, f"{way}_pays_from_threads": from_threads}
            notes += [f"{way} pays on no number of nodes"] * (from_nodes is None)
        notes += ["without storage.memcpy_bandwidth, a plain copy counts as free"] * (not storage.memcpy_bandwidth)
        labels: dict[str, Any] = {"write_pays": (metrics["write_speedup"] or 0) > 1, "nodes": nodes, "threads": threads}
        labels |= {name: text for name, text in ((WARNING, codec.warning), ("note", "; ".join(notes))) if text}
        yield Result(
            params=codec.row,
            metrics={name: value for name, value in metrics.items() if value is not None},
            labels=labels,
        )
