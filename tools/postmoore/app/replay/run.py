"""app.replay: one record, with the run time, where it goes, and what would shorten it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from postmoore.app.replay.bounds import bounds
from postmoore.app.replay.details import critical_metrics, write_timeline
from postmoore.app.replay.doubts import extrapolations, extrapolations_of_other_path, other_doubts
from postmoore.app.replay.job import place, speed_of
from postmoore.app.replay.metrics import GAINS, SPLIT
from postmoore.app.replay.params import ReplayParams
from postmoore.app.replay.simulation import Case, Simulation
from postmoore.app.replay.speeds import direct_from
from postmoore.app.replay.what_if import add_gains, add_sharp
from postmoore.app.trace.format import Trace
from postmoore.app.trace.mpip import Profile
from postmoore.app.trace.sources import opened
from postmoore.app.trace.summary import Summary
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import LEFT_OUT, WARNING, Result
from postmoore.models.fabric.allocation import Allocation
from postmoore.models.fabric.facet import Fabric

_TIMELINE = "timeline.json"
_SLOWER = 0.9999  # a speed-up that shows as less than 1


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
    if params.ranks_per_node and job.ranks % params.ranks_per_node:
        fullest = -(-job.ranks // job.nodes)
        notes.append(f"the ranks are shared out evenly, so the fullest node has {fullest:,}")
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
    if params.sharp_premium is not None:
        cause = "a profile gives only bounds, so it cannot say whether SHARP is worth its price"
        raise InputError(cause, fix="Record the program, or leave out `sharp_premium`.")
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
    doubts, of_gain = extrapolations(simulation, case, outcome), []
    if params.what_if and seconds:
        of_gain = [doubt for doubt in extrapolations_of_other_path(simulation, case) if doubt not in doubts]
        add_sharp(result, simulation, case, params.sharp_premium)
        add_gains(result, simulation, case)
    if params.buffers != "host" and (size := direct_from(case.fabric)):
        result.metrics["direct_from_bytes"] = size

    uses_switches = case.offload == "sharp" or params.what_if
    notes = [f"SHARP is not used where {why}" for why in simulation.switches.fallbacks] if uses_switches else []
    notes += ["SHARP's effect is untested on hardware"] * (uses_switches and bool(simulation.switches.plans))
    warnings = [f"the time is extrapolated, as {doubt}" for doubt in doubts]
    warnings += [f"SHARP's gain is extrapolated, as {doubt}" for doubt in of_gain]
    if any(result.metrics.get(name, 1) < _SLOWER for name in GAINS):
        notes.append("a speed-up is below 1, as messages that come sooner can queue in a worse order")
    result.labels |= summary.labels([*warnings, *other_doubts(simulation, outcome, uses_switches)], notes)
    result.labels["extrapolated"] = bool(doubts or of_gain or trace.about.partial)
    return result
