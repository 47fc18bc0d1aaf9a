from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.collectives.ranks import links
from postmoore.collectives.ranks.job import PairTest
from postmoore.core.errors import RunError
from support import postmoore, records_in, write

TEST = PairTest(partners=2, latency_factor=2, bandwidth_factor=1.3, bandwidth_bytes=4)


@given(st.integers(3, 70), st.integers(2, 80))
def test_each_node_meets_enough_partners_and_one_at_a_time(nodes, partners):
    rounds = links.schedule(nodes, partners)
    pairs = [pair for each in rounds for pair in each]
    assert len(set(pairs)) == len(pairs)
    assert all(len({node for pair in each for node in pair}) == 2 * len(each) for each in rounds)
    met = Counter(node for pair in pairs for node in pair)
    assert min(met[node] for node in range(nodes)) >= min(partners, nodes - 1)


def diagnosed(nodes, is_slow):
    def speeds_of(pairs):
        return {pair: (1.0, 5.0 if is_slow(pair) else 10.0) for pair in pairs}

    speeds = speeds_of(pair for each in links.schedule(nodes, 2) for pair in each)
    return links.diagnose(speeds | speeds_of(links.second_opinions(speeds, TEST)), TEST)


@given(st.data(), st.integers(3, 60))
def test_the_bad_nodes_are_named_and_no_others(data, nodes):
    bad = data.draw(st.sets(st.integers(0, nodes - 1), max_size=max(1, nodes // 5)))
    found = diagnosed(nodes, lambda pair: not bad.isdisjoint(pair))
    assert (found.nodes, found.links) == (bad, set())


def test_a_slow_link_blames_no_node():
    link = links.schedule(8, 2)[0][1]
    found = diagnosed(8, lambda pair: pair == link)
    assert (found.nodes, found.links) == (set(), {link})


def test_real_ranks_find_the_slow_node(faulty, tmp_path):
    target = write(tmp_path / "rack.yaml", f"host: {faulty('nodes,clock,slow').model_dump_json(exclude_defaults=True)}")
    options = ["--size", "1KiB", "--budget", 0, "-o", tmp_path / "slow", "--results", tmp_path / "out"]
    postmoore("collectives", "pairs", "--nodes", 4, "--target", target, *options)
    assert (tmp_path / "slow").read_text() == "n3\n"
    *pairs, summary = records_in(tmp_path / "out")
    assert {r["params"]["pair"] for r in pairs if r["labels"]["verdict"] != "usual"} == {"n[1,3]", "n[2-3]", "n[3-4]"}
    assert summary["metrics"]["latency_s"] == pytest.approx(2e-6)
    assert summary["metrics"]["bandwidth_bytes_per_s"] == pytest.approx(64 * 1024 / 66e-6)
    assert "slow nodes: n3" in (tmp_path / "out" / "report.html").read_text()


def test_one_machine_does_not_pass_for_three(perform, mpich):
    with pytest.raises(RunError, match="3 nodes were asked for"):
        perform("pairs", mpich, nodes=3)
