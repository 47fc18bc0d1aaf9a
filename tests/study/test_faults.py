"""Whatever goes wrong around a run, the same command ends with the results of an undisturbed one."""

import os
import random
import shlex
import signal
import subprocess
import time

import pytest

from support import BIN, as_ordinary_user, environment, postmoore, records_in, wait_until, write

STUDY = """
    experiments:
      squares: {kind: toy.square, x: [1, 2, 3, 4, 5, 6], sleep: 0.15, ballast: 200000}
      total: {kind: toy.total, records: {from: squares}}
"""
UNDISTURBED = [("ok", square) for square in (1, 4, 9, 16, 25, 36, 91)]
RUN = [BIN / "postmoore", "run", "-o", "out"]


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / 'd\'été "2" $x' / "study.yaml", STUDY).parent


def results_in(out):
    return [(record["status"], record["metrics"].get("square")) for record in records_in(out)]


def finished(out):
    return {path: path.read_bytes() for path in out.glob("points/*/*/records.jsonl")}


def test_kills_at_random_moments_lose_nothing(folder):
    moments, kept = random.Random(1), {}
    for kill, how in [(os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]:
        plans = set(folder.glob("out/.work/plan-*"))
        with subprocess.Popen(RUN, cwd=folder, env=environment(), start_new_session=True) as run:
            wait_until(lambda: set(folder.glob("out/.work/plan-*")) - plans or run.poll() is not None)  # noqa: B023
            time.sleep(moments.uniform(0, 2))
            if run.poll() is None:
                kill(run.pid, how)
        assert kept.items() <= finished(folder / "out").items()
        kept = finished(folder / "out")
    postmoore(*RUN[1:], cwd=folder)
    assert results_in(folder / "out") == UNDISTURBED
    assert {record["attempt"] for record in records_in(folder / "out")} == {1}
    postmoore("verify", "out/bundle.zip", cwd=folder)
    assert sorted(path.name for path in folder.iterdir()) == ["out", "study.yaml"]


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(folder):
    """The disk fills as the plan is saved, among the points, and as the report is written."""
    script = f"""
        run() {{ mount -o remount,size=$1 out; {shlex.join(map(str, RUN))} 2> $2.txt; echo $? >> statuses.txt; }}
        mkdir out && mount -t tmpfs small out
        run 40k plan; run 700k points; run 100m first
        rm -r out/report.html out/bundle.zip out/.work; run $(($(du -sk out | cut -f1) + 12))k report
        run 100m last; cp -r out kept
    """
    owner = [*as_ordinary_user(), "unshare", "--map-root-user", "--mount"]
    subprocess.run([*owner, "sh", "-c", script], cwd=folder, env=environment(), check=True)
    assert (folder / "statuses.txt").read_text().split() == ["1", "1", "0", "1", "0"]
    for stage in ("plan", "points", "report"):
        message = (folder / f"{stage}.txt").read_text()
        assert "No space left on device" in message and "Traceback" not in message, message
    assert results_in(folder / "kept") == UNDISTURBED
    # No point that had been finished ran again.
    assert all(record["status"] == "failed" for record in records_in(folder / "kept", "earlier.jsonl"))


def test_a_read_only_folder_and_cut_files_are_named_and_mended(folder):
    out = folder / "out"
    postmoore(*RUN[1:], cwd=folder)
    before = finished(out)

    out.chmod(0o555)
    refused = subprocess.run([*as_ordinary_user(), *RUN], cwd=folder, env=environment(), capture_output=True, text=True)
    assert (refused.returncode, refused.stderr) == (
        2,
        f"Error: {out}: cannot be written to. Allow that, or choose another folder.\n",
    )
    out.chmod(0o755)

    whole = (out / "records.jsonl").read_text()
    for end, cause in ((whole.index("\n") + 1, "has only 1 of the run's 7 records"), (-40, ":7: is not a whole JSON")):
        (out / "records.jsonl").write_text(whole[:end])
        assert cause in postmoore("report", "out", cwd=folder, status=2).stderr
    emptied, cut, *intact = (path for path, data in before.items() if b'"squares"' in data and b"toy.total" not in data)
    emptied.write_bytes(b"")
    cut.write_bytes(before[cut][:100])
    assert "Running 3 of 7 points" in postmoore(*RUN[1:], cwd=folder).stderr
    assert results_in(out) == UNDISTURBED
    assert all(path.read_bytes() == before[path] for path in intact)
    postmoore("verify", "out/bundle.zip", cwd=folder)
