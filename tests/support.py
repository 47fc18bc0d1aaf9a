"""What tests of every part share."""

import csv
import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
BIN = Path(sys.executable).parent
PLUGIN = ROOT / "tests" / "plugin"


def shared(name):
    """A file or folder of real public data, which lies beside the checkout and is not part of it."""
    if not (SHARED / name).exists():
        pytest.skip(f"the real data ../shared/data/{name} is not here")
    return SHARED / name


def sources(folder):
    """The rows of a data folder's SOURCES.tsv, as parameters for a test."""
    path = SHARED / folder / "SOURCES.tsv"
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(f"the real data ../shared/data/{folder} is not here"))]
    rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [pytest.param(row, id=row["file"]) for row in rows]


def environment(**changes):
    """With the `toy` package installed, whose experiments are cheap and can fail on request."""
    return os.environ | {"PYTHONPATH": str(PLUGIN)} | changes


def postmoore(*arguments, cwd=None, status=0, env=None):
    """Runs the real command, and checks its exit status."""
    command = [BIN / "postmoore", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=env or environment(), input="", capture_output=True, text=True, timeout=900
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def rows_of(*arguments, **options):
    """The records that a command prints."""
    return [json.loads(line) for line in postmoore(*arguments, "--format", "jsonl", **options).stdout.splitlines()]


def records_in(folder, name="records.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text().splitlines()]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_gone(pid):
    import psutil

    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
