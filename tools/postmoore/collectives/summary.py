"""From the ranks' answers about one size, in one launch or several, to a result."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from postmoore.collectives import family
from postmoore.collectives.family import add_remark, bus_bandwidth
from postmoore.collectives.launcher import Launcher, Machine, Reply
from postmoore.collectives.ranks.elements import smallest_bytes
from postmoore.collectives.ranks.job import Benchmark
from postmoore.core.ranks import Answer
from postmoore.core.records import Result
from postmoore.core.statistics import median_interval

# Above this share of the time spent waiting for a core, other work has shaped the result.
_BUSY_SHARE = 0.25


def coordinates(benchmark: Benchmark, ranks: int, nodes: int | None, size: int) -> dict[str, Any]:
    """What was in effect. Settings that cannot change the quantity are left out, so that an imported row can match."""
    has_data = benchmark.collective != "barrier"
    return {
        "collective": benchmark.collective,
        "ranks": ranks,
        "nodes": nodes,
        "message_bytes": size,
        "datatype": benchmark.datatype if has_data else None,
        "op": benchmark.op if benchmark.collective in family.REDUCTIONS else None,
        "buffer": "host",
        "statistic": "mean" if benchmark.method == "osu" else "median",
        "communicators": benchmark.communicators if benchmark.communicators > 1 else None,
        "skew": benchmark.skew_s or None,
        "sizes": None,
    }


def split_sizes(benchmark: Benchmark, sizes: Sequence[int], ranks: int) -> tuple[tuple[int, ...], list[Result]]:
    """The sizes that hold whole elements, and a skipped result for each other one."""
    if benchmark.collective == "barrier":
        return (0,), []
    unit = smallest_bytes(benchmark)
    message = f"the size is not a whole number of {unit} B elements"
    skipped = [
        Result(status="skipped", message=message, params=coordinates(benchmark, ranks, None, size))
        for size in sizes
        if size % unit
    ]
    return tuple(size for size in sizes if size % unit == 0), skipped


def answers_for(replies: Sequence[Reply], size: int, packing: str | None = None) -> list[Answer]:
    answers = (answer for reply in replies for answer in reply.of_type("size"))
    return [answer for answer in answers if (answer["size"], answer.get("packing")) == (size, packing)]


def summarise(
    launcher: Launcher, benchmark: Benchmark, replies: Sequence[Reply], size: int, packing: str | None = None
) -> Result:
    machine = next((reply.machine for reply in replies if reply.machine), None)
    params = coordinates(benchmark, launcher.ranks, machine.node_count if machine else None, size) | {
        "packing": packing
    }
    answers = answers_for(replies, size, packing)
    problems = [f"MPI gave a wrong result, {answer['wrong']}" for answer in answers if "wrong" in answer]
    problems += [f"MPI refused the call, {answer['refused']}" for answer in answers if "refused" in answer]
    problems += [reply.problem or "no answer" for reply in replies if not answers_for([reply], size, packing)]
    labels = launcher.labels(machine) if machine else {}
    if problems or machine is None:
        return Result(status="failed", message=problems[0], params=params, labels=labels)
    result = Result(params=params, labels=labels)
    _add_numbers(result, benchmark, answers, machine)
    return result


def _add_numbers(result: Result, benchmark: Benchmark, answers: list[Answer], machine: Machine) -> None:
    ranks, size = result.params["ranks"] // benchmark.communicators, result.params["message_bytes"]
    # Batches of one launch are not independent of each other, so several launches give one sample each.
    samples = answers[0]["samples"] if len(answers) == 1 else [statistics.median(a["samples"]) for a in answers]
    means, slowest = np.concatenate([answer["times"] for answer in answers], axis=1)
    latency = statistics.median(samples)
    rank_means = np.mean([answer["rank_means"] for answer in answers], axis=0)
    if benchmark.collective != "p2p_bandwidth":
        result.samples["latency_s"] = samples
        result.metrics |= {
            "latency_s": latency,
            "min_s": float(means.min()),
            "mean_s": float(means.mean()),
            "p99_s": float(np.quantile(means, 0.99)),
            "slowest_rank_s": float(rank_means.max() if benchmark.method == "osu" else np.median(slowest)),
        }
    if size:
        rates = [bus_bandwidth(benchmark.collective, ranks, size, seconds) for seconds in samples]
        result.samples["bus_bandwidth_bytes_per_s"] = rates
        result.metrics["bus_bandwidth_bytes_per_s"] = bus_bandwidth(benchmark.collective, ranks, size, latency)
        result.labels["values_checked"] = True
    if overlaps := [overlap for answer in answers for overlap in answer.get("overlaps", [])]:
        result.samples["overlap_fraction"], result.metrics["overlap_fraction"] = overlaps, statistics.median(overlaps)
    if benchmark.skew_s:
        result.metrics["late_rank_s"] = float(rank_means[-benchmark.communicators :].mean())
    result.metrics["calls"] = len(means)
    worst = int(rank_means.argmax())
    result.labels |= {"slowest_rank": worst, "slowest_node": machine.nodes[worst]}
    result.labels["busy_cores"] = statistics.median(answer["waiting_share"] for answer in answers) > _BUSY_SHARE
    if result.labels["busy_cores"] and not machine.is_oversubscribed:
        add_remark(result.labels, "shared its cores with other work")
    interval = median_interval(samples)
    is_tight = interval is not None and interval[1] - interval[0] <= 2 * benchmark.precision * latency
    result.labels["converged"] = is_tight
    if not is_tight:
        add_remark(result.labels, f"its interval is wider than ±{100 * benchmark.precision:g}%", "note")


def paired_ratios(above: Sequence[Reply], below: Sequence[Reply], size: int) -> list[float]:
    """The ratio of the times in each round of two alternating series."""
    pairs = zip(answers_for(above, size), answers_for(below, size), strict=False)
    return [statistics.median(top["samples"]) / statistics.median(bottom["samples"]) for top, bottom in pairs]
