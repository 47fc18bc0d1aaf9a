"""app.replay: one record, with the run time, where it goes, and what would shorten it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from postmoore.app.replay.bounds import bounds
from postmoore.app.replay.details import critical_metrics, write_timeline
from postmoore.app.replay.job import place, speed_of
from postmoore.app.replay.metrics import SPLIT
from postmoore.app.replay.params import ReplayParams
from postmoore.app.replay.simulation import Case, Outcome, Simulation
from postmoore.app.replay.speeds import ASSUMED_DEVICE, direct_from, seen_sizes
from postmoore.app.replay.switches import plan_of
from postmoore.app.replay.what_if import add_gains, add_sharp
from postmoore.app.trace.format import Trace
from postmoore.app.trace.mpip import Profile
from postmoore.app.trace.sources import opened
from postmoore.app.trace.summary import Summary
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import LEFT_OUT, WARNING, Result
from postmoore.core.units import format_quantity
from postmoore.models.fabric.allocation import Allocation
from postmoore.models.fabric.facet import Fabric, Offload
from postmoore.models.fabric.planning import Planner
from postmoore.models.fabric.trust import why_extrapolated

_TIMELINE = "timeline.json"
# A smaller share of the time on unseen sizes is reported, and does not make the whole an extrapolation.
_NEGLIGIBLE_PERCENT = 1.0


def run(params: ReplayParams, context: Context) -> Iterator[Result]:
    if context.repeat:
        yield Result(status="skipped", message="a replay is the same each time: remove `repeats`")
        return
    fabric: Fabric = context.target.facet("fabric")
    asked = params.offload or ("host" if fabric.assumes_sharp or fabric.sharp is False else "sharp")
    speed, speed_source = speed_of(params, context.target.name)
    case = Case(fabric, "host" if fabric.sharp is False else asked, speed)
    with opened(params.trace, context.folder) as source:
        job = place(params, fabric, source.ranks)
        if isinstance(source, Trace):
            result = _replayed(params, source, job, case, context.folder)
        else:
            result = _bounded(params, source, job, case)
    result.params = {"offload": asked, "ranks": job.ranks, "nodes": job.nodes}
    result.params |= {} if params.speed_from else dict.fromkeys(["speed_metric", "speed_where"])
    result.metrics["node_speed"], result.labels["node_speed_source"] = speed, speed_source
    notes = [*job.network.remarks, *["system noise is not replayed"] * (fabric.noise_rate * fabric.noise_duration > 0)]
    _extend(result, "note", notes)
    _extend(result, LEFT_OUT, [job.network.ledger.summary()] if job.network.ledger else [])
    _extend(
        result, WARNING, ["collectives stay on the hosts, as the switches do not aggregate"] * (asked != case.offload)
    )
    if case.offload == "sharp" and fabric.assumes_sharp:
        result.labels["sharp_assumed"] = True
        _extend(result, WARNING, ["SHARP is assumed, as the fabric does not say `sharp: true` or `sharp: false`"])
    yield result


def _extend(result: Result, label: str, texts: list[str]) -> None:
    if text := "; ".join(filter(None, [str(result.labels.get(label, "")), *texts])):
        result.labels[label] = text


def _bounded(params: ReplayParams, profile: Profile, job: Allocation, case: Case) -> Result:
    if params.buffers != "host":
        raise InputError("a profile has no single messages, so it cannot be replayed with device buffers")
    labels = {"trace_of": f"the mpiP report {profile.ledger.file.name}", "bounds_only": True, "extrapolated": True}
    labels[WARNING] = "these are bounds and no prediction, as a profile has no order and no peers"
    metrics = bounds(profile, job, case.fabric, case.offload, case.speed)
    return Result(origin="modelled", metrics=metrics, labels=labels | profile.ledger.labels())


def _replayed(params: ReplayParams, trace: Trace, job: Allocation, case: Case, folder: Path) -> Result:
    if trace.about.partial and not params.partial:
        cause = f"the trace is partial: {trace.about.partial}"
        raise InputError(cause, file=params.trace, fix="Record it again, or replay what there is with `--partial`.")
    summary = Summary(trace)
    simulation = Simulation(summary, job, case.fabric, params.buffers)
    outcome = simulation.run(case, in_detail=True)
    write_timeline(outcome, trace, folder / _TIMELINE)
    seconds = outcome["seconds"]
    metrics = {"time_s": seconds} | {
        name: total / trace.ranks for name, total in zip(SPLIT, outcome["totals"], strict=True)
    }
    metrics |= critical_metrics(outcome) | (summary.unreplayed() if summary.unreplayed_calls.any() else {})
    ends = [
        seconds,
        *(
            simulation.seconds(replace(case, host_error=end, switch_error=end * (case.offload == "sharp")))
            for end in (-1, 1)
        ),
    ]
    result = Result(metrics=metrics, intervals={"time_s": (min(ends), max(ends))}, artifacts={"timeline": _TIMELINE})
    if params.what_if and seconds:
        add_sharp(result, simulation, case, params.sharp_premium)
        add_gains(result, simulation, case)
    if params.buffers != "host" and (size := direct_from(case.fabric)):
        result.metrics["direct_from_bytes"] = size

    uses_switches = case.offload == "sharp" or params.what_if
    doubts = _extrapolations(simulation, case, metrics["unseen_sizes_percent"])
    notes = [f"SHARP is not used where {why}" for why in simulation.switches.fallbacks] if uses_switches else []
    notes += ["SHARP's effect is untested on hardware"] * (uses_switches and bool(simulation.switches.plans))
    warnings = [f"the time is extrapolated, as {doubt}" for doubt in doubts]
    result.labels |= summary.labels([*warnings, *_other_doubts(simulation, outcome)], notes)
    result.labels["extrapolated"] = bool(doubts or trace.about.partial)
    return result


def _extrapolations(simulation: Simulation, case: Case, unseen_percent: float) -> list[str]:
    fabric, plans = case.fabric, list(filter(None, [simulation.typical_plan]))
    paths: list[Offload] = ["host"]
    if case.offload == "sharp" and (offloaded := list(simulation.switches.plans.values())):
        paths.append("sharp")
        largest, (low, high) = max(offloaded, key=lambda plan: plan.job.nodes), seen_sizes(fabric, "sharp")
        size = int(min(max(largest.call.message_bytes, low, 8), high)) if low <= high else 8
        plans.append(plan_of(Planner(fabric, largest.job), "allreduce", size, "sharp"))
    doubts = list(dict.fromkeys(filter(None, (why_extrapolated(plan, fabric) for plan in plans))))
    if simulation.buffers != "host":
        doubts.append("no fit sees copies to and from a device")
    if fabric.calibration and unseen_percent >= _NEGLIGIBLE_PERCENT:
        highest = max(seen_sizes(fabric, path)[1] for path in paths)
        reach = f", whose largest was {format_quantity(highest, 'B')}" if highest > 0 else ""
        doubts.append(f"{unseen_percent:.0f}% of it rests on sizes outside those of the fit{reach}")
    return doubts


def _other_doubts(simulation: Simulation, outcome: Outcome) -> Iterator[str]:
    if outcome["stuck"]:
        yield f"{len(outcome['stuck']):,} ranks wait for calls that the trace lacks, and stop there"
    elif outcome["has_unreceived"]:
        yield "some messages are never received"
    assumed = [name for name in ASSUMED_DEVICE if getattr(simulation.fabric, name) is None]
    if simulation.buffers != "host" and assumed:
        yield f"round figures are assumed for {', '.join(assumed)}"
