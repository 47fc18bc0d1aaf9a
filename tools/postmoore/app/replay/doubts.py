"""What a replay's numbers rest on that no measurement backs."""

from collections.abc import Iterator
from dataclasses import replace

from postmoore.app.replay.details import critical_metrics
from postmoore.app.replay.simulation import Case, Outcome, Simulation
from postmoore.app.replay.speeds import ASSUMED_DEVICE, seen_sizes
from postmoore.app.replay.switches import plan_of
from postmoore.app.trace.format import Op
from postmoore.core.units import format_quantity
from postmoore.models.fabric.facet import Fabric, Offload
from postmoore.models.fabric.planning import STREAMING_FROM, Planner
from postmoore.models.fabric.trust import why_extrapolated

# A smaller share of the time on unseen sizes is reported, and does not make the whole an extrapolation.
_NEGLIGIBLE_PERCENT = 1.0
_OF_A_MESSAGE = {"message_latency": "s", "eager_bandwidth": "B/s", "stream_bandwidth": "B/s"}


def extrapolations(simulation: Simulation, case: Case, outcome: Outcome, subject: str = "it") -> list[str]:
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
    unseen_percent = critical_metrics(outcome)["unseen_sizes_percent"]
    if fabric.calibration and unseen_percent >= _NEGLIGIBLE_PERCENT:
        highest = max(seen_sizes(fabric, path)[1] for path in paths)
        reach = f", whose largest was {format_quantity(highest, 'B')}" if highest > 0 else ""
        doubts.append(f"{unseen_percent:.0f}% of {subject} rests on sizes outside those of the fit{reach}")
    return doubts


def extrapolations_of_other_path(simulation: Simulation, case: Case) -> list[str]:
    """SHARP's gain is a ratio of two replays, so it also rests on the one that was not asked for."""
    if not simulation.switches.plans:
        return []
    other = replace(case, offload="host" if case.offload == "sharp" else "sharp")
    subject = "the time with SHARP" if other.offload == "sharp" else "the time on the hosts"
    return extrapolations(simulation, other, simulation.run(other, in_detail=True), subject)


def other_doubts(simulation: Simulation, outcome: Outcome, uses_switches: bool) -> Iterator[str]:
    fabric, is_spread = simulation.fabric, simulation.job.nodes > 1
    if outcome["stuck"]:
        yield f"{len(outcome['stuck']):,} ranks wait for calls that the trace lacks, and stop there"
    elif outcome["has_unreceived"]:
        yield "some messages are never received"
    assumed = [name for name in ASSUMED_DEVICE if getattr(fabric, name) is None]
    if simulation.buffers != "host" and assumed:
        yield f"round figures are assumed for {', '.join(assumed)}"
    if is_spread and (usual := _left_at_default(fabric)):
        listed = ", ".join(
            f"`{name}` ({format_quantity(getattr(fabric, name), _OF_A_MESSAGE[name])})" for name in usual
        )
        is_held_back = "stream_bandwidth" in usual and (fabric.link_bandwidth or 0) > fabric.stream_bandwidth
        yield f"round figures for InfiniBand EDR stand for {listed}" + ", so no rank fills its link" * is_held_back
    is_long = any(op == Op.ALLREDUCE and size >= STREAMING_FROM for _, op, size in simulation.summary.offloadable)
    if uses_switches and is_spread and is_long and not fabric.streaming_bandwidth:
        yield "SHARP is taken not to stream long reductions as newer switches do, for want of a `streaming_bandwidth`"


def _left_at_default(fabric: Fabric) -> list[str]:
    names = [] if fabric.calibration else _OF_A_MESSAGE
    return [name for name in names if getattr(fabric, name) == Fabric.model_fields[name].default]
