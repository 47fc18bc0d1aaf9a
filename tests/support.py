"""What tests of every part share."""

import csv
import json
import os
import re
import shutil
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


def open_mpi_program(name):
    return shutil.which(f"{name}.openmpi") or pytest.skip("Debian's Open MPI is not installed")


def debian_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed: .ci/run lists the Debian packages")


def as_ordinary_user(*options):
    """The words before a command that must not have root's powers. `options` are further namespaces."""
    words = ["unshare", "--map-user=1000", "--map-group=1000", *options]
    if subprocess.run([*words, "true"]).returncode:
        pytest.skip("this machine allows no user namespace")
    return words


def shown_in(page, language, holding=""):
    """The first fenced block of a manual's page that holds the text."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return next(block for block in blocks if holding in block)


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


def refused_at_once(*arguments, cwd=None):
    """The message of a command that must refuse its input within 2 GiB of data and 20 s of processor time."""
    command = ["prlimit", f"--data={2**31}", "--cpu=20", BIN / "postmoore", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment(), input="", capture_output=True, text=True, timeout=900)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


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


def array_field(values, dimensions, **attributes):
    from postmoore.compress.arrays.field import Field

    return Field(Path("memory"), "v", tuple(dimensions), values.shape, values.dtype, values.__getitem__, attributes)


def run_here(kind, folder, target=None, **params):
    """An experiment's results from this process, which spares starting two more."""
    from postmoore.core import registry
    from postmoore.core.context import Context
    from postmoore.core.models import validate
    from postmoore.core.targets import TargetLibrary

    experiment = registry.experiment(kind)
    params = validate(experiment.params, params)
    context = Context(TargetLibrary(folder).load(target or "local"), folder, seed=getattr(params, "seed", None))
    results = list(registry.function(experiment.run)(params, context))
    assert all(result.metrics.keys() <= experiment.metrics.keys() for result in results)
    return results


def write_weather(path, seed=0, steps=6, shape=(30, 40), gaps=False, roughness=0.2):
    """A NetCDF file with a temperature and rain."""
    import netCDF4
    import numpy as np

    random = np.random.default_rng(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "y", "x"), (steps, *shape), strict=True):
            file.createDimension(name, None if name == "time" else length)
            file.createVariable(name, "f8", name)[:] = np.arange(length)
        walk = random.normal(0, roughness, (steps, *shape)).cumsum(1).cumsum(2)
        file.createVariable("t", "f4", ("time", "y", "x"), fill_value=-9999).units = "K"
        file["t"][:] = np.ma.masked_where(gaps & (walk > 1), 280 + walk)
        file.createVariable("rain", "f4", ("time", "y", "x"))[:] = walk.clip(0) ** 2
    return path
