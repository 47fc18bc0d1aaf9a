"""The timeline and the critical path of a replay. docs/formats.md specifies the file."""

import json
import math
from pathlib import Path

import numpy as np

from postmoore.app.replay.simulation import Outcome
from postmoore.app.trace.format import Trace

_MOST_HOPS = 200


def critical_metrics(outcome: Outcome) -> dict[str, float]:
    _, _, began, ended, _, is_unseen = outcome["critical_path"].reshape(-1, 6).T
    whole, transfer = outcome["seconds"], float((ended - began).sum())
    unseen = 100 * float((ended - began) @ is_unseen) / (whole or 1)
    return {
        "critical_compute_s": max(whole - transfer, 0),
        "critical_transfer_s": transfer,
        "unseen_sizes_percent": unseen,
    }


def write_timeline(outcome: Outcome, trace: Trace, path: Path) -> None:
    hops, names = outcome["critical_path"].reshape(-1, 6), trace.about.names
    seconds = hops[:, 3] - hops[:, 2]
    by_call = np.bincount(hops[:, 4].astype(int), seconds)
    longest = np.sort(np.argsort(-seconds, kind="stable")[:_MOST_HOPS])
    bins, rows = math.ceil(outcome["seconds"] / outcome["bin_seconds"]), len(outcome["timeline"])
    firsts = [-(-row * trace.ranks // rows) for row in range(rows + 1)]
    details = {
        "version": 1,
        "time_s": outcome["seconds"],
        "bin_s": outcome["bin_seconds"],
        "timeline": [
            {"ranks": [firsts[row], firsts[row + 1] - 1], "seconds": states[:bins]}
            for row, states in enumerate(outcome["timeline"])
        ],
        "critical_path": {
            "last_rank": outcome["last_rank"],
            "hops": len(hops),
            "seconds_by_call": {names[call]: by_call[call] for call in np.argsort(-by_call) if by_call[call]},
            "longest": [
                {"from": int(source), "to": int(rank), "began_s": began, "ended_s": ended, "call": names[int(call)]}
                for source, rank, began, ended, call, _ in hops[longest].tolist()
            ],
        },
    }
    path.write_text(json.dumps(details))
