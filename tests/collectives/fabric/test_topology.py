import json
from itertools import combinations, islice

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from postmoore.collectives.topology.designs import cheapest_dragonflies
from postmoore.collectives.topology.experiment import add_costs
from postmoore.collectives.topology.measures import bisection, distances, measure, router_cost
from postmoore.collectives.topology.throughput import throughputs
from postmoore.core.errors import InputError
from postmoore.core.models import validate
from postmoore.core.records import Result
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.build import build_network
from postmoore.models.fabric.graphs.dragonfly import Dragonfly, dragonfly
from support import postmoore, records_in, rows_of, write


def measured(**keys):
    return measure(build_network(Fabric(**keys)), Fabric(**keys))


def assert_distances_are_scipys(network):
    leaves = np.unique(network.switch_of_node)
    expected = shortest_path(network.adjacency, unweighted=True)[np.ix_(leaves, leaves)]
    assert np.array_equal(network.hops(leaves[:, None], leaves), expected)


def test_the_dragonfly_papers_distances_and_prices():
    assert distances(dragonfly(6, 7, 1)) == (3, pytest.approx(101 / 41))
    assert distances(dragonfly(6, 7, 6)) == (2, pytest.approx(71 / 41))
    assert [router_cost(24), router_cost(48)] == pytest.approx([7095, 10460], rel=2e-3)


def test_the_papers_cheapest_design_for_10000_terminals():
    theirs = measured(routers_per_group=32, groups=17, global_links=10, radix=60)
    assert theirs["node_count"] == 32 * 17 * 19
    assert round(theirs["electrical_cables"] / (theirs["electrical_cables"] + theirs["optical_cables"]), 2) == 0.76
    ours = next(cheapest_dragonflies(10_000, [36, 48, 60, 72], Fabric()))
    # 17 groups of 31 routers already hold 10,013 terminals.
    assert ours.shape == "dragonfly a=31 g=17 h=10 p=19"
    assert measure(ours, Fabric())["cost_usd"] / theirs["cost_usd"] == pytest.approx(31 / 32, rel=0.01)
    cheap_optics = Fabric(optical_price=80)
    best = measure(next(cheapest_dragonflies(10_000, [36, 48, 60, 72], cheap_optics)), cheap_optics)
    assert best["cost_usd"] / 10_000 == pytest.approx(733.86, rel=0.005)


def test_designs_rise_in_cost_and_reach_the_size():
    found = [measure(each, Fabric()) for each in islice(cheapest_dragonflies(500, [24, 36], Fabric()), 8)]
    assert [each["cost_usd"] for each in found] == sorted(each["cost_usd"] for each in found)
    assert len(found) == 8 and all(each["node_count"] >= 500 and each["ports"] in (24, 36) for each in found)


@settings(max_examples=60, deadline=None)
@given(st.integers(1, 6), st.integers(1, 14), st.integers(1, 8))
def test_any_dragonfly_is_wired_fairly(a, g, h):
    assume(a * g > 1 and not (a * h == 1 and g > 2))
    network = dragonfly(a, g, h)
    optical = network.links[network.is_optical]
    assert len(network.links) - len(optical) == g * a * (a - 1) // 2
    assert len(optical) == (g * a * h // 2 if g > 1 else 0)
    assert np.bincount(optical.ravel(), minlength=1).max() <= h and all(x // a != y // a for x, y in optical)
    if a * h >= g - 1:
        assert len({frozenset(pair) for pair in optical // a}) == g * (g - 1) // 2
    assert_distances_are_scipys(network)
    assert network.mean_hops == pytest.approx(distances(network)[1])


@settings(max_examples=40, deadline=None)
@given(st.sampled_from([4, 6, 7, 8, 12]), st.integers(2, 300), st.sampled_from([1, 2, 3]))
def test_any_fat_tree_fits_its_ports(radix, nodes, taper):
    assume(radix > 4 or nodes < 100)
    network = build_network(Fabric(topology="fat-tree", radix=radix, nodes=nodes, taper=taper))
    ports = np.bincount(np.concatenate([network.links.ravel(), network.switch_of_node]))
    assert network.nodes == nodes and ports.min() > 0 and ports.max() <= radix
    assert_distances_are_scipys(network)


def test_full_fat_trees_have_the_textbook_counts():
    k, found = 8, measured(levels=3, radix=8)
    assert (found["node_count"], found["switches"], found["optical_cables"]) == (k**3 / 4, 5 * k**2 / 4, k**3 / 2)
    assert (found["diameter"], found["bisection_fraction"]) == (4, 1)
    assert measured(levels=2, radix=36, taper="2:1")["bisection_fraction"] == 0.5
    assert measured(nodes=24)["cost_usd"] == round(router_cost(24))


@pytest.mark.parametrize("shape", [(3, 4, 1), (2, 5, 2), (4, 3, 2)])
def test_bisection_is_that_of_a_full_search(shape):
    network = dragonfly(*shape, p=8)
    halves = combinations(range(network.switches), network.switches // 2)
    assert bisection(network) == min((np.isin(network.links, half).sum(axis=1) == 1).sum() for half in halves)


def test_throughput_has_its_closed_forms(monkeypatch):
    # In a flattened butterfly, a cable between groups carries 1/g of a router's uniform traffic.
    found = throughputs(dragonfly(4, 4, 3, p=8))
    assert found["uniform_minimal_throughput"] == pytest.approx(4 / 8)
    assert found["worst_minimal_throughput"] == pytest.approx(1 / 8)
    assert found["worst_valiant_throughput"] == found["uniform_valiant_throughput"] == pytest.approx(2 / 8)
    # With one cable between two groups, that cable carries nearly all of a group's worst case.
    assert 1 / 16 <= throughputs(dragonfly(8, 9, 1, p=2))["worst_minimal_throughput"] < 1.1 / 16
    by_symmetry = throughputs(dragonfly(4, 6, 2, p=6))
    monkeypatch.setattr(Dragonfly, "is_symmetric", False)
    assert throughputs(dragonfly(4, 6, 2, p=6)) == pytest.approx(by_symmetry)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"levels": 2, "nodes": 1000}, "reaches 648 nodes"),
        ({"levels": 2, "nodes_per_switch": 30}, "needs 60 ports"),
        ({"levels": 8, "radix": 64}, "the limit"),
        ({"routers_per_group": 1, "groups": 5, "global_links": 1}, "cannot be joined"),
        ({"routers_per_group": 8, "groups": 5, "global_links": 4, "radix": 10}, "need 12 ports"),
        ({"nodes": 50, "radix": 36}, "cannot hold"),
        ({}, "no size"),
    ],
)
def test_impossible_fabrics_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        build_network(Fabric(**keys))


def test_a_taper_is_a_number_or_a_ratio():
    assert [Fabric(taper=written).taper for written in (2, "2:1", "3:2", "24 : 12")] == [2, 2, 1.5, 2]
    with pytest.raises(InputError, match="nodes first"):
        validate(Fabric, {"taper": "1:2"})


def test_the_command_describes_a_target_and_lists_dragonflies(tmp_path):
    (row,) = rows_of("collectives", "topology", "--target", "sharp-128")
    assert (row["metrics"]["switches"], row["metrics"]["bisection_bytes_per_s"]) == (12, 64 * 12.5e9)
    done = postmoore("collectives", "topology", "--dragonflies", "300", "--designs", "3", "--results", tmp_path)
    assert done.stdout.count("dragonfly a=") == 3 and "Warning" not in done.stderr


def test_a_new_price_changes_the_cost_and_reruns_only_the_search(tmp_path):
    def run_at(optical_price):
        fabric = {"routers_per_group": 4, "groups": 5, "global_links": 1, "optical_price": optical_price}
        experiments = {
            "built": {"kind": "collectives.topology", "targets": ["offer"]},
            "search": {"kind": "collectives.topology", "targets": ["offer"], "dragonflies": 60, "designs": 1},
        }
        study = {"targets": {"offer": {"fabric": fabric}}, "experiments": experiments}
        postmoore("run", write(tmp_path / "study.yaml", json.dumps(study)), "--results", tmp_path / "run")
        found = {record["experiment"]: record for record in records_in(tmp_path / "run")}
        assert found["built"]["metrics"] == pytest.approx(found["built"]["metrics"] | measured(**fabric), rel=1e-12)
        return found

    before, after = run_at(300), run_at(1300)
    assert after["built"]["id"] == before["built"]["id"]
    assert after["built"]["metrics"]["cost_usd"] - before["built"]["metrics"]["cost_usd"] == 10 * 1000
    assert after["search"]["point"] != before["search"]["point"]


def test_a_record_without_prices_had_the_default_ones():
    shape = {"routers_per_group": 4, "groups": 5, "global_links": 1}
    record = Result(metrics=measured(**shape))
    add_costs(record, {"fabric": {"electrical_price": 5, "optical_price": 7}})
    assert record.metrics == pytest.approx(measured(**shape, electrical_price=5, optical_price=7), rel=1e-12)
