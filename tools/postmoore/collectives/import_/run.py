"""collectives.import: a result for each row of a log."""

from collections.abc import Iterator
from typing import Any, get_args

from postmoore.collectives.family import POINT_TO_POINT, REDUCTIONS, Collective, add_remark, bus_bandwidth
from postmoore.collectives.import_.experiment import ImportParams
from postmoore.collectives.logs import Log, read_log
from postmoore.collectives.logs.runs import Row, Run
from postmoore.collectives.sharp.evidence import Evidence, Verdict
from postmoore.core.context import Context
from postmoore.core.errors import DamagedInput
from postmoore.core.records import WARNING, Label, Result, Status
from postmoore.core.units import format_quantity

_KNOWN = get_args(get_args(Collective)[0])
_TELLING_LABELS = ("tool", "tool_version", "offload_evidence", "granted_osts", "granted_fragment_bytes")


def run(params: ImportParams, context: Context) -> Iterator[Result]:
    return results_of(params)


def results_of(params: ImportParams) -> Iterator[Result]:
    log = read_log(params.file)
    if not log.runs and not log.evidence.mentions_sharp:
        cause = "holds no output of OSU, the Intel MPI Benchmarks or nccl-tests"
        raise DamagedInput(cause, file=params.file, fix="A table needs its `#` header lines.")
    left_out = log.ledger.labels()
    for result in _results(log, params):
        result.labels |= left_out
        yield result


def _results(log: Log, params: ImportParams) -> Iterator[Result]:
    # An attempt that gave nothing is a gap in a file with results, and a failure in one without.
    has_results = any(row.status == "ok" for run, _ in log.runs for row in run.rows)
    status: Status = "skipped" if has_results else "failed"
    first_runs: dict[tuple[Any, ...], int] = {}
    for number, (run, evidence) in enumerate(log.runs, start=1):
        for row in run.rows:
            result = _result(row, run, evidence, params)
            # Rows with the same parameters are the jobs of one figure.
            first = number if params.separate_runs else first_runs.setdefault(_likeness(result, run), number)
            result.params["run"], result.labels["job"] = first, number
            yield result.model_copy(update={"status": status}) if row.status == "skipped" else result
        if not run.rows:
            yield _no_results(f"the run at line {run.line}", run.params | {"run": number}, evidence, status)
    if not log.runs or log.evidence.failure:
        yield _no_results("the end of the log" if log.runs else "the log", {}, log.evidence, status)


def _likeness(result: Result, run: Run) -> tuple[Any, ...]:
    """Equal for runs of one benchmark with the same settings and the same SHARP evidence."""
    params = {name: value for name, value in result.params.items() if name != "message_bytes"}
    labels = {name: result.labels.get(name) for name in _TELLING_LABELS}
    return run.setup, *sorted(params.items()), *labels.values()


def _no_results(subject: str, params: dict[str, Any], evidence: Evidence, status: Status) -> Result:
    verdict = evidence.judge(params.get("collective"), None)
    labels = evidence.labels(verdict)
    labels = {name: value for name, value in labels.items() if name not in ("warning", "ran_on")}
    detail = f" (SHARP {verdict.level}: {verdict.reason})" if verdict.reason else ""
    stated = {name: value for name, value in params.items() if value is not None}
    return Result(status=status, message=f"{subject} has no results{detail}", params=stated, labels=labels)


def _result(row: Row, run: Run, evidence: Evidence, options: ImportParams) -> Result:
    given = options.model_dump(include={"collective", "ranks", "nodes", "datatype"}, exclude_none=True)
    params = given | row.params
    collective, size = params.get("collective"), params["message_bytes"]
    if collective == "barrier":
        params["datatype"] = None
    if collective and collective not in REDUCTIONS and run.tool == "nccl-tests":
        params["op"] = None
    overruled = [name for name, value in given.items() if row.params.get(name, value) != value]
    # Nodes that were given for other ranks are those of another job.
    if "ranks" in overruled:
        params["nodes"] = row.params.get("nodes")
    if "ranks" in params and (params.get("nodes") or 1) > params["ranks"]:
        params["nodes"] = None

    ranks = params["ranks"] // params.get("communicators", 1) if "ranks" in params else None
    # The size of nccl-tests is the whole buffer, and so is everyone's for reduce-scatter.
    verdict = evidence.judge(collective, size, ranks if run.tool == "nccl-tests" or collective != "allgather" else 1)
    if verdict.level == "unknown" and options.offload == "sharp":
        verdict = Verdict("requested", "its author says so, but the log shows nothing")
    labels: dict[str, Label] = {"tool": run.tool, "line": row.line}
    labels |= run.labels | row.labels | evidence.labels(verdict)
    if options.offload == "sharp" and verdict.level in ("requested", "granted"):
        add_remark(labels, f"is not shown to have used SHARP: {verdict.reason}")
    if options.offload == "host" and verdict.level in ("granted", "used"):
        add_remark(labels, f"is said to be without SHARP, but {verdict.reason}")
    for name in overruled:
        # One log often holds other benchmarks beside the one that the options are meant for.
        is_meant = "collective" not in overruled and collective not in POINT_TO_POINT
        text = f"the log says {name} {row.params[name]}, which is used in place of the {given[name]} that was given"
        add_remark(labels, text, WARNING if is_meant else "note")
    if params.get("nodes") == 1:
        labels["single_node"] = True
        add_remark(labels, "ran on one node, so no network was measured", "note")
    elif labels.get("single_node"):
        add_remark(labels, "each communicator stayed inside one node, so no network was measured", "note")

    latency, metrics = row.metrics.get("latency_s"), dict(row.metrics)
    if latency is not None and not size and collective not in ("barrier", "ibarrier", "p2p_latency"):
        row = row.marked("skipped", f"0 B moves no data, so its {format_quantity(latency, 's')} is no latency")
    elif latency == 0:
        row = row.marked("skipped", "the time is below the precision of the log")
    elif latency and size and collective in _KNOWN and ranks and run.tool != "nccl-tests":
        metrics.setdefault("bus_bandwidth_bytes_per_s", bus_bandwidth(str(collective), ranks, size, latency))
    metrics = metrics if row.status == "ok" else {}
    return Result(status=row.status, message=row.message, params=params, labels=labels, metrics=metrics)
