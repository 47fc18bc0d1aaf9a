import json
import math
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

from mpi_traces import receive, send, simulation_of, wait, write_trace
from postmoore.app.replay.simulation import Case
from postmoore.app.replay.speeds import direct_from
from postmoore.app.replay.switches import plan_of
from postmoore.app.trace.format import Flag, Op
from postmoore.core.errors import InputError
from postmoore.core.records import Record, to_lines
from postmoore.core.targets import TargetLibrary
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.latency import Clock
from postmoore.models.fabric.planning import Planner
from support import run_here

# A message takes 1 ms and a microsecond a byte, and above 1,000 bytes a handshake of 2 ms.
PLAIN = {"nodes": 64, "message_latency": 9e-4, "hop_latency": 1e-4, "rendezvous_latency": 2e-3, "eager_limit": 1000}
PLAIN |= {"eager_bandwidth": 1e6, "stream_bandwidth": 1e6, "node_latency": 1e-5, "node_bandwidth": 1e8}


@pytest.fixture
def seconds(tmp_path):
    def replayed(of_ranks, fabric=(), offload="host", **params):
        fabric = Fabric(**PLAIN | dict(fabric))
        return simulation_of(write_trace(tmp_path / "t", of_ranks), fabric, **params).seconds(Case(fabric, offload))

    return replayed


@pytest.fixture
def replay(call, tmp_path):
    def replayed(of_ranks, fabric=(), **params):
        trace = write_trace(tmp_path / "t", of_ranks)
        return call("app.replay", facets={"fabric": PLAIN | dict(fabric)}, trace=trace, **params)[0]

    return replayed


def test_an_eager_message_travels_while_its_receiver_computes(seconds):
    assert seconds([[send(1, 1000)], [receive(0)]]) == approx(2e-3)
    assert seconds([[send(1, 1000)], [receive(0, gap=0.5)]]) == approx(0.5)


def test_a_long_or_synchronous_message_waits_for_its_receive(seconds):
    assert seconds([[send(1, 2000)], [receive(0, gap=0.5)]]) == approx(0.505)
    assert seconds([[send(1, 1000, flags=Flag.SYNCHRONOUS)], [receive(0, gap=0.5)]]) == approx(0.504)
    busy = {"op": Op.END, "gap": 1}
    assert seconds([[send(1, 2000), busy], [receive(0, gap=0.5)]]) == approx(1.505)
    assert seconds([[send(1, 2000, flags=Flag.BUFFERED), busy], [receive(0, gap=0.5)]]) == approx(1)


def test_non_blocking_calls_overlap_the_computation(seconds):
    assert seconds([[send(1, 10**5, request=1), wait(1, gap=0.25)], [receive(0, request=1), wait(1, gap=0.25)]]) == 0.25
    reduction = {"op": Op.ALLREDUCE, "bytes": 10**5}
    alone = seconds([[reduction]] * 4)
    assert seconds([[reduction | {"request": 1}, wait(1, gap=alone / 2)]] * 4) == approx(alone)


def test_messages_match_by_tag_and_communicator_and_in_order(seconds):
    sends, busy = [send(1, 0), send(1, 0, gap=1), send(1, 0, gap=1, tag=3), send(1, 0, gap=1, communicator=1)], 8
    for fields, arrival in (({}, 0), ({"tag": 3}, 2), ({"communicator": 1}, 3)):
        assert seconds([sends, [receive(0, **fields), {"op": Op.END, "gap": busy}]]) == approx(arrival + busy + 1e-3)
    assert seconds([[send(1, 5000, gap=1)], [{"op": Op.PROBE}, receive(0, gap=2)]]) == approx(3 + 1e-3 + 8e-3)


def test_ranks_share_their_adapter_and_leaves_their_uplinks(seconds):
    across = [[send(rank + 4, 10**6)] for rank in range(4)] + [[receive(rank)] for rank in range(4)]
    cable = {"link_bandwidth": 1e6}
    assert seconds(across, cable) == approx(1.003)
    assert seconds(across, cable, ranks_per_node=4) == approx(4.003)
    assert seconds(across, cable, ranks_per_node=8) == approx(0.01 + 2e-3 + 1e-5)
    tapered = cable | {"levels": 2, "radix": 6, "taper": 2, "nodes": 24}
    assert seconds(across, tapered) == approx(2.0032)


def test_a_short_message_passes_a_long_one(seconds):
    first = [send(1, 10**6, request=1), send(1, 100, tag=1, gap=0.1), wait(1)]
    second = [receive(0, request=1), receive(0, tag=1), {"op": Op.END, "gap": 2}]
    assert seconds([first, second]) == approx(2.1011)


@settings(suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([(2, 1), (8, 1), (32, 1), (8, 8), (16, 4), (64, 8)]),
    st.sampled_from([(Op.BARRIER, 0), (Op.ALLREDUCE, 8), (Op.ALLREDUCE, 4096), (Op.ALLREDUCE, 2**22)]),
    st.sampled_from(["host", "sharp"]),
    st.sampled_from([{}, {"streaming_bandwidth": 1e10}, {"sockets": 2, "reduce_bandwidth": 1e9, "ramp_size": 999}]),
)
def test_a_lone_collective_takes_what_the_fabric_model_says(tmp_path, shape, collective, offload, more):
    (ranks, each), (op, size), fabric = shape, collective, Fabric(levels=2, radix=16, link_bandwidth=1.25e10, **more)
    simulation = simulation_of(
        write_trace(tmp_path / "t", [[{"op": op, "bytes": size}]] * ranks), fabric, ranks_per_node=each
    )
    plans = [plan_of(Planner(fabric, simulation.job), op.name.lower(), size, path) for path in ("host", offload)]
    assert simulation.seconds(Case(fabric, offload)) == approx(Clock(plans).seconds(fabric).min())


@pytest.mark.parametrize(
    ("op", "size", "expected"),
    [
        (Op.BROADCAST, 100, 3 * 1.1e-3),
        (Op.REDUCE, 100, 3 * 1.1e-3),
        (Op.GATHER, 100, 3e-3 + 700e-6),
        (Op.SCATTER, 100, 3e-3 + 700e-6),
        (Op.ALLGATHER, 100, 3e-3 + 700e-6),
        (Op.ALLGATHER, 10**6, 7 * 1.003),
        (Op.ALLTOALL, 100, 3 * 1.4e-3),
        (Op.ALLTOALL, 500, 7 * 1.5e-3),
        (Op.REDUCE_SCATTER, 800, 3e-3 + 700e-6),
        (Op.SCAN, 100, 3 * 1.1e-3),
        (Op.BROADCAST, 8 * 10**6, 3 * 3e-3 + 7 + 7 * 1.003),
    ],
)
def test_each_collective_on_eight_ranks_has_its_textbook_time(seconds, op, size, expected):
    assert seconds([[{"op": op, "bytes": size, "peer": 3}]] * 8) == approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_any_sound_program_ends_and_its_time_adds_up(tmp_path, seed):
    draw = random.Random(seed)
    ranks = draw.randint(1, 13)
    of_ranks = [[] for _ in range(ranks)]
    for _ in range(30):
        size, op, far = draw.choice([0, 8, 5000, 10**6]), Op(draw.randint(9, 19)), draw.randrange(ranks)
        for rank, calls in enumerate(of_ranks):
            if op == Op.MEMBERS:
                calls += [receive((rank - far) % ranks, request=1), send((rank + far) % ranks, size), wait(1)]
            else:
                calls.append({"op": op, "bytes": size, "peer": far, "gap": draw.random() * 1e-4})
    fabric = Fabric(levels=2, radix=6, sockets=2, link_bandwidth=1e9)
    simulation = simulation_of(write_trace(tmp_path / "t", of_ranks), fabric, nodes=draw.randint(1, ranks))
    outcome = simulation.run(Case(fabric, draw.choice(["host", "sharp"])), in_detail=True)
    assert not outcome["has_unreceived"] and sum(outcome["totals"]) == approx(ranks * outcome["seconds"])
    assert sum(sum(states) for row in outcome["timeline"] for states in row) == approx(sum(outcome["totals"]))
    hops = outcome["critical_path"].reshape(-1, 6)
    assert (hops[1:, 0] == hops[:-1, 1]).all() and (hops[1:, 2] >= hops[:-1, 3]).all()


def test_the_time_is_split_and_the_critical_path_follows_the_late_rank(call, replay, tmp_path):
    result = replay([[send(1, 1000, gap=0.5)], [receive(0, gap=0.25), {"op": Op.END, "gap": 0.25}]])
    expected = {"time_s": 0.752, "compute_s": 0.5, "transfer_s": 0.001, "wait_s": 0.251}
    expected |= {"critical_compute_s": 0.75, "critical_transfer_s": 0.002, "sharp_speedup": 1}
    expected |= {"half_latency_speedup": 752 / 751.5, "double_bandwidth_speedup": 752 / 751.5}
    expected |= {
        "faster_nodes_speedup": 752 / 377,
        "latency_for_1_percent_s": 0.00752,
        "latency_for_5_percent_s": 0.0376,
    }
    assert {name: result.metrics[name] for name in expected} == approx(expected)
    low, high = result.intervals["time_s"]
    assert 0.75 < low < 0.752 < high and result.labels["extrapolated"]
    (hop,) = json.loads(next(tmp_path.glob("*/timeline.json")).read_text())["critical_path"]["longest"]
    assert hop == {"from": 0, "to": 1, "began_s": 0.5, "ended_s": approx(0.502), "call": "MPI_Receive"}


def test_latency_that_overlap_hides_costs_nothing(replay):
    metrics = replay([[send(1, 0)], [receive(0, request=1), wait(1, gap=1)]]).metrics
    assert metrics["latency_for_1_percent_s"] == approx(1.009, rel=0.01) and metrics["half_latency_speedup"] == 1


def test_a_deadlock_is_refused_with_its_ranks_and_calls(replay):
    def crossed(size):
        return [[send(1 - rank, size, tag=4), receive(1 - rank, tag=4)] for rank in range(2)]

    assert replay(crossed(1000)).metrics["time_s"] == approx(2e-3)
    with pytest.raises(
        InputError, match=r"deadlock: rank 0 is in its call 1, MPI_Send of .* to rank 1 with tag 4; rank 1"
    ):
        replay(crossed(1001))
    with pytest.raises(InputError, match="MPI_Barrier; rank 1 is in its call 1, MPI_Allreduce"):
        replay([[{"op": Op.BARRIER}], [{"op": Op.ALLREDUCE}]])


def test_sharp_takes_only_what_it_can_and_its_price_is_judged(replay):
    def reductions(**fields):
        return [[{"op": Op.ALLREDUCE, "bytes": 8, "gap": 1e-3, **fields}] * 3] * 16

    result = replay(reductions(), {"sharp": True}, sharp_premium="5%")
    assert result.params["offload"] == "sharp" and result.labels["sharp_verdict"] == "worth it"
    assert result.metrics["sharp_speedup"] == approx(replay(reductions()).metrics["time_s"] / result.metrics["time_s"])
    assert replay(reductions(flags=Flag.HOSTS_ONLY), sharp_premium="5%").labels["sharp_verdict"] == "not worth it"
    without = replay(reductions(), {"sharp": False}, offload="sharp")
    assert (
        without.metrics["time_s"] == approx(3 * (1e-3 + 4 * 1.008e-3))
        and "stay on the hosts" in without.labels["warning"]
    )


def test_the_share_on_sizes_that_the_fit_did_not_see_is_given(tmp_path):
    def on_the_paper(size):
        trace = write_trace(tmp_path / "t", [[{"op": Op.ALLREDUCE, "bytes": size, "gap": 1e-3}]] * 127)
        return run_here("app.replay", tmp_path, "sharp-128", trace=trace, offload="host", what_if=False)[0]

    seen, unseen = on_the_paper(1024), on_the_paper(2**20)
    assert not seen.labels["extrapolated"] and seen.metrics["unseen_sizes_percent"] == 0
    share = 100 * (1 - 1e-3 / unseen.metrics["time_s"])
    assert unseen.labels["extrapolated"] and unseen.metrics["unseen_sizes_percent"] == approx(share)
    assert f"{share:.0f}% of it rests on sizes outside those of the fit" in unseen.labels["warning"]


def test_sharps_gain_is_extrapolated_if_the_fit_did_not_see_the_switches(call, tmp_path):
    fabric = TargetLibrary(tmp_path).load("sharp-128").facet("fabric").model_dump(exclude_none=True)
    fabric["calibration"]["covers"] = [each for each in fabric["calibration"]["covers"] if each["offload"] == "host"]
    trace = write_trace(tmp_path / "t", [[{"op": Op.ALLREDUCE, "bytes": 8}]] * 127)
    alone, compared = (
        call("app.replay", facets={"fabric": fabric}, trace=trace, offload="host", what_if=what_if)[0]
        for what_if in (False, True)
    )
    assert not alone.labels["extrapolated"] and compared.labels["extrapolated"]
    assert "SHARP's gain is extrapolated, as the fit saw no allreduce with SHARP" in compared.labels["warning"]


def test_what_a_typed_fabric_lacks_is_named(call, replay, tmp_path):
    def warning(**fabric):
        trace = write_trace(tmp_path / "t", [[{"op": Op.ALLREDUCE, "bytes": 2**20}]] * 4)
        return call("app.replay", facets={"fabric": fabric}, trace=trace)[0].labels["warning"]

    bare = warning(link_bandwidth="400Gb/s", message_latency="1us")
    assert "for `eager_bandwidth` (3 GB/s), `stream_bandwidth` (10 GB/s), so no rank fills its link" in bare
    assert "for want of a `streaming_bandwidth`" in bare
    assert (
        warning(**PLAIN, streaming_bandwidth=1e9)
        == "the time is extrapolated, as the fabric is fitted to no measurement"
    )
    assert "the fullest node has 3" in replay([[]] * 5, ranks_per_node=4).labels["note"]


@pytest.mark.parametrize("pinning", [1e-5, 3e-4, 2.1e-3, 9e-3])
@pytest.mark.parametrize("copy_rate", [1e5, 1e7])
def test_direct_wins_from_the_size_that_is_given(seconds, pinning, copy_rate):
    device = {"device_copy_latency": 1.234e-4, "device_copy_bandwidth": copy_rate, "pinning_latency": pinning}

    def direct_wins(size):
        staged, direct = (seconds([[send(1, size)], [receive(0)]], device, buffers=way) for way in ("staged", "direct"))
        assert staged == approx(seconds([[send(1, size)], [receive(0)]]) + 2 * (1.234e-4 + size / copy_rate))
        return direct < staged

    size = direct_from(Fabric(**PLAIN | device))
    assert not direct_wins(size - 1) and all(map(direct_wins, (size, size + 1, max(size, 1001), 100 * size)))


def test_computation_scales_by_a_factor_or_by_records(replay, tmp_path):
    head = {"id": "0", "point": "0", "kind": "import", "experiment": "e", "origin": "imported"}
    figures = [("old", "a", 8), ("here", "a", 4), ("old", "b", 8), ("here", "b", 1), ("here", "c", 9)]
    records = [
        Record(**head, target=t, params={"application": a, "file": t}, metrics={"time_s": s}) for t, a, s in figures
    ]
    (tmp_path / "r.jsonl").write_text(to_lines(records))
    program, source = [[{"op": Op.FOREIGN, "gap": 8, "spent": 1}]], {"speed_from": tmp_path / "r.jsonl"}
    assert replay(program, speed=2).metrics["time_s"] == 5
    assert replay(program, **source, recorded_on="old").metrics["time_s"] == approx(1 + 8 / math.sqrt(2 * 8))
    assert replay(program, **source, recorded_on="old", speed_where={"application": "B"}).metrics["time_s"] == approx(2)
    with pytest.raises(InputError, match="Did you mean 'old'"):
        replay(program, **source, recorded_on="olt")


def test_a_replay_is_at_its_traces_ranks(replay):
    with pytest.raises(InputError, match="2 ranks do not fill 4 nodes"):
        replay([[], []], nodes=4)
