"""The sentence that a section of timings opens with: SHARP against the hosts, or else the fastest against the next."""

from collections.abc import Sequence

from postmoore.collectives.curves import describe, distinguishing
from postmoore.core.answers import counted, ranked, where_of
from postmoore.core.blocks import Answer, Value, grouped, span
from postmoore.core.output import show_setting
from postmoore.core.records import Record

_RIVALS = ("target", "source", "offload", "ran_on", "stack", "algorithm", "file", "run")
_SIZE = "message_bytes"


def subject_of(records: Sequence[Record], with_size: bool = True) -> str:
    """Such as `an allreduce of 4 B to 4 KiB on 127 nodes`."""
    name = str(records[0].get("collective") or "call").replace("_", " ")
    text = f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
    if with_size and (sizes := sorted({record.get(_SIZE) for record in records if record.get(_SIZE)})):
        text += " of " + " to ".join(dict.fromkeys(show_setting(size, "B") for size in (sizes[0], sizes[-1])))
    noun = "node" if all((record.get("nodes") or 0) > 1 for record in records) else "rank"
    if counts := sorted({record.get(f"{noun}s") for record in records} - {None}):
        text += " on " + f"{counts[0]:,} to " * (len(counts) > 1) + counted(counts[-1], noun)
    return text


def faster(records: Sequence[Record], metric: str) -> list[Value | str]:
    """With a word on what lies outside a model's calibration."""
    outside = [bool(record.get("extrapolated")) for record in records]
    doubt = ", by extrapolation" if all(outside) else ", partly by extrapolation" if any(outside) else ""
    is_gain = all(record.metrics[metric] > 1 for record in records)
    return [*span(records, metric), " faster" if is_gain else " as fast", doubt]


def answer(records: Sequence[Record]) -> list[Answer]:
    """None where no record has a time."""
    if gains := [record for record in records if "offload_speedup" in record.metrics]:
        return [_gain(gains)]
    timed = [record for record in records if "latency_s" in record.metrics]
    return [_time(timed)] if timed else []


def _gain(records: list[Record]) -> Answer:
    """Of the longest curve over sizes, or else over the number of nodes."""
    names = distinguishing(records, [_SIZE])
    if all(len(grouped(curve, [_SIZE])) == 1 for curve in grouped(records, names)):
        names = distinguishing(records, ["nodes", "ranks"]) + ["ranks"] * (len(grouped(records, ["nodes"])) == 1)
    curve = max(grouped(records, names), key=len)
    said = ["collective", "nodes", _SIZE, *["ranks"] * (curve[0].get("nodes") in (1, curve[0].get("ranks")))]
    where = where_of(describe(curve[0], [name for name in names if name not in said]))
    return Answer(f"SHARP makes {subject_of(curve)}{where} ", *faster(curve, "offload_speedup"), ".")


def _time(records: list[Record]) -> Answer:
    names = distinguishing(records, [_SIZE])
    rivals, others = [name for name in names if name in _RIVALS], [name for name in names if name not in _RIVALS]
    case = max(grouped(records, others), key=lambda case: len(grouped(case, rivals)))
    where = where_of(describe(case[0], [name for name in others if name not in ("collective", "nodes", "ranks")]))
    sizes = sorted(grouped(case, [_SIZE]), key=lambda same: same[0].get(_SIZE) or 0)
    first, *rest = max((ranked(same, "latency_s", rivals) for same in sizes), key=len)
    doubt = ", by extrapolation" * any(record.get("extrapolated") for record in (first, *rest[:1]))
    if rest:
        return Answer(
            f"For {subject_of([first])}{where}, the fastest is {describe(first, rivals)}: ",
            *(Value(first, "latency_s"), ", against ", Value(rest[0], "latency_s")),
            f" for {describe(rest[0], rivals)}{doubt}.",
        )
    curve = next(curve for curve in grouped(case, rivals) if first in curve)
    ends = sorted(ranked(curve, "latency_s", [_SIZE]), key=lambda record: record.get(_SIZE) or 0)
    subject = subject_of(curve, with_size=len(ends) == 1)
    lead = f"{subject[0].upper()}{subject[1:]}{where}{where_of(describe(first, rivals))} takes "
    if len(ends) == 1:
        return Answer(lead, Value(first, "latency_s"), f"{doubt}.")
    doubt = doubt or ", partly by extrapolation" * bool(ends[-1].get("extrapolated"))
    small, large = (f" for {show_setting(end.get(_SIZE) or 0, 'B')}" for end in (ends[0], ends[-1]))
    return Answer(lead, Value(ends[0], "latency_s"), f"{small}, and ", Value(ends[-1], "latency_s"), f"{large}{doubt}.")
