"""collectives.tune: sweeps the algorithms, writes the best into a file, and tries that file."""

import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import replace

from postmoore.collectives.family import add_remark
from postmoore.collectives.launcher import Launcher, Reply, alternate
from postmoore.collectives.ranks.job import Benchmark, Job
from postmoore.collectives.summary import answers_for, paired_ratios, split_sizes, summarise
from postmoore.collectives.tune.experiment import TuneParams
from postmoore.collectives.tune.tuners import DEFAULT, Mpich, OpenMpi, rules_from
from postmoore.core.context import Context
from postmoore.core.errors import InputError, RunError, Unavailable
from postmoore.core.records import Result
from postmoore.core.statistics import median_interval

TUNED, UNCONFIRMED = "tuned", "unconfirmed"

# A difference below this is not worth a file, however steady it is.
_LEAST_GAIN = 1.02


def run(params: TuneParams, context: Context) -> Iterator[Result]:
    launcher = Launcher(context, params.rank_count, params.node_count)
    benchmark = Benchmark(datatype=params.datatype, budget_s=params.budget)
    sizes, skipped = split_sizes(benchmark, params.sizes, params.rank_count)
    if not sizes:
        raise InputError(f"no size is a whole number of {params.datatype} elements")
    tuner = _tuner(launcher, params)
    yield from skipped
    # Largest first: an algorithm that aborts on too few elements then loses only the sizes that it cannot do.
    job = Job("measure", benchmark, sizes[::-1], finds_algorithm=isinstance(tuner, OpenMpi))

    defaults = launcher.start(job, DEFAULT)
    machine = defaults.checked()
    usual = {size: summarise(launcher, benchmark, [defaults], size).metrics.get("latency_s", 0) for size in sizes}
    best, fastest = dict.fromkeys(sizes, math.inf), dict.fromkeys(sizes, DEFAULT)
    for algorithm in params.algorithms or tuner.algorithms:
        forced = replace(job, variables=tuner.forcing(algorithm))
        if isinstance(tuner, Mpich) and tuner.lacks(algorithm):
            skip = {"status": "skipped", "message": f"{machine.mpi} does not have this algorithm"}
            absent = Reply([], "", skip["message"], machine)
            yield from (_result(launcher, job, [absent], size, algorithm).model_copy(update=skip) for size in sizes)
            continue
        reply = launcher.start(forced, algorithm)
        for size in sizes:
            result = _forced_result(launcher, forced, reply, size, algorithm)
            if result.labels.get("algorithm_ran") == algorithm and result.metrics["latency_s"] < best[size]:
                best[size], fastest[size] = result.metrics["latency_s"], algorithm
            yield result

    chosen = tuner.choose(fastest, beats_default={size for size in sizes if best[size] * _LEAST_GAIN < usual[size]})
    changes_anything = set(chosen.values()) != {DEFAULT}
    path = context.folder.absolute() / tuner.file_name
    path.write_text(tuner.write(rules_from(chosen), launcher.ranks))
    # MPICH 5 names the selection file that it has read only in its summary.
    variables = tuner.using(str(path), changes_anything) | (
        {"MPIR_CVAR_DEBUG_SUMMARY": "1"} if isinstance(tuner, Mpich) else {}
    )
    replies = alternate(launcher, {DEFAULT: job, TUNED: replace(job, variables=variables)}, params.launches)
    settings = replace(job, variables=tuner.using("FILE", changes_anything)).settings
    is_read = all(f"MPIR: {path}" in reply.output for reply in replies[TUNED])
    if isinstance(tuner, Mpich) and tuner.release < (5, 0) and changes_anything:
        is_read = _needs_its_file(launcher, tuner, f"{path}.absent")
    for size in sizes:
        before, after = (_result(launcher, job, replies[name], size, name) for name in (DEFAULT, TUNED))
        after.labels |= {"chosen": chosen[size], "settings": settings}
        add_remark(after.labels, f"to use the file, set {settings}", "note")
        after.artifacts["rules"] = tuner.file_name
        if before.status == after.status == "ok":
            if is_read and chosen[size] != DEFAULT:
                after.labels["algorithm_ran"] = chosen[size]
            _judge(before, after, paired_ratios(replies[DEFAULT], replies[TUNED], size))
        yield from (before, after)


def _needs_its_file(launcher: Launcher, tuner: Mpich, absent: str) -> bool:
    """MPICH 4 never says which file it has read. But if it stops for want of one, it read the one that let it start."""
    reply = launcher.start(Job("describe", variables=tuner.using(absent, True)), "control")
    return bool(reply.problem) and absent in reply.output


def _tuner(launcher: Launcher, params: TuneParams) -> OpenMpi | Mpich:
    reply = launcher.start(Job("describe"), "probe")
    mpi, tree = reply.checked().mpi, reply.of_type("selection")[0]["tree"]
    if not mpi.startswith(("Open MPI", "MPICH")):
        raise Unavailable(f"tune knows the settings of Open MPI and MPICH, and this is {mpi}")
    if mpi.startswith("MPICH") and "comm_type=intra" not in (tree or {}).get("collective=allreduce", {}):
        raise RunError(f"{mpi} has no selection tree in the form of MPICH 4 and 5.0, so no file can be written for it")
    tuner = OpenMpi() if mpi.startswith("Open MPI") else Mpich(tree, tuple(map(int, re.findall(r"\d+", mpi))))
    if unknown := [name for name in params.algorithms or () if name not in tuner.algorithms]:
        raise InputError(f"{mpi} has no algorithm {unknown[0]}", fix=f"Choose from: {', '.join(tuner.algorithms)}.")
    return tuner


def _result(launcher: Launcher, job: Job, replies: list[Reply], size: int, algorithm: str) -> Result:
    result = summarise(launcher, job.benchmark, replies, size)
    result.params |= {"algorithm": algorithm, "algorithms": None}
    if result.status == "ok":
        ran = {answer.get("algorithm") for answer in answers_for(replies, size)}
        result.labels["algorithm_ran"] = (ran.pop() if len(ran) == 1 else None) or UNCONFIRMED
    return result


def _forced_result(launcher: Launcher, job: Job, reply: Reply, size: int, algorithm: str) -> Result:
    result = _result(launcher, job, [reply], size, algorithm)
    result.labels["settings"] = job.settings
    if result.status != "ok":
        is_refused = any("refused" in answer for answer in answers_for([reply], size))
        return result.model_copy(update={"status": "skipped"}) if is_refused else result
    if not job.finds_algorithm:
        result.labels["algorithm_ran"] = algorithm
    ran = result.labels["algorithm_ran"]
    result.labels["algorithm_proof"] = "call stack" if job.finds_algorithm else "fallback is an error"
    if ran != algorithm:
        add_remark(
            result.labels,
            "is not shown to have run the forced algorithm" if ran == UNCONFIRMED else f"ran {ran} instead",
        )
    return result


def _judge(before: Result, after: Result, ratios: list[float]) -> None:
    chosen, ran = after.labels["chosen"], after.labels["algorithm_ran"]
    if after.labels["oversubscribed"]:
        after.labels["gain"] = "not judged: oversubscribed"
    elif before.labels["busy_cores"] or after.labels["busy_cores"]:
        after.labels["gain"] = "not judged: busy cores"
    elif chosen not in (DEFAULT, ran):
        after.labels["gain"] = "not judged: the file is not shown to take effect"
    else:
        after.samples["tuning_speedup"], after.metrics["tuning_speedup"] = ratios, statistics.median(ratios)
        is_same_code = ran == before.labels["algorithm_ran"] != UNCONFIRMED
        after.labels["gain"] = "none beyond noise" if is_same_code else verdict_on(ratios)
    if after.labels["gain"] == "slower":
        add_remark(after.labels, "is slower with the file than without")


def verdict_on(ratios: list[float]) -> str:
    interval = median_interval(ratios)
    if interval is None:
        return "not judged: fewer than six launches"
    return "faster" if interval[0] > _LEAST_GAIN else "slower" if interval[1] < 1 / _LEAST_GAIN else "none beyond noise"
