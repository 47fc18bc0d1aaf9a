"""app.describe: a record for the whole trace, and one for each call, class of sizes and busiest pair."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from postmoore.app.trace.format import Trace
from postmoore.app.trace.mpip import Profile
from postmoore.app.trace.params import TraceParams
from postmoore.app.trace.sources import opened
from postmoore.app.trace.summary import Summary
from postmoore.core.context import Context
from postmoore.core.records import PART, Result

_MATRIX = "matrix.csv"
_BUSIEST_PAIRS = 8


def run(params: TraceParams, context: Context) -> Iterator[Result]:
    with opened(params.trace, context.folder) as source:
        if isinstance(source, Trace):
            for result in _of_trace(Summary(source), context.folder):
                yield result.model_copy(update={"origin": source.about.origin})
        else:
            yield from _of_profile(source)


def _of_trace(summary: Summary, folder: Path) -> Iterator[Result]:
    trace, side = summary.trace, len(summary.matrix)
    firsts = [-(-block * trace.ranks // side) for block in range(side + 1)]
    blocks = [f"{first}" + f" to {end - 1}" * (end - first > 1) for first, end in pairwise(firsts)]
    rows = [["from\\to", *blocks]]
    rows += [[name, *map(str, row)] for name, row in zip(blocks, summary.matrix.tolist(), strict=True)]
    (folder / _MATRIX).write_text("".join(",".join(row) + "\n" for row in rows))
    yield Result(
        params={PART: "total"}, metrics=summary.totals(), labels=summary.labels(), artifacts={"matrix": _MATRIX}
    )

    for call in sorted(np.flatnonzero(summary.calls), key=lambda call: -summary.seconds[call]):
        metrics = {"calls": summary.calls[call], "call_s": summary.seconds[call] / trace.ranks}
        metrics |= {"messages": summary.messages[call], "sent_bytes": summary.sent_bytes[call]}
        metrics |= {"unreplayed_calls": summary.unreplayed_calls[call]}
        yield _part("call", {"call": trace.about.names[call]}, metrics)
    for number in np.flatnonzero(summary.messages_by_size + summary.collectives_by_size).tolist():
        metrics = {"messages": summary.messages_by_size[number], "sent_bytes": summary.bytes_by_size[number]}
        yield _part(
            "size", {"up_to_bytes": 2**number // 2}, metrics | {"collectives": summary.collectives_by_size[number]}
        )
    for place in np.argsort(-summary.matrix, axis=None, kind="stable")[:_BUSIEST_PAIRS]:
        if sent := summary.matrix.flat[place]:
            yield _part("pair", {"pair": f"{blocks[place // side]} → {blocks[place % side]}"}, {"sent_bytes": sent})


def _part(part: str, params: dict[str, object], metrics: dict[str, float]) -> Result:
    return Result(params={PART: part} | params, metrics={name: value for name, value in metrics.items() if value})


def _of_profile(profile: Profile) -> Iterator[Result]:
    calls: dict[str, Counter[str]] = defaultdict(Counter)
    for site in profile.sites.values():
        figures = {"calls": site.calls, "call_s": site.seconds / profile.ranks}
        figures |= {"messages": site.calls, "sent_bytes": round(site.sent_bytes)} if site.is_send else {}
        figures |= {"collectives": site.calls} if site.collective else {}
        calls[f"MPI_{site.name}"].update(figures)
    run_s, mpi_s = sum(profile.run_seconds.values()), sum(profile.mpi_seconds.values())
    totals: dict[str, float] = {"ranks": profile.ranks, "recorded_s": max(profile.run_seconds.values())}
    totals |= {
        name: sum(c[name] for c in calls.values()) for name in ("calls", "messages", "sent_bytes", "collectives")
    }
    totals |= {"compute_s": (run_s - mpi_s) / profile.ranks, "mpi_s": mpi_s / profile.ranks}
    totals |= {"mpi_percent": 100 * mpi_s / (run_s or 1)}
    note = "a profile has no peers and no order, and its bytes are rounded to four digits"
    labels = {"trace_of": f"the mpiP report {profile.ledger.file.name}", "note": note} | profile.ledger.labels()
    yield Result(params={PART: "total"}, metrics=totals, labels=labels)
    for name, metrics in sorted(calls.items(), key=lambda item: -item[1]["call_s"]):
        yield _part("call", {"call": name}, dict(metrics))
