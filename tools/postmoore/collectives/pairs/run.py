"""collectives.pairs: names the slow nodes and links."""

from collections.abc import Iterator
from statistics import median

from postmoore.collectives.launcher import Launcher
from postmoore.collectives.pairs.experiment import PairsParams
from postmoore.collectives.ranks import links
from postmoore.collectives.ranks.job import Benchmark, Job, PairTest
from postmoore.core.context import Context
from postmoore.core.hostlist import compress_hosts
from postmoore.core.records import Result

_HOSTS = "slow-nodes.txt"


def run(params: PairsParams, context: Context) -> Iterator[Result]:
    test = PairTest(params.partners, params.latency_factor, params.bandwidth_factor, params.size)
    launcher = Launcher(context, params.nodes, params.nodes)
    reply = launcher.start(Job("pairs", Benchmark(budget_s=params.budget), pair_test=test), "pairs")
    machine = reply.checked()

    latencies: dict[links.Pair, list[float]] = {}
    bandwidths: dict[links.Pair, list[float]] = {}
    for answer in reply.of_type("pair"):
        pair = tuple(answer["pair"])
        # A pair that was measured again keeps its better figures.
        if pair not in latencies or median(answer["latencies"]) < median(latencies[pair]):
            latencies[pair] = answer["latencies"]
        if pair not in bandwidths or median(answer["bandwidths"]) > median(bandwidths[pair]):
            bandwidths[pair] = answer["bandwidths"]
    speeds = {pair: (median(latencies[pair]), median(bandwidths[pair])) for pair in sorted(latencies)}
    found = links.diagnose(speeds, test)

    def hosts(ranks: set[int] | links.Pair) -> str:
        return compress_hosts(machine.nodes[rank] for rank in ranks)

    def result(name: str, speed: links.Speed) -> Result:
        place = {"collective": "p2p_latency", "ranks": 2, "message_bytes": links.LATENCY_BYTES, "pair": name}
        metrics = {"latency_s": speed[0], "bandwidth_bytes_per_s": speed[1]}
        return Result(params=place, labels=launcher.labels(machine), metrics=metrics)

    for pair, speed in speeds.items():
        row = result(hosts(pair), speed)
        verdict = "slow link" if pair in found.links else "slow node" if pair in found.slow_pairs else "usual"
        row.labels |= {"verdict": verdict, "node_list": hosts(pair)}
        row.samples = {"latency_s": latencies[pair], "bandwidth_bytes_per_s": bandwidths[pair]}
        yield row

    (context.folder / _HOSTS).write_text(hosts(found.nodes) + "\n")
    summary = result("all", links.usual_speed(speeds))
    summary.metrics |= {"slow_node_count": len(found.nodes), "slow_link_count": len(found.links)}
    summary.labels |= {"slow_nodes": hosts(found.nodes), "slow_links": " ".join(map(hosts, sorted(found.links)))}
    summary.labels["verdict"] = "slow ones found" if found.slow_pairs else "none slow"
    summary.artifacts["hosts"] = _HOSTS
    yield summary
