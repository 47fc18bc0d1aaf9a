"""Allreduce on 2 ranks against the osu_allreduce on the PATH, 7.2 or later.

MPIEXEC names the launcher of the MPI that OSU was built with. Both sides sum integers in one pass of OSU's procedure.
"""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from pairs import lacks_peer, print_figures, ratio

from postmoore.collectives.run.experiment import RunParams
from postmoore.collectives.run.run import run
from postmoore.core.context import Context
from postmoore.core.facets import Host
from postmoore.core.targets import build_target
from postmoore.core.units import format_quantity

# HYDRA_BINDING binds MPICH's ranks on both sides, as Open MPI does by itself.
os.environ["HYDRA_BINDING"] = "core"
os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
OSU = shutil.which("osu_allreduce") or lacks_peer("osu_allreduce on the PATH")
LAUNCHER = os.environ.get("MPIEXEC", "mpiexec")
PAIRS = 61  # either program's time jumps from launch to launch


def osu(size: int) -> float:
    command = [LAUNCHER, "-n", "2", OSU, "-T", "mpi_int", "-m", f"{size}:{size}"]
    return float(subprocess.run(command, capture_output=True, check=True, start_new_session=True).stdout.split()[-1])


def ours(size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        context = Context(build_target("here", {}), Path(folder), Host(launcher=LAUNCHER))
        (result,) = run(RunParams(sizes=size, datatype="int32", method="osu", budget=0), context)
    return result.metrics["latency_s"] * 1e6


rows = []
for size in (8, 4096, 2**20):
    found = ratio(partial(ours, size), partial(osu, size), PAIRS)
    what = f"{format_quantity(size, 'B')}: our time over OSU's {found.bottom:.3g} µs, in {PAIRS} pairs"
    rows.append((what, found, f"within {max(0.05, 0.05 / found.bottom):.0%}"))
print_figures(rows)
