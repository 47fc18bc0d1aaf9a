"""The workflow as Snakemake's own users work with it."""

import itertools
import re
import subprocess
import zipfile

import pytest

import postmoore as package
from support import BIN, environment, postmoore, records_in, shown_in, write

STUDY = """
    experiments:
      squares: {kind: toy.square, x: [2, 3]}
      total: {kind: toy.total, records: {from: squares}}
      other: {kind: toy.timed}
"""
MAIN = ["--snakefile", package.snakefile(), "--config", "study=study.yaml", "results=out"]


def snakemake(folder, *arguments, status=0):
    command = [BIN / "snakemake", *arguments, "--cores", "2"]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True, timeout=900)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def attempts(out):
    return [record["attempt"] for record in records_in(out)]


def test_a_finished_study_shows_its_pipeline_and_can_be_forced(tmp_path):
    write(tmp_path / "study.yaml", STUDY)
    assert "run_squares" in snakemake(tmp_path, "--dry-run", *MAIN)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".snakemake", "study.yaml"]
    assert str(tmp_path / "out/report.html") in snakemake(tmp_path, *MAIN)
    postmoore("verify", "out/bundle.zip", cwd=tmp_path)
    assert "Nothing to be done" in snakemake(tmp_path, "--dry-run", *MAIN)

    graph = snakemake(tmp_path, "--dag", "dot", *MAIN)
    names = dict(re.findall(r'(\d+)\[label = "(\w+)', graph))
    edges = {(names[start], names[end]) for start, end in re.findall(r"(\d+) -> (\d+)", graph)}
    pipeline = ["plan", "run_squares", "run_total", "gather", "report", "bundle", "all"]
    assert {*itertools.pairwise(pipeline), ("run_other", "gather")} <= edges
    assert re.search(r"out/records.jsonl\t.*\tgather\t.*\tok\tno update", snakemake(tmp_path, "--summary", *MAIN))
    assert "good condition" in snakemake(tmp_path, "--lint", "text", *MAIN)
    snakemake(tmp_path, "--report", "own.zip", *MAIN)
    assert sum(name.endswith("/report.html") for name in zipfile.ZipFile(tmp_path / "own.zip").namelist()) == 2

    snakemake(tmp_path, "out/records.jsonl", "--forcerun", "run_squares", *MAIN)
    assert attempts(tmp_path / "out") == [2, 2, 2, 1]
    assert not (tmp_path / "out/report.html").exists()  # it would be stale
    snakemake(tmp_path, "out/records.jsonl", "--forceall", *MAIN)
    assert attempts(tmp_path / "out") == [3, 3, 3, 2]


def test_a_change_is_seen_where_snakemake_knows_nothing_of_the_folder(tmp_path):
    write(tmp_path / "n.txt", "4")
    write(tmp_path / "study.yaml", "experiments: {e: {kind: toy.read, file: n.txt}, f: {kind: toy.square}}")
    postmoore("run", "-o", "out", cwd=tmp_path)
    assert "Nothing to be done" in snakemake(tmp_path, "--dry-run", *MAIN)
    write(tmp_path / "n.txt", "5")
    snakemake(tmp_path, "out/records.jsonl", *MAIN)
    assert [(r["attempt"], r["metrics"]["square"]) for r in records_in(tmp_path / "out")] == [(1, 5), (1, 1)]


def test_the_manuals_module(tmp_path):
    write(tmp_path / "study.yaml", STUDY)
    write(tmp_path / "Snakefile", shown_in("docs/snakemake.md", "snakemake", "module tender"))
    snakemake(tmp_path, "mine.txt")
    assert (tmp_path / "mine.txt").read_text() == "4 results/tender/records.jsonl\n"
    assert {path.name for path in tmp_path.iterdir()} == {
        ".snakemake",
        "Snakefile",
        "mine.txt",
        "results",
        "study.yaml",
    }


def test_two_modules_keep_apart_and_outlive_a_dead_job(tmp_path):
    write(tmp_path / "a.yaml", "experiments: {e: {kind: toy.timed, sleep: 1}}")
    write(tmp_path / "b.yaml", "experiments: {e: {kind: toy.timed, sleep: 1}, f: {kind: toy.square, fault: kill-job}}")
    modules = "".join(
        f'module {name}:\n    snakefile: postmoore.snakefile()\n    config: {{"study": "{name}.yaml"}}\n\n'
        f"use rule * from {name} as {name}_*\n\n"
        for name in "ab"
    )
    wanted = ["results/a/records.jsonl", "results/b/report.html"]
    write(tmp_path / "Snakefile", f"import postmoore\n\nrule both:\n    input: {wanted}\n\n{modules}")
    snakemake(tmp_path)
    (first,), (second, dead) = (records_in(tmp_path / "results" / name) for name in "ab")
    assert first["labels"]["end"] < second["labels"]["start"] or second["labels"]["end"] < first["labels"]["start"]
    assert "its job died" in dead["message"] and "its job died" in (tmp_path / wanted[1]).read_text()
    snakemake(tmp_path, "--forcerun", "a_run_e")
    assert (attempts(tmp_path / "results/a"), attempts(tmp_path / "results/b")) == ([2], [1, 1])


def test_another_executor_gets_the_jobs_and_a_wrong_host_stores_nothing(tmp_path):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    write(
        tmp_path / "study.yaml",
        """
        targets:
          fat: {host: {scheduler: batch, partition: fat}}
          thin: {host: {scheduler: batch, partition: thin}}
          named: {host: {nodelist: no-such-node}}
        experiments:
          timing: {kind: toy.timed, targets: [fat, thin, named, local]}
          model: {kind: toy.square}
        """,
    )
    # This scheduler has one queue, whatever it is asked for.
    submit = write(tmp_path / "qsub", '#!/bin/sh\necho "$1 $2" >> asked\nPBS_QUEUE=fat "$3" > $$.log 2>&1 &\necho $$\n')
    submit.chmod(0o755)
    options = ["--executor", "cluster-generic", "--jobs", "4", "--seconds-between-status-checks", "1"]
    options += ["--cluster-generic-submit-cmd", f"{submit} q={{resources.queue}} {{resources.exclusive}}"]
    told = snakemake(tmp_path, *options, *MAIN, status=1)
    assert sorted((tmp_path / "asked").read_text().splitlines()) == ["q= 0", "q= 1", "q=fat 1", "q=thin 1"]
    found = [(r["target"], r["status"], r["attempt"]) for r in records_in(tmp_path / "out")]
    right, wrong = ("ok", 1), ("skipped", 0)
    assert found == [("fat", *right), ("thin", *wrong), ("named", *wrong), ("local", *right), ("local", *right)]
    assert "landed in the queue fat, and not in thin" in told and "not one of no-such-node" in told
    assert len(list(tmp_path.glob("out/points/*/*"))) == 3
    assert "localrule report:" in told and "localrule bundle:" in told and (tmp_path / "out/bundle.zip").exists()
