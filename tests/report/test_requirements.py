import numpy as np
import pytest
from scipy import stats

from postmoore.core.judging.requirements import judge
from postmoore.core.runfolder import Requirement
from postmoore.core.statistics import quantile_interval
from runs import jobs, record, run_of


def verdict(records, sizes=(8,), match=None, **fields):
    fields = {"where": {"message_bytes": list(sizes)}, "max": 5} | fields
    return judge(Requirement(experiment="e", metric="latency_s", **fields), run_of(records, match=match))


@pytest.mark.parametrize(
    ("records", "outcome"),
    [
        ([record(5), record(9, size=16)], "met"),
        ([record(4), record(6, target="u")], "not met"),
        ([record(6), record()], "not met"),
        ([record(4), record()], "not established"),
        ([record(4, size=16)], "not established"),
        ([record(4, origin="modelled")], "not established"),
        ([record(4.9, samples={"latency_s": [4.7, 4.8, 4.9, 5.0, 5.1]})], "not established"),
        (jobs([4.0, 4.9, 4.5]), "not established"),
        (jobs([4.0, 4.1, 4.2]), "met"),
    ],
)
def test_outcomes(records, outcome):
    assert verdict(records).outcome == outcome


def test_a_prediction_counts_where_the_study_allows_it_but_no_extrapolation_does():
    assert verdict([record(4, origin="modelled")], allow_predictions=True).outcome == "met"
    beyond = record(4, origin="modelled", labels={"extrapolated": True})
    assert verdict([beyond], allow_predictions=True).outcome == "not established"


def test_each_listed_value_needs_a_record():
    assert verdict([record(4)], sizes=(8, 16)).outcome == "not established"


def test_a_near_miss_does_not_read_as_the_limit():
    assert "5.00001 s" in verdict([record(5.00001)]).reason


def test_one_slow_node_passes_the_median_and_fails_every_node():
    records = [record(9 if number == 3 else 4, params={"node": f"n{number}"}) for number in range(20)]
    assert verdict(records).outcome == "met"
    found = verdict(records, statistic="every_node")
    assert found.outcome == "not met" and "node n3" in found.reason


@pytest.mark.parametrize(
    ("samples", "outcome"), [([4] * 1000, "met"), ([4] * 950 + [9] * 50, "not met"), ([4] * 50, "not established")]
)
def test_the_99th_percentile_needs_enough_samples(samples, outcome):
    assert verdict([record(4, samples={"latency_s": samples})], statistic="p99").outcome == outcome


def test_the_percentiles_interval_is_scipys():
    samples = np.sort(np.random.default_rng(1).exponential(size=2000))
    assert quantile_interval(samples, 0.99) == tuple(stats.quantile_test(samples, p=0.99).confidence_interval())


@pytest.mark.parametrize(("limit", "outcome"), [(0.6, "met"), (0.5, "not established"), (0.4, "not met")])
def test_relative_to_another_target_or_setting(limit, outcome):
    fast, slow = [0.98, 1, 1.02], [1.96, 2, 2.04]
    targets = jobs(fast, target="new") + jobs(slow, target="old")
    assert verdict(targets, against={"target": ["old"]}, max=limit).outcome == outcome
    settings = jobs(fast, params={"offload": "sharp"}) + jobs(slow, params={"offload": "host"})
    assert verdict(settings, against={"offload": ["host"]}, max=limit).outcome == outcome


def test_relative_to_an_imported_offer_only_where_the_ranks_are_known():
    ours = jobs([0.98, 1, 1.02], params={"ranks": 2, "budget": 1})
    offer = {"experiment": "offer", "kind": "k.import", "target": "vendor", "origin": "imported"}
    options = {"against": {"experiment": ["offer"]}, "max": 1.1, "match": ["message_bytes", "ranks"]}
    found = verdict([*ours, record(1, params={"ranks": 2, "file": "log"}, **offer)], **options)
    assert found.outcome == "met" and "measured against imported" in found.reason
    found = verdict([*ours, record(1, params={"file": "log"}, **offer)], **options)
    assert found.outcome == "not established" and "no row with the same ranks" in found.reason
