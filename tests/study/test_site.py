"""What needs no Slurm to check. tests/cluster has the rest."""

import json

import pytest

from postmoore.core.errors import InputError
from postmoore.core.facets import Host
from postmoore.core.launch import Resources
from postmoore.core.models import validate
from postmoore.study.site.deploy import read_lock
from postmoore.study.site.slurm import plugin_resources
from support import ROOT, postmoore, records_in, write


@pytest.mark.parametrize("arguments", ["--job-name=x", "--job-name x", "-Jx", "--job=x", "--hint=x --partition=p"])
def test_options_that_the_executor_needs_are_refused(arguments):
    with pytest.raises(InputError, match="cannot be given here"):
        validate(Host, {"slurm_args": arguments})


def test_a_target_becomes_the_plugins_resources():
    keys = {"partition": "p", "account": "a", "qos": "q", "reservation": "r", "constraint": "x&y", "exclude": "n[1-2]"}
    host = validate(Host, keys | {"memory": "2G", "slurm_args": ["--mail-user=a b;c"]})
    assert plugin_resources(host, Resources(nodes=2, ranks=8, threads=4), 30, timed=True) == {
        "slurm_partition": "p",
        "slurm_account": "a",
        "qos": "q",
        "constraint": "x&y",
        "slurm_extra": "--exclude=n1,n2 --exclusive '--mail-user=a b;c' --reservation=r",
        "runtime": 30,
        "nodes": 2,
        "tasks": 8,
        "cpus_per_task": 4,
        "mpi": "srun",
        "mem_mb": 2048,
    }


def test_check_prints_node_hours_without_slurm(tmp_path):
    write(tmp_path / "targets/big.yaml", "host: {partition: big, time: 30min}")
    write(
        tmp_path / "study.yaml", "experiments: {e: {kind: collectives.run, targets: big, nodes: [2, 16], repeats: 2}}"
    )
    assert "4 Slurm jobs, at most 18 node-hours" in postmoore("check", cwd=tmp_path).stdout


def test_parts_run_apart_and_merge(tmp_path):
    study = "targets: {a: {extends: local}, b: {extends: local}}\nexperiments: {e: {kind: toy.timed, targets: [a, b]}}"
    write(tmp_path / "study.yaml", study)
    for target in "ab":
        postmoore("run", "--target", target, "-o", target, cwd=tmp_path)
    assert [record["status"] for record in records_in(tmp_path / "a")] == ["ok", "skipped"]
    postmoore("report", "a", "b", "-o", "both", cwd=tmp_path)
    assert [(r["target"], r["status"]) for r in records_in(tmp_path / "both")] == [("a", "ok"), ("b", "ok")]


def test_a_version_1_lock_file_opens_whole():
    folder = ROOT / "tests/golden/images-1"
    assert read_lock(folder).model_dump() == json.loads((folder / "images.lock").read_text())
