"""Starts ranks and threads as an application would be, and judges where they may run."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from postmoore.core.context import Context
from postmoore.core.errors import RunError
from postmoore.core.hostlist import compress_hosts
from postmoore.core.launch import PYTHON
from postmoore.core.mpi import find_launcher, launching_host
from postmoore.core.records import WARNING, Label, Result
from postmoore.node.affinity.experiment import MASKS, AffinityParams
from postmoore.node.topology import Cpu

Masks = Sequence[Sequence[int]]  # of one rank's threads

_WARNINGS = {
    "crowded_threads": "{} threads must wait for a CPU",
    "overlapping_ranks": "{} ranks have masks that overlap",
    "idle_cores": "{} cores stay idle",
    "split_threads": "{} threads may move between NUMA nodes",
}


def run(params: AffinityParams, context: Context) -> Iterator[Result]:
    needs, log = params.resources(), context.folder / "log.txt"
    host = launching_host(context.host, find_launcher(context.host), params.rank_count, params.node_count)
    program = [PYTHON, "-P", "-m", "postmoore.node.affinity.masks", str(context.folder), str(params.threads)]
    outcome = replace(context, host=host).launch(program, output=log, resources=needs)
    files = list(context.folder.glob("*.rank"))
    ranks = sorted((json.loads(file.read_text()) for file in files), key=lambda rank: rank["rank"] or 0)
    for file in files:
        file.unlink()
    if outcome.problem:
        raise RunError(f"{host.launcher} {outcome.problem}: {' '.join(log.read_text(errors='replace').split())[:400]}")
    if len(ranks) != params.rank_count:
        raise RunError(f"{params.rank_count} ranks were asked for, and {len(ranks)} ran")
    params.check_nodes({rank["node"] for rank in ranks})
    # By machine, since emulated nodes share their CPUs.
    machines: dict[str, list[dict[str, Any]]] = {}
    for rank in ranks:
        machines.setdefault(rank["machine"], []).append(rank)
    totals: Counter[str] = Counter()
    for own in machines.values():
        totals.update(assess([Cpu(*cpu) for cpu in own[0]["cpus"]], [rank["masks"] for rank in own]))
    drawn = [
        {
            "node": compress_hosts(rank["node"] for rank in own),
            "cpus": own[0]["cpus"],
            "ranks": [{"rank": rank["rank"], "masks": rank["masks"]} for rank in own],
        }
        for own in machines.values()
    ]
    (context.folder / MASKS).write_text(json.dumps(drawn))
    labels: dict[str, Label] = {"node_list": compress_hosts(rank["node"] for rank in ranks)}
    labels["openmp"] = ranks[0]["runtime"] or "none found, so threads show their rank's mask"
    if doubts := [text.format(totals[name]) for name, text in _WARNINGS.items() if totals[name]]:
        labels[WARNING] = "; ".join(doubts)
    yield Result(metrics=dict(totals), labels=labels, artifacts={"masks": MASKS})


def assess(cpus: Sequence[Cpu], ranks: Sequence[Masks]) -> dict[str, int]:
    """Of one machine. The scheduler is taken to do the best that the masks allow."""
    known = {cpu.number: cpu for cpu in cpus}
    threads = [[known[number] for number in mask if number in known] for masks in ranks for mask in masks]
    reach = [{number for mask in masks for number in mask} for masks in ranks]
    claims = Counter(number for own in reach for number in own)
    return {
        "crowded_threads": len(threads) - _most_placed([{cpu.number for cpu in mask} for mask in threads]),
        "overlapping_ranks": sum(any(claims[number] > 1 for number in own) for own in reach),
        "idle_cores": len({cpu.core for cpu in cpus}) - _most_placed([{cpu.core for cpu in mask} for mask in threads]),
        "split_threads": sum(len({cpu.numa for cpu in mask}) > 1 for mask in threads),
    }


def _most_placed(choices: Sequence[set[int]]) -> int:
    """The most threads that can each have one of their choices alone."""
    rows, columns = zip(*((row, place) for row, own in enumerate(choices) for place in own), strict=True)
    return int((maximum_bipartite_matching(csr_array(([1] * len(rows), (rows, columns)))) >= 0).sum())
