from pathlib import Path

import pytest

from postmoore.core.records import Metric, Record
from postmoore.core.runfolder import ExperimentInfo, Requirement, Run, RunInfo
from postmoore.report.requirements import judge


def record(seconds=None, size=8, **fields):
    head = {"id": "i", "point": "p", "kind": "k", "experiment": "e", "target": "t", "origin": "measured"}
    if seconds is None:
        return Record(**head, status="failed", message="it broke")
    return Record(**head | fields, params={"message_bytes": size}, metrics={"latency_s": seconds})


def verdict(records, sizes=(8,), **fields):
    experiment = ExperimentInfo(kind="k", title="", metrics={"latency_s": Metric(label="Latency", unit="s")})
    info = RunInfo(postmoore="0", name="n", targets={}, experiments={"e": experiment})
    requirement = Requirement(experiment="e", where={"message_bytes": list(sizes)}, metric="latency_s", max=5, **fields)
    return judge(requirement, Run(Path(), info, records))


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
        ([record(4.0, repeat=0), record(4.9, repeat=1), record(4.5, repeat=2)], "not established"),
        ([record(4.0, repeat=0), record(4.1, repeat=1), record(4.2, repeat=2)], "met"),
    ],
)
def test_outcomes(records, outcome):
    assert verdict(records).outcome == outcome


def test_a_prediction_counts_where_the_study_allows_it():
    assert verdict([record(4, origin="modelled")], allow_predictions=True).outcome == "met"


def test_each_listed_value_needs_a_record():
    assert verdict([record(4)], sizes=(8, 16)).outcome == "not established"


def test_a_near_miss_does_not_read_as_the_limit():
    assert "5.00001 s" in verdict([record(5.00001)]).reason
