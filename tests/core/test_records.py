import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.core.errors import InputError
from postmoore.core.records import Record, read_records, to_lines
from postmoore.core.runfolder import read_run
from postmoore.decision.step import decide
from postmoore.study.execute.store import read_attempt
from support import ROOT, postmoore, records_in

GOLDEN = ROOT / "tests" / "golden" / "run-1"


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False), st.integers())
def test_any_text_and_number_survives(tmp_path, text, number, count):
    head = {"id": "i", "point": "p", "kind": "k", "experiment": text, "target": text, "origin": "measured"}
    record = Record(**head, params={text: text}, labels={"l": text}, metrics={"a": number, "b": count})
    (tmp_path / "records.jsonl").write_text(to_lines([record]))
    assert read_records(tmp_path) == [record]


def test_a_version_1_run_folder_opens_whole(tmp_path):
    run = read_run(GOLDEN)
    for record, stored in zip(run.records, records_in(GOLDEN), strict=True):
        assert stored.items() <= json.loads(record.to_line()).items()
    assert [(r.params["codec"], r.status) for r in run.records] == [("zfp", "ok"), ("sperr", "skipped")]
    assert run.records[0].metrics["bound_violations"] > 0
    assert run.info.requirements[0].max == 0
    postmoore("report", GOLDEN, "-o", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "not met" in page and "Error of zfp" in page


@pytest.mark.parametrize(
    ("line", "message"), [('{"schema": 1, "id"', ":1: is not a whole"), ('{"schema": 99}', "Upgrade")]
)
def test_cut_and_newer_records_are_refused(tmp_path, line, message):
    (tmp_path / "records.jsonl").write_text(line)
    with pytest.raises(InputError, match=message):
        read_records(tmp_path)


def test_a_folder_with_checksums_intervals_and_a_decision_opens_whole():
    folder = GOLDEN.with_name("run-1-decision")
    run = read_run(folder)
    assert run.info.warnings == [] and [json.loads(record.to_line()) for record in run.records] == records_in(folder)
    assert all(read_attempt(path) for path in folder.glob("points/*/*/records.jsonl"))
    stored, anew = ([r for r in each.records if r.kind == "decision"] for each in (run, decide(run)))
    assert [record.get("verdict") for record in stored] == ["inadmissible", "recommended"]
    for old, new in zip(stored, anew, strict=True):
        assert old.intervals["lifetime_cost"][0] < old.metrics["lifetime_cost"] < old.intervals["lifetime_cost"][1]
        assert {name: new.metrics[name] for name in old.metrics if name != "win_percent"} == pytest.approx(
            {name: value for name, value in old.metrics.items() if name != "win_percent"}
        )
