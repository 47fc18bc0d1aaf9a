"""What is absent never helps, and what was stored is not changed unnoticed."""

import json
import re
import zipfile

from hypothesis import assume, given
from hypothesis import strategies as st

from postmoore.core.judging.requirements import judge, judge_each
from postmoore.core.runfolder import Requirement
from postmoore.report.compare.diff import changes
from postmoore.report.compare.targets import compare_targets
from runs import record, run_of
from support import postmoore, records_in, write

TARGETS = ["old", "a", "b"]
FIGURES = st.dictionaries(
    st.tuples(st.sampled_from(TARGETS), st.sampled_from([8, 16, 32])), st.integers(1, 9), min_size=4
)
STUDY = {"experiments": {"e": {"targets": TARGETS}}}


def run_with(figures, blank=None, match=None):
    """`blank` keeps its row, without the figure."""
    records = [record(value, size, target=target) for (target, size), value in figures.items()]
    for each in records:
        each.metrics = {} if (each.target, each.params["message_bytes"]) == blank else each.metrics
    return run_of(records, baseline="old", study=STUDY, match=match)


@given(FIGURES, st.data(), st.booleans(), st.sampled_from([None, ["message_bytes"]]))
def test_deleting_a_figure_that_a_rival_has_never_helps(figures, data, keeps_row, match):
    shared = [place for place in figures if any(other[1] == place[1] and other != place for other in figures)]
    assume(shared)
    gone = data.draw(st.sampled_from(shared))
    before = run_with(figures, match=match)
    after = run_with(figures, gone, match) if keeps_row else run_with({k: v for k, v in figures.items() if k != gone})
    for where in ({}, {"target": [gone[0]]}, {"message_bytes": [gone[1]]}, {"target": ["a", "b"]}):
        for limits in ({"max": 5}, {"max": 9}, {"max": 1.5, "against": {"target": ["old"]}}):
            requirement = Requirement(experiment="e", metric="latency_s", where=where, **limits)
            was, now = judge_each(requirement, before), judge_each(requirement, after)
            assert all(was[target].outcome == "met" for target in now if now[target].outcome == "met")
            assert judge(requirement, after).outcome != "met" or judge(requirement, before).outcome == "met"
    gains = [{each.target: each.mean_gain or 0 for each in compare_targets(run)} for run in (before, after)]
    assert all(gain <= gains[0][target] for target, gain in gains[1].items())
    assert any(change.is_regression(0.05) for change in changes(before, after))


def test_each_target_is_judged_by_itself_unless_a_parameter_may_differ():
    run = run_with({("old", 8): 1, ("a", 16): 1, ("b", 16): 9})
    fields = {"experiment": "e", "metric": "latency_s", "max": 5}
    verdict = judge(Requirement(where={"message_bytes": [16], "target": ["a", "old"]}, **fields), run)
    assert verdict.outcome == "not established" and "On old it is not established" in verdict.reason
    free = judge_each(Requirement(may_differ=["message_bytes"], **fields), run)
    assert {target: each.outcome for target, each in free.items()} == {"old": "met", "a": "met", "b": "not met"}


def test_a_metric_that_only_the_total_has_is_judged_on_the_total():
    variable = record(1, params={"variable": "rain"})
    variable.metrics = {}
    run = run_of([variable, record(1, params={"variable": "(all)"})])
    assert judge(Requirement(experiment="e", metric="latency_s", max=2), run).outcome == "met"


def test_a_tender_in_which_one_offer_leaves_out_its_bad_application(tmp_path):
    rows = ["old,md,8,100", "old,cfd,8,100", "fair,md,8,25", "fair,cfd,8,90", "sly,md,8,30", "small,md,4,50"]
    write(tmp_path / "t.csv", "\n".join(["Target,Application,Nodes,Time (s)", *rows]))
    study = """
        baseline: old
        targets: {old: {price: 10}, fair: {price: 10}, sly: {price: 10}, small: {price: 10}}
        experiments:
          apps: {kind: import, file: t.csv, targets: [old, fair, sly, small]}
        require:
          - {experiment: apps, where: {target: sly, nodes: 8}, against: baseline, time_s: {max: 50%}}
    """
    write(tmp_path / "study.yaml", study)
    out = tmp_path / "out"
    told = postmoore("run", "-o", out, cwd=tmp_path).stderr
    assert re.search(r"Requirement not established: .* no figure for application cfd", told)
    postmoore("run", "-o", out, "--strict", cwd=tmp_path, status=1)
    postmoore("report", out, "--format", "md", "--format", "pdf")
    summary = (out / "summary.md").read_text()
    assert "3.33" not in summary and "sly has no figure for application cfd" in summary

    # A changed digit is noticed, in a point and in the gathered file.
    point = next(r["point"] for r in records_in(out) if r["target"] == "sly")
    for stored in (out / "records.jsonl", out / "points" / point / "1" / "records.jsonl"):
        stored.write_text(stored.read_text().replace('"time_s": 30', '"time_s": 10'))
    assert "checksum" in postmoore("report", out).stderr and "checksum" in (out / "report.html").read_text()
    pdf = (out / "report.pdf").read_bytes()
    write(tmp_path / "study.yaml", "name: renamed\n" + (tmp_path / "study.yaml").read_text())
    assert "damaged or changed" in postmoore("run", "-o", out, cwd=tmp_path).stderr
    assert [(r["attempt"], r["metrics"]) for r in records_in(out) if r["target"] == "sly"] == [(2, {"time_s": 30})]

    # What was derived from the earlier records is made anew.
    assert (out / "summary.md").read_text().startswith("# renamed") and (out / "report.pdf").read_bytes() != pdf
    assert not (out / "records.xlsx").exists()


def test_the_reason_names_the_nodes_where_only_they_differ():
    times = {("old", "md", 8), ("old", "cfd", 16), ("a", "cfd", 8)}
    records = [record(1, target=target, params={"app": app, "nodes": nodes}) for target, app, nodes in sorted(times)]
    assert compare_targets(run_of(records, baseline="old"))[1].pairs[0].obstacle.endswith("the same nodes")


def test_each_citation_of_a_bundle_has_an_address(tmp_path):
    run = run_of([record(1)], tmp_path / "run")
    run.info.experiments["e"].citations = ["A tool, https://example.org/tool.", "A paper, doi:10.1000/x1", "A, B, 2017"]
    (tmp_path / "run" / "run.json").write_text(run.info.model_dump_json())
    postmoore("bundle", "run", "-o", "b.zip", cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        crate = json.loads(bundle.read(next(name for name in bundle.namelist() if name.endswith("metadata.json"))))
    cited = [each["@id"] for each in crate["@graph"][1]["citation"]]
    assert cited[:2] == ["https://example.org/tool", "https://doi.org/10.1000/x1"] and cited[2].startswith("https://")
