"""What the workflow itself costs: start-up, planning, and the time that it adds to a run of five minutes."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from pairs import measured, print_figures, seconds

POSTMOORE = Path(sys.executable).with_name("postmoore")


def timed(*words: str, runs: int) -> float:
    def run() -> None:
        subprocess.run([POSTMOORE, *words], cwd=folder, check=True, capture_output=True)

    return statistics.median(seconds(run) for _ in range(runs))


def write_study(name: str, **keys: object) -> None:
    entry = {"kind": "command", "samples": 1, "warm_up": 0} | keys
    (folder / name).write_text(json.dumps({"experiments": {"e": entry}}))


def planning(points: int) -> str:
    write_study("many.yaml", run="echo {n} {m}", parameters={"n": [*range(points // 100)], "m": [*range(100)]})
    return str(measured([POSTMOORE, "check", "many.yaml"], folder))


def added_share() -> str:
    """A hundred timed points, in five jobs, whose programs take three seconds each."""
    write_study("long.yaml", run="sleep {n}", parameters={"n": [f"3.{step:04}" for step in range(20)]}, repeats=5)
    wall = timed("run", "long.yaml", "-o", "long", runs=1)
    records = map(json.loads, (folder / "long/records.jsonl").read_text().splitlines())
    work = sum(record["metrics"]["wall_s"] for record in records)
    return f"{wall / work - 1:.1%}: {wall - work:.1f} s on {work:.0f} s"


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    print_figures(
        [
            ("`postmoore --help`", f"{timed('--help', runs=15):.2f} s", "under 0.3 s"),
            ("Planning 10,000 points", planning(10_000), "under 10 s"),
            ("Planning 100,000 points", planning(100_000), "at most ten times that"),
            ("What the workflow adds to a run, report and bundle included", added_share(), "under 15%"),
        ]
    )
