"""collectives.model: a prediction for each size and path, and an application's speed-up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from postmoore.collectives.family import add_remark
from postmoore.collectives.model.experiment import MAX_RANKS, ModelParams
from postmoore.collectives.model.rounding import rounding_of
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.hostlist import expand_hosts
from postmoore.core.records import Label, Result
from postmoore.core.targets import Target
from postmoore.models.fabric.allocation import Allocation, allocate, choose_nodes
from postmoore.models.fabric.corrections import correction_factors
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.build import build_network
from postmoore.models.fabric.latency import Clock, Floats, fastest_plan
from postmoore.models.fabric.noise import noise_delay, skew_delay
from postmoore.models.fabric.planning import Call, Plan, Planner
from postmoore.models.fabric.trust import interval_factors, why_extrapolated

_MOST_ROUNDING_RANKS = 1024
_SHARP_KNOBS = ("osts", "fragment", "multicast", "channels")

# No fit has seen noise, so its interval is taken to run from half to twice its value.
_NOISE_FACTOR = 2

# A row for each of those three amounts of noise, with the low end, value and high end of the rest.
Spans = Floats


def check(params: ModelParams, target: Target) -> None:
    _allocation(params, target.facet("fabric"))


def run(params: ModelParams, context: Context) -> Iterator[Result]:
    if context.repeat:
        # Equal repeats would stand in for the interval, and make the prediction look exact.
        yield Result(status="skipped", message="a prediction is the same each time: remove `repeats`")
    else:
        yield from predict(params, context.target.facet("fabric"))


def predict(params: ModelParams, fabric: Fabric) -> Iterator[Result]:
    fabric = fabric if params.noise else fabric.model_copy(update={"noise_rate": 0.0})
    job, nodes = _allocation(params, fabric)
    planner, paths = Planner(fabric, job), ("host", "sharp") if params.offload == "both" else (params.offload,)
    predictions: dict[str, list[_Prediction]] = {}
    roundings: dict[str, dict[str, float]] = {}
    for path in paths:
        plans = [fastest_plan(planner, _call(params, collective, size, path)) for collective, size in params.calls]
        clock = Clock(plans)
        quiet = clock.seconds(fabric) * correction_factors(plans, fabric)
        figures = zip(plans, quiet, clock.on_cores(fabric), interval_factors(plans, fabric), strict=True)
        predictions[path] = [_Prediction(params, fabric, nodes, *each) for each in figures]
        for number, prediction in enumerate(predictions[path]):
            result = prediction.result(predictions["host"][number] if path != paths[0] else None)
            if params.rounding:
                if prediction.plan.algorithm not in roundings:
                    roundings[prediction.plan.algorithm] = rounding_of(prediction.plan, params.chosen_datatype)
                result.metrics |= roundings[prediction.plan.algorithm]
            yield result
    if params.mix:
        yield from _application(params, predictions)


def _call(params: ModelParams, collective: str, size: int, offload: Any) -> Call:
    return Call(
        collective=collective,
        message_bytes=size,
        offload=offload,
        datatype=None if collective == "barrier" else params.chosen_datatype,
        op=params.op if collective == "allreduce" else None,
        algorithm=params.algorithm,
        **params.model_dump(include=set(_SHARP_KNOBS)),
    )


def _allocation(params: ModelParams, fabric: Fabric) -> tuple[Allocation, int]:
    """With the number of nodes of all communicators."""
    names, each = list(dict.fromkeys(expand_hosts(params.node_list or ""))), params.ranks_per_node
    nodes = params.nodes or len(names) or (params.ranks and -(-params.ranks // (each or 1)))
    if not nodes and fabric.calibration:
        largest = max(fabric.calibration.covers, key=lambda seen: seen.nodes)
        nodes, each = largest.nodes, each or largest.ranks_per_node
    network = build_network(fabric, nodes)
    nodes = nodes or network.nodes
    ranks = params.ranks or nodes * (each or 1)
    faults = {
        f"the node list has {len(names):,} nodes, not {nodes:,}": names and len(names) != nodes,
        f"{ranks:,} ranks cannot fill {nodes:,} nodes": ranks < nodes,
        f"{nodes:,} nodes with {each} ranks each do not make {ranks:,} ranks": params.ranks_per_node
        and nodes * params.ranks_per_node != ranks,
        f"{ranks:,} ranks are more than the limit of {MAX_RANKS:,}": ranks > MAX_RANKS,
        "a collective needs at least 2 ranks": ranks < 2,
        f"{ranks:,} ranks do not split into {params.communicators} equal communicators of at least 2": ranks
        % params.communicators
        or ranks < 2 * params.communicators,
        f"rounding is found for up to {_MOST_ROUNDING_RANKS:,} ranks": params.rounding
        and ranks > _MOST_ROUNDING_RANKS * params.communicators,
    }
    if fault := next((text for text, applies in faults.items() if applies), None):
        raise InputError(fault)
    chosen = choose_nodes(network, nodes, params.placement, names)
    return allocate(network, chosen, ranks, params.communicators, fabric.sockets), nodes


@dataclass(frozen=True)
class _Prediction:
    params: ModelParams
    fabric: Fabric
    nodes: int
    plan: Plan
    quiet: float
    on_cores: float
    factor: float

    @property
    def is_noisy(self) -> bool:
        return self.fabric.noise_rate * self.fabric.noise_duration > 0

    def noise(self, computing: float = 0.0) -> float:
        """`computing` is the time since the last collective, in which the cores drift apart."""
        fabric = self.fabric
        return noise_delay(fabric.noise_rate, fabric.noise_duration, self.on_cores + computing, self.plan.job.ranks)

    def spans(self, computing: float = 0.0) -> Spans:
        skew = skew_delay(self.params.skew, self.plan.job.ranks, self.plan.call.collective)
        noise = self.noise(computing) * np.array([[1 / _NOISE_FACTOR], [1], [_NOISE_FACTOR]])
        return np.asarray(self.quiet * np.array([1 / self.factor, 1, self.factor]) + skew + noise)

    def doubt(self) -> str | None:
        unchecked = "system noise" if self.is_noisy else "skew" if self.params.skew else None
        return why_extrapolated(self.plan, self.fabric) or (unchecked and f"the fit saw no {unchecked}")

    def coordinates(self) -> dict[str, Any]:
        """As `collectives run` gives them, so that the rows match."""
        call, job, fit = self.plan.call, self.plan.job, self.fabric.calibration
        params = {name: getattr(call, name) for name in ("collective", "message_bytes", "offload", "datatype", "op")}
        params |= {"ranks": job.ranks * job.communicators, "nodes": self.nodes, "skew": self.params.skew or None}
        params |= {"communicators": job.communicators if job.communicators > 1 else None}
        params |= {"buffer": fit.buffer if fit else "host"}
        params |= {"statistic": fit.statistic if fit and not self.is_noisy else "mean"}
        usual = {"noise": self.params.noise, "placement": self.params.placement == "packed"}
        return params | dict.fromkeys(
            ["sizes", "rounding", "ranks_per_node", *(name for name, is_usual in usual.items() if is_usual)]
        )

    def result(self, on_hosts: "_Prediction | None") -> Result:
        plan, spans, tree = self.plan, self.spans(), self.plan.aggregation
        result = Result(params=self.coordinates(), labels=_labels([self, *filter(None, [tree and on_hosts])]))
        result.labels |= {"ran_on": plan.path, "algorithm_ran": plan.algorithm}
        _add(result, "latency_s", spans)
        result.metrics |= {"noise_s": self.noise()} if self.is_noisy else {}
        if tree:
            result.labels |= {"tree_levels": (tree.switches + 1) // 2, "fan_in": tree.fan_in, "granted_osts": tree.osts}
            if tree.osts < (plan.call.osts or self.fabric.osts):
                add_remark(result.labels, f"each communicator gets only {tree.osts} outstanding operations", "note")
        if tree and on_hosts:
            _add(result, "offload_speedup", _ratio(on_hosts.spans(), spans))
        if plan.fallback:
            result.labels |= {"offload_evidence": "fell back", "offload_reason": plan.fallback}
        return result


def _labels(parts: list[_Prediction]) -> dict[str, Label]:
    """A figure is as doubtful as any of its parts."""
    doubts = list(dict.fromkeys(filter(None, (part.doubt() for part in parts))))
    labels: dict[str, Label] = {"extrapolated": bool(doubts)}
    if doubts:
        add_remark(labels, f"extrapolated: {'; '.join(doubts)}")
    for reason in dict.fromkeys(filter(None, (part.plan.fallback for part in parts))):
        add_remark(labels, f"falls back to the hosts: {reason}")
    if parts[0].fabric.assumes_sharp and any(part.plan.aggregation for part in parts):
        labels["sharp_assumed"] = True
        add_remark(labels, "SHARP is assumed, as the target does not say `sharp: true` or `sharp: false`", "note")
    network = parts[0].plan.job.network
    for remark in network.remarks:
        add_remark(labels, remark, "note")
    return labels | (network.ledger.labels() if network.ledger else {})


def _add(result: Result, metric: str, spans: Spans) -> None:
    low, value, high = float(spans.min()), float(spans[1, 1]), float(spans.max())
    result.metrics[metric], result.intervals[metric] = value, (low, high)
    if metric.endswith("_s"):
        result.metrics |= {"lower_bound_s": low, "upper_bound_s": high}


def _ratio(above: Spans, below: Spans) -> Spans:
    """Both sides suffer the same noise."""
    return above / below[:, ::-1]


def _application(params: ModelParams, predictions: dict[str, list[_Prediction]]) -> Iterator[Result]:
    """The calls are taken to be evenly spread over the computation, and not to overlap it."""
    counts, compute = list((params.mix or {}).values()), params.compute or 0.0
    totals = {}
    for path, of_path in predictions.items():
        totals[path] = compute + np.tensordot(counts, [each.spans(compute / sum(counts)) for each in of_path], 1)
        coordinates = of_path[0].coordinates() | {"collective": "mix", "message_bytes": None}
        result = Result(params=coordinates, labels=_labels([*predictions["host"], *of_path]))
        _add(result, "application_s", totals[path])
        result.metrics["collective_fraction"] = 1 - compute / result.metrics["application_s"]
        if path == "sharp":
            _add(result, "application_speedup", _ratio(totals["host"], totals["sharp"]))
        yield result
