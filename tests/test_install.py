"""The wheel, installed without extras in an environment of its own, away from the checkout."""

import os
import subprocess
import sys

import pytest

from support import BIN, ROOT, records_in


@pytest.mark.skipif(not os.environ.get("POSTMOORE_TEST_WHEEL"), reason="slow: `make test-wheel` runs it")
def test_the_wheel_runs_the_default_study(tmp_path):
    uv, venv = BIN / "uv", tmp_path / "venv"
    subprocess.run([uv, "venv", "--python", sys.executable, venv], check=True)
    pins = ["--constraints", ROOT / "envs" / "dev.txt"]
    subprocess.run([uv, "pip", "install", "--python", venv, *pins, os.environ["POSTMOORE_TEST_WHEEL"]], check=True)
    done = subprocess.run([venv / "bin" / "postmoore", "run"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    folder = tmp_path / "results" / "default"
    assert "Rate and distortion" in (folder / "report.html").read_text()
    assert sum(record["status"] == "ok" for record in records_in(folder)) > 60
