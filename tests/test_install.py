"""Installs away from the checkout, and runs there without root and without a network."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support import BIN, ROOT, as_ordinary_user, records_in, write

pytestmark = pytest.mark.skipif(not os.environ.get("POSTMOORE_TEST_WHEEL"), reason="slow: `make test-wheel` runs it")

CLASSIFIERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["classifiers"]
OLDEST, *_, NEWEST = (line.rpartition(" ")[2] for line in CLASSIFIERS if "Python ::" in line)

EVERY_TOOL = """
    experiments:
      compress: {kind: compress.eval, file: 'package:iris_sample_data/sample_data/rotated_pole.nc', range_tol: 1e-3}
      allreduce: {kind: collectives.run, ranks: 2, sizes: 8B, budget: 0}
      fabric: {kind: collectives.model, targets: sharp-128, sizes: 8B}
      noc: {kind: noc.run, elements: 50}
      gate: {kind: gate.verify, circuit: half-adder}
      anneal: {kind: anneal.solve, generate: max-cut, variables: 6, reads: 10}
      storage: {kind: node.storage, size: 1MiB, samples: 3}
      command: {kind: command, run: 'true'}
      table: {kind: import, file: offer.csv}
"""


def python(version):
    """On the PATH, or among pyenv's."""
    known = sorted(Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob(f"versions/{version}.*/bin/python"))
    return (known or [shutil.which(f"python{version}")])[-1] or pytest.skip(f"Python {version} is not installed")


def installed(requirement, interpreter, folder):
    venv = folder / "venv"
    subprocess.run([BIN / "uv", "venv", "--python", interpreter, venv], check=True)
    pins = ["--constraints", ROOT / "envs" / "dev.txt"]
    subprocess.run([BIN / "uv", "pip", "install", "--python", venv, *pins, requirement], cwd=folder, check=True)
    return venv


def run_from(venv, study=None):
    """With an empty home, only the loopback device, and the installation read-only."""
    work, home = venv.with_name("work"), venv.with_name("home")
    for folder in (work, home):
        folder.mkdir()
    write(work / "offer.csv", "Nodes,Time (s)\n1,2\n")
    if study:
        write(work / "study.yaml", study)
    cut_off = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec"]
    cut_off += ['ip link set lo up; mount --bind -o ro "$0" "$0"; exec "$@"', venv, *as_ordinary_user()]
    variables = {"HOME": str(home), "PATH": f"{venv / 'bin'}:/usr/bin:/bin:/usr/sbin:/sbin"}
    subprocess.run([venv / "bin/python", "-m", "compileall", "-qq", "-j0", *venv.glob("lib/*/*/postmoore")], check=True)
    done = subprocess.run(
        [*cut_off, "postmoore", "run", "-o", "out"], cwd=work, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    return records_in(work / "out"), (work / "out/report.html").read_text()


def test_a_plain_wheel_runs_the_default_study_on_the_oldest_python(tmp_path):
    records, page = run_from(installed(os.environ["POSTMOORE_TEST_WHEEL"], python(OLDEST), tmp_path))
    assert "Rate and distortion" in page
    assert sum(record["status"] == "ok" for record in records) > 60


def test_all_extras_run_every_tool_on_the_newest_python(tmp_path):
    records, _ = run_from(installed(f"{os.environ['POSTMOORE_TEST_WHEEL']}[all]", python(NEWEST), tmp_path), EVERY_TOOL)
    assert [record["message"] for record in records if record["status"] != "ok"] == []


@pytest.mark.skipif(not os.environ.get("POSTMOORE_TEST_SDIST"), reason="compiles twice: `make test-install` runs it")
@pytest.mark.parametrize("source", ["sdist", "git"])
def test_the_sources_build_and_run(tmp_path, source):
    address = f"git+{ROOT.as_uri()}" if source == "git" else Path(os.environ["POSTMOORE_TEST_SDIST"]).resolve().as_uri()
    records, _ = run_from(installed(f"postmoore[all] @ {address}", sys.executable, tmp_path), EVERY_TOOL)
    assert [record["message"] for record in records if record["status"] != "ok"] == []
