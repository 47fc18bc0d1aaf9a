import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.noc.engines import fast
from postmoore.noc.facet import Noc
from postmoore.noc.paper.run import claims
from postmoore.noc.params import WorkloadParams
from postmoore.noc.search.run import best_turn
from postmoore.noc.traffic.workloads import build_workload
from postmoore.noc.trials import Trials, least_bandwidth
from support import rows_of


@given(st.integers(1, 300), st.integers(1, 200))
def test_the_least_bandwidth_is_exact(needed, most):
    found = least_bandwidth(lambda bandwidth: bandwidth >= needed * 1e8, 1e8, most * 1e8)
    assert found == (needed * 1e8 if needed <= most else None)


@given(st.integers(1, 5000), st.integers(1, 5000))
def test_the_best_turn_is_exact_on_a_curve_with_one_dip(best, most):
    assert best_turn(lambda turn: abs(turn - best), most) == min(best, most)


@pytest.mark.parametrize("bandwidth", [6e9, 12e9])
def test_adaptive_beats_round_robin_at_its_best_turn(bandwidth):
    noc = Noc().changed({"link_bandwidth": bandwidth, "switch.dead_time": 100e-9})
    trials = Trials(fast.simulate, noc, build_workload(WorkloadParams(), noc, seed=1))
    best = best_turn(lambda turn: trials.time_s({"switch.responses_per_turn": turn}), 4096)
    # The best turn just fills the gateway's buffer, which drains meanwhile.
    assert best == pytest.approx(4096 / (72 - bandwidth / 300e6), abs=2)
    assert trials.time_s({"switch.policy": "adaptive"}) < trials.time_s({"switch.responses_per_turn": best})


def test_the_command_finds_the_papers_thresholds_and_says_when_there_is_none():
    rows = rows_of("noc", "search", "--deadline", "75us,10us", "--bandwidth-step", "1GB/s")
    found = {(row["labels"]["policy"], row["params"]["deadline"]): row for row in rows}
    assert len(found) == 8
    assert found["fixed", 75e-6]["metrics"]["least_link_bytes_per_s"] == 22e9
    assert found["tdm", 75e-6]["metrics"]["least_link_bytes_per_s"] == 12e9
    assert "least_link_bytes_per_s" not in found["tdm", 10e-6]["metrics"]
    assert "misses the deadline even at 128 GB/s" in found["tdm", 10e-6]["labels"]["note"]


def test_the_claims_follow_their_closed_forms():
    found = claims(fast.simulate, Noc())
    assert found["fixed_bytes_per_s"] == pytest.approx(22_176 * 72 / 75e-6, abs=0.15e9)
    # Fixed takes 72 B over the bandwidth for a line, and round robin a cycle and its share of the dead time.
    assert found["crossover_bytes_per_s"] == pytest.approx(72 / (1 / 300e6 + 100e-9 / 128), abs=0.15e9)
    slopes = [found[f"{access}_slope"] for access in ("nearest", "uniform", "farthest")]
    assert slopes == pytest.approx([1 / 3, 0.75, 1], abs=0.02)
