"""Starts ranks and threads as an application would be, and judges where they may run."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from postmoore.core.context import Context
from postmoore.core.errors import RunError
from postmoore.core.hostlist import compress_hosts
from postmoore.core.ranks import Ranks
from postmoore.core.records import WARNING, Label, Result
from postmoore.node.affinity.experiment import AffinityParams
from postmoore.node.topology import Cpu

Masks = Sequence[Sequence[int]]  # of one rank's threads

_MASKS = "masks.json"
_WARNINGS = {
    "crowded_threads": "{} threads must wait for a CPU",
    "overlapping_ranks": "{} ranks have masks that overlap",
    "idle_cores": "{} cores stay idle",
    "split_threads": "{} threads may move between NUMA nodes",
}


def run(params: AffinityParams, context: Context) -> Iterator[Result]:
    job, log = {"threads": params.threads}, context.folder / "log.txt"
    reply = Ranks(context, params.resources()).start("postmoore.node.affinity.masks", job, log)
    if reply.problem:
        raise RunError(reply.problem)
    ranks = sorted(reply.answers, key=lambda rank: rank["rank"] or 0)
    if len(ranks) != params.rank_count:
        raise RunError(f"{params.rank_count} ranks were asked for, and {len(ranks)} ran")
    params.check_nodes({rank["node"] for rank in ranks})
    # By machine, since emulated nodes share their CPUs.
    machines: dict[str, list[dict[str, Any]]] = {}
    for rank in ranks:
        machines.setdefault(rank["machine"], []).append(rank)
    totals: Counter[str] = Counter()
    drawn = []
    for on_machine in machines.values():
        cpus, node = on_machine[0]["cpus"], compress_hosts(rank["node"] for rank in on_machine)
        totals.update(assess([Cpu(*cpu) for cpu in cpus], [rank["masks"] for rank in on_machine]))
        masks = [{"rank": rank["rank"], "masks": rank["masks"]} for rank in on_machine]
        drawn.append({"node": node, "cpus": cpus, "ranks": masks})
    (context.folder / _MASKS).write_text(json.dumps(drawn))
    labels: dict[str, Label] = {"node_list": compress_hosts(rank["node"] for rank in ranks)}
    labels["openmp"] = ranks[0]["runtime"] or "none found, so threads show their rank's mask"
    if doubts := [text.format(totals[name]) for name, text in _WARNINGS.items() if totals[name]]:
        labels[WARNING] = "; ".join(doubts)
    yield Result(metrics=dict(totals), labels=labels, artifacts={"masks": _MASKS})


def assess(cpus: Sequence[Cpu], ranks: Sequence[Masks]) -> dict[str, int]:
    """Of one machine. The scheduler is taken to do the best that the masks allow."""
    known = {cpu.number: cpu for cpu in cpus}
    threads = [[known[number] for number in mask if number in known] for masks in ranks for mask in masks]
    reach = [{number for mask in masks for number in mask} for masks in ranks]
    claims = Counter(number for numbers in reach for number in numbers)
    return {
        "crowded_threads": len(threads) - _most_placed([{cpu.number for cpu in mask} for mask in threads]),
        "overlapping_ranks": sum(any(claims[number] > 1 for number in numbers) for numbers in reach),
        "idle_cores": len({cpu.core for cpu in cpus}) - _most_placed([{cpu.core for cpu in mask} for mask in threads]),
        "split_threads": sum(len({cpu.numa for cpu in mask}) > 1 for mask in threads),
    }


def _most_placed(choices: Sequence[set[int]]) -> int:
    """The most threads that can each have one of their choices alone."""
    rows, columns = zip(*((row, place) for row, places in enumerate(choices) for place in places), strict=True)
    return int((maximum_bipartite_matching(csr_array(([1] * len(rows), (rows, columns)))) >= 0).sum())
