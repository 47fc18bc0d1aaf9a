"""collectives.run: launches the ranks, with SHARP and without, and makes the results."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from postmoore.collectives.family import add_remark
from postmoore.collectives.launcher import Launcher, Reply, alternate
from postmoore.collectives.ranks.elements import smallest_bytes
from postmoore.collectives.ranks.job import Benchmark, Job
from postmoore.collectives.run.experiment import RunParams
from postmoore.collectives.sharp import request as sharp
from postmoore.collectives.sharp.evidence import Verdict, read_evidence
from postmoore.collectives.summary import answers_for, coordinates, paired_ratios, split_sizes, summarise
from postmoore.core.context import Context
from postmoore.core.errors import InputError, RunError
from postmoore.core.records import Result
from postmoore.core.targets import Target

_LAUNCHES_FOR_BOTH = 6


def _launches(params: RunParams) -> int:
    return params.launches or (_LAUNCHES_FOR_BOTH if params.offload == "both" else 1)


def _benchmark(params: RunParams) -> Benchmark:
    return Benchmark(
        collective=params.chosen_collective,
        datatype=params.chosen_datatype,
        op=params.chosen_op,
        communicators=params.communicators,
        skew_s=params.skew,
        layout=params.layout,
        method=params.method,
        precision=params.precision,
        budget_s=params.budget / _launches(params),
    )


def check(params: RunParams, target: Target) -> None:
    benchmark = _benchmark(params)
    if not split_sizes(benchmark, params.sizes, params.rank_count)[0]:
        raise InputError(f"no size is a whole number of {smallest_bytes(benchmark)} B elements")


def run(params: RunParams, context: Context) -> Iterator[Result]:
    launcher, benchmark = Launcher(context, params.rank_count, params.node_count), _benchmark(params)
    sizes, skipped = split_sizes(benchmark, params.sizes, params.rank_count)
    yield from skipped
    job = Job("measure", benchmark, sizes)
    if params.chosen_offload:
        yield from _with_offload(params, launcher, job)
        return
    replies = alternate(launcher, {"timed": job}, _launches(params))["timed"]
    for result in _results(launcher, job, replies):
        result.labels["offload_evidence"] = "unknown"
        yield result


def _results(launcher: Launcher, job: Job, replies: list[Reply]) -> Iterator[Result]:
    if not any(reply.machine for reply in replies):
        raise RunError(replies[0].problem)
    if job.benchmark.layout:
        yield from _layout_results(launcher, job, replies)
        return
    summed = [answer["size"] for answer in replies[0].of_type("size") if "digest" in answer]
    # From run to run means in new processes, so a single launch gets a second.
    again = []
    if summed and len(replies) == 1 and not replies[0].problem:
        again = [launcher.start(replace(job, task="digest", sizes=tuple(summed)), "sums")]
    for size in job.sizes:
        result = summarise(launcher, job.benchmark, replies, size)
        sums = [answer for answer in answers_for([*replies, *again], size) if "digest" in answer]
        if result.status == "ok" and len(sums) > 1:
            is_same = len({answer["digest"] for answer in sums}) == 1 and all(answer["is_steady"] for answer in sums)
            result.labels |= {"bit_identical": is_same, "sum_digest": sums[0]["digest"]}
        yield result


def _layout_results(launcher: Launcher, job: Job, replies: list[Reply]) -> Iterator[Result]:
    for size in job.sizes:
        results = [summarise(launcher, job.benchmark, replies, size, p) for p in ("datatype", "manual", "contiguous")]
        for result in results[:-1]:
            if result.status == results[-1].status == "ok":
                result.metrics["time_over_contiguous"] = result.metrics["latency_s"] / results[-1].metrics["latency_s"]
        yield from results


def _with_offload(params: RunParams, launcher: Launcher, job: Job) -> Iterator[Result]:
    machine = launcher.start(Job("describe", variables=sharp.PROBE), "probe").checked()
    stack = params.stack or sharp.stack_of(machine)
    if stack == "mvapich" and params.channels:
        raise InputError("MVAPICH has no setting for channels")
    request = None
    if stack:
        request = sharp.Request(
            stack,
            largest_bytes=max(job.sizes),
            has_several_ranks_per_node=launcher.ranks > machine.node_count,
            is_mandatory=params.require_offload,
            osts=params.osts,
            fragment=params.fragment,
            multicast=params.multicast == "on" if params.multicast else None,
            channels=params.channels,
        )
    jobs, traces, absent = {}, {}, None
    if params.chosen_offload != "sharp":
        jobs["host"] = replace(job, variables=request.host_variables() if request else sharp.OFF)
    if params.chosen_offload != "host":
        traces = _trace(launcher, job, request) if request else {}
        if not any(read_evidence(trace.output).mentions_sharp for trace in traces.values()):
            found = next((trace.machine for trace in traces.values() if trace.machine), machine)
            absent = sharp.what_is_missing(found, stack)
        if request and not absent:
            jobs["sharp"] = replace(job, variables=request.sharp_variables())
    replies = alternate(launcher, jobs, _launches(params))

    hosts = list(_results(launcher, jobs["host"], replies["host"])) if "host" in jobs else []
    for result in hosts:
        result.params["offload"] = "host"
        result.labels |= {"offload_evidence": "unknown", "ran_on": "host", "settings": jobs["host"].settings}
    yield from hosts
    if absent:
        yield Result(
            status="failed" if params.require_offload else "skipped",
            message=f"SHARP cannot run here. Missing: {'; '.join(absent)}",
            params=coordinates(job.benchmark, launcher.ranks, machine.node_count, 0)
            | {"offload": "sharp", "message_bytes": None},
        )
    elif request and "sharp" in jobs:
        for index, result in enumerate(_sharp_results(launcher, jobs["sharp"], replies["sharp"], request, traces)):
            if hosts and result.status == hosts[index].status == "ok" and result.labels["ran_on"] == "sharp":
                _add_speedup(result, paired_ratios(replies["host"], replies["sharp"], job.sizes[index]))
            yield result


def _trace(launcher: Launcher, job: Job, request: sharp.Request) -> dict[int, Reply]:
    """A launch for each size, because most lines of a log name none."""
    traces = {}
    for size in job.sizes:
        variables = request.sharp_variables() | sharp.TRACE
        traces[size] = launcher.start(replace(job, task="trace", sizes=(size,), variables=variables), f"trace-{size}")
    return traces


def _sharp_results(
    launcher: Launcher, job: Job, replies: list[Reply], request: sharp.Request, traces: dict[int, Reply]
) -> Iterator[Result]:
    # The timed launches ask for their trees anew, and can be refused where the traced one was not.
    timed_failure = read_evidence("\n".join(reply.output for reply in replies)).failure
    if any(reply.machine for reply in replies):
        results = list(_results(launcher, job, replies))
    else:
        results = [summarise(launcher, job.benchmark, replies, size) for size in job.sizes]
    for size, result in zip(job.sizes, results, strict=True):
        evidence = read_evidence(traces[size].output)
        evidence.is_requested, evidence.failure = True, evidence.failure or timed_failure
        verdict = evidence.judge(job.benchmark.collective, size)
        if traces[size].problem and verdict.level != "fell back":
            verdict = Verdict("requested", f"the traced run failed: {traces[size].problem}")
        labels = evidence.labels(verdict)
        is_accepted = request.accepts(evidence, verdict, job.benchmark.collective)
        if is_accepted:
            labels["ran_on"] = "sharp"
        doubt = str(labels.pop("warning", f"is not shown to have used SHARP: {verdict.reason}"))
        result.params["offload"] = "sharp"
        result.labels |= labels | {"offload_stack": request.stack, "settings": job.settings}
        result.artifacts |= {"trace": traces[size].log} if traces[size].log else {}
        if not is_accepted and (request.is_mandatory or result.status != "ok"):
            message = "; ".join(filter(None, [doubt, result.message]))
            result = result.model_copy(update={"status": "failed", "message": message, "metrics": {}, "samples": {}})
        elif not is_accepted:
            add_remark(result.labels, doubt)
        elif verdict.level == "granted":
            add_remark(result.labels, f"{request.stack.upper()} logs no single calls, so use is inferred", "note")
        yield result


def _add_speedup(result: Result, ratios: list[float]) -> None:
    if not result.labels["oversubscribed"]:
        result.samples["offload_speedup"], result.metrics["offload_speedup"] = ratios, statistics.median(ratios)
