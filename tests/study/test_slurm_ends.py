"""Whole runs through Snakemake's real Slurm plugin, against stand-ins for Slurm's commands that run no job."""

import os

import pytest

from postmoore.core.errors import InputError
from postmoore.core.facets import Host
from postmoore.core.launch import Resources
from postmoore.core.models import validate
from postmoore.study.site.reach import Site
from postmoore.study.site.slurm import nodes_of
from support import ROOT, environment, postmoore, records_in, write

# A job's partition says how it ends. All partitions are hidden, and `far` is on another cluster.
COMMANDS = {
    "sbatch": r"""
        partition=$(echo "$*" | sed -E 's/.* -p ([a-z]+) .*/\1/')
        log=$(echo "$*" | sed -E "s/.* --output ([^ ]+) .*/\1/; s/%j/$$/")
        echo "$*" >> "$SITE/submitted-$partition"
        [ $partition = memory ] && echo '[2027-01-04T08:00:01.002] error: Detected 2 oom_kill events.' > "$log"
        case $partition in
            preempt) echo "$$|PREEMPTED" >> "$SITE/jobs" ;;
            memory) echo "$$|OUT_OF_MEMORY" >> "$SITE/jobs" ;;
            far) echo "$$|TIMEOUT" >> "$SITE/jobs-far" ;;
        esac
        echo $$
    """,
    "squeue": """
        # The controller is too busy for the whole of the first round.
        echo >> "$SITE/asked"; [ $(wc -l < "$SITE/asked") -le 10 ] && exit 1
        case "$*" in
            *--all*--clusters=annex*) echo "CLUSTER: annex"; cat "$SITE/jobs-far" ;;
            *--all*) cat "$SITE/jobs" ;;
        esac
        exit 0
    """,
    "sinfo": """case "$*" in *--all*--clusters=annex*) printf 'CLUSTER: annex\\nfar|f1|idle|ib\\n' ;; esac""",
    "scontrol": "echo 'MinJobAge = 300 sec'",
    "scancel": "true",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name, script in COMMANDS.items():
        write(folder / name, "#!/bin/sh\n" + script).chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def reasons(site):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    profile = (
        (ROOT / "configs" / "cluster" / "config.yaml").read_text().replace("status-checks: 10", "status-checks: 1")
    )
    write(site / "quick" / "config.yaml", profile + "max-status-checks-per-second: 100\n")
    write(
        site / "study.yaml",
        """
        targets:
          preempt: {host: {partition: preempt, retries: 1}}
          memory: {host: {partition: memory, reservation: mid-June, gres: "gpu:a100:4"}}
          far: {host: {partition: far, clusters: annex, gpus: "h100:2"}}
          lost: {host: {partition: lost}}
        experiments:
          hello: {kind: command, targets: [preempt, memory, far, lost], run: echo hello}
        """,
    )
    variables = environment(PATH=f"{site}:{os.environ['PATH']}", SITE=str(site))
    postmoore("run", "study.yaml", "--profile", site / "quick", "-o", "out", cwd=site, env=variables, status=1)
    return {record["target"]: record["message"] for record in records_in(site / "out")}


def test_a_preempted_job_is_tried_again_and_then_fails(site, reasons):
    assert "ended as PREEMPTED" in reasons["preempt"]
    assert len((site / "submitted-preempt").read_text().splitlines()) == 2


def test_jobs_on_another_cluster_and_forgotten_ones_end(reasons):
    assert "ended as TIMEOUT" in reasons["far"] and "ended as UNKNOWN" in reasons["lost"]


def test_the_cause_is_read_from_a_log_of_slurm_25_05(reasons):
    assert reasons["memory"].endswith("ended as OUT_OF_MEMORY: Detected 2 oom_kill events.")


def test_reservations_gpus_and_clusters_reach_sbatch(site, reasons):
    memory, far = ((site / f"submitted-{name}").read_text() for name in ("memory", "far"))
    assert "--reservation=mid-June" in memory and "--gres=gpu:a100:4" in memory
    assert "--clusters annex" in far and "--gpus=h100:2" in far
    assert "--ntasks-per-gpu" not in memory + far


def test_the_nodes_of_a_hidden_partition_on_another_cluster(site, monkeypatch):
    monkeypatch.setenv("PATH", f"{site}:{os.environ['PATH']}")
    assert nodes_of(Host(partition="far", clusters="annex")) == {"f1": None}


def test_an_allocation_never_stands_in_for_another_cluster(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_NODELIST", "n1")
    monkeypatch.setenv("SLURM_CLUSTER_NAME", "main")
    assert "its cluster is annex" in Site().why_unreachable(Host(clusters="annex"), Resources())
    assert Site().why_unreachable(Host(clusters="main"), Resources()) is None


@pytest.mark.parametrize(("option", "key"), [("--gres=gpu:1", "gres"), ("-G 2", "gpus"), ("--clusters=b", "clusters")])
def test_a_reserved_option_names_its_key(option, key):
    with pytest.raises(InputError, match=f"use the host's key `{key}`"):
        validate(Host, {"slurm_args": option})


def test_gpus_are_in_a_points_key_only_where_they_are_asked_for():
    assert Host(partition="p").identity() == {"scheduler": "slurm", "partition": "p"}
    assert validate(Host, {"gpus": 4}).identity() == {"scheduler": "slurm", "gpus": "4"}
