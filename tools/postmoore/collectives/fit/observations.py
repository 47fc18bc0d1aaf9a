"""The records that a fit can use, pooled over their jobs and planned on the fabric."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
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

_FEWEST_POINTS = 4
_KNOBS = ("osts", "fragment", "multicast", "channels")
_SETTINGS = ("collective", "nodes", "ranks", "communicators", "algorithm", "datatype", "op", "total_osts", *_KNOBS)


@dataclass(frozen=True)
class Observation:
    """One point of the fit."""

    params: dict[str, Any]
    plan: Plan  # how the model would carry it out
    jobs: list[float]  # the latency that each job saw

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
    """Each record that was asked for becomes part of a point, or a remark says why not."""
    chosen = _chosen(records, params, target)
    usable = [record for record in chosen if not _why_unusable(record, params)]
    _refuse_unlike_runs(usable, params)
    planned = list(_planned(usable, params, fabric))
    points = [point for point in planned if not point.plan.fallback]

    unusable = Counter(filter(None, (_why_unusable(record, params) for record in chosen)))
    fallbacks = Counter(filter(None, (point.plan.fallback for point in planned)))
    remarks = [f"{count} records are passed over: {why}" for why, count in unusable.items()]
    remarks += [f"{count} SHARP points are passed over: in the model, {why}" for why, count in fallbacks.items()]
    if len(points) < _FEWEST_POINTS:
        cause = f"a fit needs at least {_FEWEST_POINTS} measured, imported or published points"
        fix = "; ".join(remarks) or f"It reads the latency of {', '.join(params.collectives)}"
        raise InputError(f"{cause}, and there are {len(points)}", fix=f"{fix}.")

    first, origins = usable[0], " and ".join(dict.fromkeys(record.origin for record in usable))
    source = f"{len(points)} {origins} points of {first.target}"
    remarks += _caveats(usable, params)
    return Data(points, source, first.get("statistic") or "mean", first.get("buffer") or "host", remarks)


def _chosen(records: Sequence[Record], params: FitParams, target: str) -> list[Record]:
    """The latencies of one machine, all of one statistic and one kind of buffer."""
    latencies = [record for record in records if _is_observed_latency(record, params)]
    machine = params.of or (target if any(record.target == target for record in latencies) else None)
    of_machine = _only(latencies, "target", machine, option="of")
    of_statistic = _only(of_machine, "statistic", params.statistic, option="statistic")
    alike = _only(of_statistic, "buffer", params.buffer, option="buffer")
    return _only(alike, "run", params.run, option="run") if params.run else alike


def _is_observed_latency(record: Record, params: FitParams) -> bool:
    is_latency = record.kind.startswith("collectives.") and record.status == "ok" and bool(record.get("latency_s"))
    # A record with a `source` is a copy of another target's.
    is_observed = record.origin not in PREDICTIONS and not record.get("source")
    return is_latency and is_observed and record.get("collective") in (*params.collectives, None)


def _caveats(records: list[Record], params: FitParams) -> Iterator[str]:
    if busy := sum(record.get("busy_cores") is True for record in records):
        yield f"{busy} of the records shared their cores with other work"
    if any(not record.get("nodes") for record in records):
        yield "where a record gives no nodes, each rank is taken to have its own"
    if any(not record.get("offload") and not record.get("ran_on") for record in records) and not params.assume:
        yield "records that say nothing of SHARP are taken to be from the hosts"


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
    """Where it ran. None where it may have used SHARP, and neither its log nor the user says whether it did."""
    ran_on, asked = record.get("ran_on"), record.get("offload")
    if ran_on in ("sharp", "host"):
        return "sharp" if ran_on == "sharp" else "host"
    if ran_on or asked == "sharp":
        return params.assume
    return "host" if asked == "host" else params.assume or "host"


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


def _planned(records: list[Record], params: FitParams, fabric: Fabric) -> Iterator[Observation]:
    """The jobs that measured the same call on the same nodes make one point."""

    @cache
    def planner(ranks: int, nodes: int, communicators: int, node_list: str) -> Planner:
        network = build_network(fabric, nodes)
        chosen = choose_nodes(network, nodes, "packed", expand_hosts(node_list))
        return Planner(fabric, allocate(network, chosen, ranks, communicators, fabric.sockets))

    pools: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        # Only a site's fabric has names for its nodes.
        node_list = (record.get("node_list") or "") if fabric.topology == "site" else ""
        key = (_path(record, params), node_list, record.params["message_bytes"], *map(record.params.get, _SETTINGS))
        pools.setdefault(key, []).append(record)
    for (path, node_list, *_), jobs in pools.items():
        stated = {name: jobs[0].params.get(name) for name in ("message_bytes", *_SETTINGS)}
        ranks, communicators = jobs[0].params["ranks"], stated["communicators"] or 1
        plan = fastest_plan(planner(ranks, stated["nodes"] or ranks, communicators, node_list), _call(jobs[0], path))
        yield Observation(stated | {"offload": path}, plan, [job.metrics["latency_s"] for job in jobs])


def _call(record: Record, path: Offload) -> Call:
    asked: dict[str, Any] = {
        name: record.params.get(name) for name in ("collective", "message_bytes", "algorithm", *_KNOBS)
    }
    # What was granted counts, where the log gives it.
    asked["osts"] = asked["osts"] or record.get("granted_osts")
    asked["fragment"] = record.get("granted_fragment_bytes") or asked["fragment"]
    return Call(offload=path, **asked)
