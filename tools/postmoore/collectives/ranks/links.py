"""Which links to test, and which nodes to blame. Nodes are numbers here."""

from collections.abc import Mapping
from dataclasses import dataclass

from postmoore.collectives.ranks.job import PairTest

LATENCY_BYTES = 8

Pair = tuple[int, int]
Speed = tuple[float, float]  # latency and bandwidth


def schedule(nodes: int, partners: int) -> list[list[Pair]]:
    """The first rounds of a round-robin tournament. No node is twice in a round, and no pair meets twice."""
    seats = nodes + nodes % 2
    circle = seats - 1
    rounds = []
    # With an odd number, each round leaves one node out, so one more is needed.
    for turn in range(min(partners + nodes % 2, circle)):
        pairs = [(turn, circle), *(((turn + step) % circle, (turn - step) % circle) for step in range(1, seats // 2))]
        rounds.append([(min(pair), max(pair)) for pair in pairs if max(pair) < nodes])
    return rounds


def usual_speed(speeds: Mapping[Pair, Speed]) -> Speed:
    """The better quartile. One bad node of three spoils two of three links, and with them the median."""
    latencies, bandwidths = zip(*speeds.values(), strict=True)
    return sorted(latencies)[len(speeds) // 4], sorted(bandwidths, reverse=True)[len(speeds) // 4]


@dataclass(frozen=True)
class Diagnosis:
    slow_pairs: set[Pair]
    nodes: set[int]  # slow with every partner
    links: set[Pair]  # slow, though both ends are quick with others


def diagnose(speeds: Mapping[Pair, Speed], test: PairTest) -> Diagnosis:
    usual_latency, usual_bandwidth = usual_speed(speeds)
    slow = {
        pair
        for pair, (latency, bandwidth) in speeds.items()
        if latency > usual_latency * test.latency_factor or bandwidth * test.bandwidth_factor < usual_bandwidth
    }
    nodes = _ends(slow) - _ends(speeds.keys() - slow)
    return Diagnosis(slow, nodes, {pair for pair in slow if nodes.isdisjoint(pair)})


def second_opinions(speeds: Mapping[Pair, Speed], test: PairTest) -> list[Pair]:
    """Each suspect with two sound nodes. A sound node looks slow when all its partners happened to be."""
    suspects = diagnose(speeds, test).nodes
    sound = sorted(_ends(set(speeds)) - suspects)
    pairs = []
    for suspect in sorted(suspects):
        untested = [pair for node in sound if (pair := (min(node, suspect), max(node, suspect))) not in speeds]
        pairs += untested[:2]
    return pairs


def _ends(pairs: set[Pair]) -> set[int]:
    return {node for pair in pairs for node in pair}
