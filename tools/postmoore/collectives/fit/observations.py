"""The records that a fit can use, pooled over their jobs and planned on the fabric."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from postmoore.collectives.fit.experiment import FitParams
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.hostlist import expand_hosts
from postmoore.core.records import PREDICTIONS, Record
from postmoore.models.fabric.allocation import allocate, choose_nodes
from postmoore.models.fabric.facet import Fabric, Offload
from postmoore.models.fabric.graphs.build import build_network
from postmoore.models.fabric.latency import fastest_plan
from postmoore.models.fabric.planning import Call, Plan, Planner
from postmoore.models.fabric.schedules import ALLREDUCES

_KNOBS = ("osts", "fragment", "multicast", "channels")
_SETTINGS = ("collective", "nodes", "ranks", "communicators", "algorithm", "datatype", "op", "total_osts", *_KNOBS)


@dataclass(frozen=True)
class Observation:
    params: dict[str, Any]
    plan: Plan
    jobs: list[float]

    @property
    def seconds(self) -> float:
        return statistics.median(self.jobs)


@dataclass(frozen=True)
class Data:
    points: list[Observation]
    source: str
    statistic: str
    buffer: str
    remarks: list[str]


def gather(records: Sequence[Record], params: FitParams, fabric: Fabric, target: str) -> Data:
    timed = [r for r in records if r.kind.startswith("collectives.") and r.status == "ok" and r.get("latency_s")]
    timed = [r for r in timed if r.origin not in PREDICTIONS and not r.get("source")]
    timed = [r for r in timed if r.get("collective") in (*params.collectives, None)]
    timed = _only(timed, "target", params.of or (target if any(r.target == target for r in timed) else None), "of")
    timed = _only(timed, "statistic", params.statistic, "statistic")
    timed = _only(timed, "buffer", params.buffer, "buffer")
    timed = _only(timed, "run", params.run, "run") if params.run else timed
    passed_over = Counter(reason for record in timed if (reason := _why_unusable(record, params)))
    remarks = [f"{count} records are passed over: {reason}" for reason, count in passed_over.items()]
    usable = [record for record in timed if not _why_unusable(record, params)]
    _refuse_unlike_runs(usable, params)

    pools: dict[tuple[Any, ...], list[Record]] = {}
    for record in usable:
        key = (_path(record, params), record.params["message_bytes"], *map(record.params.get, _SETTINGS))
        pools.setdefault((*key, record.get("node_list") if fabric.topology == "site" else None), []).append(record)
    planners: dict[tuple[Any, ...], Planner] = {}
    points = [_observation(own, params, fabric, planners) for own in pools.values()]
    if lacking := Counter(point.plan.fallback for point in points if point.plan.fallback):
        remarks += [f"{count} SHARP points are passed over: in the model, {why}" for why, count in lacking.items()]
    points = [point for point in points if not point.plan.fallback]
    if len(points) < 4:
        cause = f"a fit needs at least 4 measured, imported or published points, and there are {len(points)}"
        fix = "; ".join(remarks) or f"It reads the latency of {', '.join(params.collectives)}"
        raise InputError(cause, fix=f"{fix}.")
    if busy := sum(record.get("busy_cores") is True for record in usable):
        remarks.append(f"{busy} of the records shared their cores with other work")
    if any(not record.get("nodes") for record in usable):
        remarks.append("where a record gives no nodes, each rank is taken to have its own")
    if any(not record.get("offload") and not record.get("ran_on") for record in usable) and not params.assume:
        remarks.append("records that say nothing of SHARP are taken to be from the hosts")
    first, origins = usable[0], " and ".join(dict.fromkeys(record.origin for record in usable))
    source = f"{len(points)} {origins} points of {first.target}"
    return Data(points, source, first.get("statistic") or "mean", first.get("buffer") or "host", remarks)


def _only(records: list[Record], name: str, wanted: Any, option: str) -> list[Record]:
    """Unlike quantities, or those of two machines, are never fitted as one."""
    values = list(dict.fromkeys(record.get(name) for record in records))
    if wanted is not None and values and wanted not in values:
        raise InputError(f"no record has the {name} '{wanted}'", fix=did_you_mean(wanted, values))
    if wanted is None and len(values) > 1:
        raise InputError(
            f"the records differ in {name}: {', '.join(map(str, values))}", fix=f"Choose one with `{option}`."
        )
    return [record for record in records if wanted in (None, record.get(name))]


def _refuse_unlike_runs(records: list[Record], params: FitParams) -> None:
    """An import keeps runs apart whose set-up differs in a way that the records do not hold."""
    runs: dict[tuple[Any, ...], Any] = {}
    for record in records:
        key = (record.get("file"), _path(record, params), *map(record.params.get, _SETTINGS))
        if (first := runs.setdefault(key, record.get("run"))) != record.get("run"):
            cause = f"runs {first} and {record.get('run')} of {record.get('file')} were not set up alike"
            raise InputError(cause, fix="Choose one with `run`.")


def _path(record: Record, params: FitParams) -> Offload | None:
    if record.get("ran_on") in ("sharp", "host"):
        return "sharp" if record.get("ran_on") == "sharp" else "host"
    is_unproven = record.get("ran_on") or record.get("offload") == "sharp"
    return (
        "host"
        if record.get("offload") == "host" and not is_unproven
        else params.assume or (None if is_unproven else "host")
    )


def _why_unusable(record: Record, params: FitParams) -> str | None:
    algorithm = record.params.get("algorithm")
    reasons = {
        "they name no collective (import them with --collective)": not record.get("collective"),
        "they give no ranks (import them with --ranks)": (record.get("ranks") or 0) < 2,
        "they ran on oversubscribed cores": record.get("oversubscribed"),
        "they have skew or a derived datatype": record.get("skew") or record.get("layout"),
        f"they were measured in a way that the model lacks ({record.get('mode')})": record.get("mode"),
        "the model lacks their algorithm": algorithm and algorithm not in ALLREDUCES,
        "SHARP's use is not shown (--assume takes them)": not _path(record, params),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _observation(
    jobs: list[Record], params: FitParams, fabric: Fabric, planners: dict[tuple[Any, ...], Planner]
) -> Observation:
    first, path = jobs[0], _path(jobs[0], params) or "host"
    ranks, communicators = first.params["ranks"], first.params.get("communicators") or 1
    nodes, listed = first.params.get("nodes") or ranks, first.get("node_list") if fabric.topology == "site" else None
    if (key := (ranks, nodes, communicators, listed)) not in planners:
        network = build_network(fabric, nodes)
        chosen = choose_nodes(network, nodes, "packed", expand_hosts(listed or ""))
        planners[key] = Planner(fabric, allocate(network, chosen, ranks, communicators, fabric.sockets))
    asked: dict[str, Any] = {
        name: first.params.get(name) for name in ("collective", "message_bytes", "algorithm", *_KNOBS)
    }
    # What was granted counts, where the log gives it.
    asked["osts"] = asked["osts"] or first.get("granted_osts")
    asked["fragment"] = first.get("granted_fragment_bytes") or asked["fragment"]
    plan = fastest_plan(planners[key], Call(offload=path, **asked))
    shown = {name: first.params.get(name) for name in ("message_bytes", *_SETTINGS)} | {"offload": path}
    return Observation(shown, plan, [job.metrics["latency_s"] for job in jobs])
