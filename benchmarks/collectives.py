"""Allreduce on 2 ranks against osu_allreduce 7.2 or later: collectives.py OSU_ALLREDUCE [MPIEXEC] [PAIRS].

Give the launcher of the MPI that OSU was built with. Both sides sum integers in one pass of OSU's procedure.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from pairs import ratio

from postmoore.collectives.run import run
from postmoore.collectives.run_experiment import RunParams
from postmoore.core.context import Context
from postmoore.core.facets import Host
from postmoore.core.targets import build_target

# HYDRA_BINDING binds MPICH's ranks on both sides, as Open MPI does by itself.
os.environ["HYDRA_BINDING"] = "core"
os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
OSU, LAUNCHER, PAIRS = [*sys.argv[1:], *(None, "mpiexec", "15")[len(sys.argv) - 1 :]]


def osu(size: int) -> float:
    command = [LAUNCHER, "-n", "2", OSU, "-T", "mpi_int", "-m", f"{size}:{size}"]
    return float(subprocess.run(command, capture_output=True, check=True, start_new_session=True).stdout.split()[-1])


def ours(size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        context = Context(build_target("here", {}), Path(folder), Host(launcher=LAUNCHER))
        (result,) = run(RunParams(sizes=size, datatype="int32", method="osu", budget=0), context)
    return result.metrics["latency_s"] * 1e6


for size in (8, 4096, 2**20):
    found = ratio(partial(ours, size), partial(osu, size), int(PAIRS))
    is_met = abs(found.median - 1) <= max(0.05, 0.05 / found.bottom)
    print(f"{size} B: {found.top:.3f} µs against {found.bottom:.3f} µs, ratio {found}: {'met' if is_met else 'MISSED'}")
