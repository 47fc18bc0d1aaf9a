import csv

import numpy as np
import pytest

from postmoore.collectives.model.experiment import ModelParams
from postmoore.collectives.model.run import predict
from postmoore.collectives.paper.tables import published
from postmoore.core.errors import InputError
from postmoore.core.models import validate
from postmoore.core.targets import TargetLibrary
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.noise import noise_delay
from support import ROOT, shared

SHARP_128 = TargetLibrary(ROOT).load("sharp-128").facet("fabric")


def one(fabric=SHARP_128, **params):
    return list(predict(validate(ModelParams, {"offload": "sharp", "sizes": 8} | params), fabric))[-1]


def latency(fabric=SHARP_128, **params):
    return one(fabric, **params).metrics["latency_s"]


def changed(**keys):
    return SHARP_128.model_copy(update=keys)


def test_the_published_figures_are_the_papers():
    rows = [row for n in (1, 2) for row in csv.DictReader(shared(f"sharp-paper/table{n}.csv").read_text().splitlines())]
    for row, result in zip(rows, published(), strict=True):
        assert result.metrics.get("latency_s", 0) * 1e6 == pytest.approx(float(row["avg_us"] or 0))
        assert result.metrics.get("rank_q3_s", 0) * 1e6 == pytest.approx(float(row.get("rank_q3_us", 0)))
        asked = [result.params.get(name) or 1 for name in ("message_bytes", "osts", "communicators")]
        assert asked == [int(row.get(name, 1)) for name in ("bytes", "osos_per_comm", "communicators")]


def test_the_shipped_target_gives_the_papers_tables():
    errors = []
    for row in published():
        asked = {name: row.params.get(name) for name in ("nodes", "ranks", "offload", "osts")}
        asked |= {"sizes": row.params["message_bytes"], "communicators": row.params.get("communicators") or 1}
        result = one(changed(total_osts=row.params.get("total_osts", 128)), **asked)
        if row.status != "ok":
            assert "too few for 8 communicators" in result.labels["offload_reason"]
            continue
        assert not result.labels["extrapolated"]
        errors.append(abs(result.metrics["latency_s"] / row.metrics["latency_s"] - 1))
    assert len(errors) == 45 and np.median(errors) < 0.04 and max(errors) < 0.15


def test_host_algorithms_have_the_costs_of_thakur_et_al():
    fabric = Fabric(nodes=16, eager_limit=2**30, reduce_bandwidth="2GB/s")
    p, lg, n, alpha, beta, gamma = 16, 4, 65536, 0.9e-6, 1 / 3e9, 1 / 2e9
    expected = {
        ("allreduce", "recursive_doubling"): lg * (alpha + n * beta + n * gamma),
        ("allreduce", "rabenseifner"): 2 * lg * alpha + (p - 1) / p * n * (2 * beta + gamma),
        ("allreduce", "ring"): 2 * (p - 1) * alpha + (p - 1) / p * n * (2 * beta + gamma),
        ("allreduce", "tree"): lg * (2 * alpha + 2 * n * beta + n * gamma),
        ("broadcast", "tree"): lg * (alpha + n * beta),
        ("broadcast", "ring"): (lg + p - 1) * alpha + 2 * (p - 1) / p * n * beta,
        ("barrier", None): lg * alpha,
    }
    for (collective, algorithm), seconds in expected.items():
        assert latency(fabric, offload="host", collective=collective, algorithm=algorithm, sizes=n) == pytest.approx(
            seconds
        )
    within = 2 * 2 * 3e-7
    assert latency(fabric, offload="host", collective="barrier", ranks_per_node=4) == pytest.approx(lg * alpha + within)


def test_a_taper_slows_long_host_messages_and_not_the_ring():
    def slowed(algorithm):
        trees = [Fabric(levels=2, nodes=64, nodes_per_switch=16, taper=t, link_bandwidth="10GB/s") for t in (4, 1)]
        tapered, full = (latency(tree, offload="host", sizes="1GiB", algorithm=algorithm) for tree in trees)
        return tapered / full

    # Two of the six rounds leave the leaves.
    assert [slowed("recursive_doubling"), slowed("ring")] == pytest.approx([(4 + 2 * 4) / 6, 1], rel=1e-3)


def test_claims_of_the_paper_that_the_fit_never_saw():
    def gain(size, better, worse):
        return 1 - latency(nodes=128, sizes=size, **better) / latency(nodes=128, sizes=size, **worse)

    # It gives 16% and 58%: the direction and growth agree, and the model understates both.
    assert 0 < gain(8, {}, {"multicast": "off"}) < gain(4096, {}, {"multicast": "off"}) < 0.58
    by_socket = {"ranks_per_node": 28, "channels": 2}, {"ranks_per_node": 28}
    assert gain(8, *by_socket) == pytest.approx(0.17, abs=0.05)
    assert gain(1024, *by_socket) > 0 > gain(4096, *by_socket)


def test_placement_shapes_the_tree():
    assert [one(nodes=8, placement=p).labels["tree_levels"] for p in ("packed", "spread")] == [1, 2]
    assert one(nodes=100_000).labels["tree_levels"] == 4


@pytest.mark.parametrize(
    "params", [{"op": "prod"}, {"datatype": "char"}, {"datatype": "half"}, {"nodes": 1, "ranks": 4}]
)
def test_what_sharp_lacks_falls_back(params):
    result = one(**params | {"offload": "both"})
    assert result.labels["ran_on"] == "host" and "falls back" in result.labels["warning"]
    assert result.metrics["latency_s"] == latency(**params, offload="host") and "offload_speedup" not in result.metrics


@pytest.mark.parametrize(
    ("fabric", "params", "reason"),
    [
        (SHARP_128, {"sizes": "8KiB"}, "4 B to 4 KiB"),
        (SHARP_128, {"nodes": 64}, "8 or 127 nodes"),
        (SHARP_128, {"nodes": 8, "osts": 8, "placement": "spread"}, "closer together"),
        (SHARP_128, {"ranks_per_node": 28}, "ranks per node 1"),
        (SHARP_128, {"multicast": "off"}, "multicast on"),
        (SHARP_128, {"collective": "barrier"}, "no barrier"),
        (SHARP_128, {"offload": "both", "algorithm": "ring"}, "algorithm recursive doubling"),
        (SHARP_128, {"skew": "1us"}, "skew"),
        (changed(link_bandwidth=50e9), {}, "link_bandwidth changed"),
        (changed(noise_rate=10, noise_duration=1e-5), {}, "noise"),
        (Fabric(nodes=8), {}, "no measurement"),
    ],
)
def test_all_outside_the_fit_is_marked(fabric, params, reason):
    labels = one(fabric, **params).labels
    assert labels["extrapolated"] is True and reason in labels["warning"]


@pytest.mark.parametrize(("rate", "window", "cores"), [(100, 5e-6, 500), (1000, 2e-3, 64), (1e4, 5, 8)])
def test_noise_is_that_of_a_simulation(rate, window, cores):
    random, duration = np.random.default_rng(0), 2e-5
    lost = random.gamma(random.poisson(rate * (window + duration), (4000, cores)), duration)
    assert noise_delay(rate, duration, window, cores) == pytest.approx(lost.max(axis=1).mean(), rel=0.04)


def test_noise_and_skew_shrink_the_gain_at_scale():
    noisy = changed(noise_rate=100, noise_duration=2e-5)

    def speedup(fabric=SHARP_128, **params):
        return one(fabric, offload="both", **params).metrics["offload_speedup"]

    at_scale = one(noisy, offload="both", nodes=8192)
    assert at_scale.metrics["upper_bound_s"] > 2 * at_scale.metrics["noise_s"]
    assert at_scale.intervals["offload_speedup"][0] > 1  # both paths suffer the same noise
    assert speedup(nodes=8192) > speedup() > speedup(noisy) > speedup(noisy, nodes=8192) > 1
    assert speedup(noisy, noise=False) == speedup() > 2 > 1.05 > speedup(skew="100us")


def test_an_applications_speedup_is_amdahls():
    host, sharp = (10**5 * latency(offload=p) + 10 * latency(offload=p, sizes=2048) for p in ("host", "sharp"))
    result = one(offload="both", mix={"allreduce:8B": "1e5", "MPI_Allreduce: 2KiB": 10}, compute="2s")
    assert result.metrics["application_speedup"] == pytest.approx((2 + host) / (2 + sharp))
    low, high = result.intervals["application_speedup"]
    assert low < result.metrics["application_speedup"] < high and not result.labels["extrapolated"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"nodes": 8, "ranks": 4}, "cannot fill"),
        ({"nodes": 9, "communicators": 2}, "do not split"),
        ({"sizes": 4, "datatype": "double"}, "no whole number of float64"),
        ({"channels": 4}, "4 sockets"),
        ({"node_list": "n[1-4]"}, "only a site"),
        ({"mix": {"allreduce": 1}, "compute": 1, "offload": "both"}, "like allreduce:8B"),
        ({"compute": 1}, "both mix and compute"),
        ({"rounding": True, "nodes": 2000}, "up to 1,024"),
    ],
)
def test_bad_questions_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        one(**params)
