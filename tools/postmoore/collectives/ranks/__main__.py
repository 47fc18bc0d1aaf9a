"""Reads a job file, and appends its answers to a file beside it: what ranks print is lost or interleaved."""

import json
import math
import os
import signal
import sys
import traceback
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from postmoore.collectives.ranks.job import MPICH_FALLBACK, Benchmark, Job, PairTest
from postmoore.core.errors import Unavailable
from postmoore.core.mpi import LauncherInfo, load_mpi


def main(path: Path) -> None:
    fields = json.loads(path.read_text())
    fields["benchmark"] = Benchmark(**fields["benchmark"])
    fields["pair_test"] = fields["pair_test"] and PairTest(**fields["pair_test"])
    fields["launcher_info"] = LauncherInfo(**fields["launcher_info"])
    job = Job(**fields)
    # Unhandled, the alarm ends a rank even inside MPI, on a node that the host cannot reach.
    signal.alarm(min(math.ceil(job.time_limit_s) + 10, 2**31 - 1))
    os.environ.update(job.variables)
    is_strict = job.variables.get(MPICH_FALLBACK) == "error"
    if is_strict:
        os.environ[MPICH_FALLBACK] = "silent"

    def reply(**answer: Any) -> None:
        with path.with_suffix(".jsonl").open("a") as file:
            file.write(json.dumps(answer) + "\n")

    try:
        world = load_mpi(job.launcher_info).COMM_WORLD
    except Unavailable as error:
        reply(type="unavailable", message=str(error))
        sys.exit(1)

    from postmoore.collectives.ranks import introspection, machine, tasks

    if world.size != job.ranks:
        reply(
            type="error",
            message=f"{job.ranks} ranks were started, but MPI sees {world.size}: the launcher "
            f"({job.launcher}) and the library ({machine.library_name()}, {machine.library_path()}) do not match. "
            "Name the library's own launcher in the target, or give srun the right --mpi",
        )
        sys.exit(1)
    try:
        with introspection.fallback_as_error() if is_strict else nullcontext():
            for answer in tasks.perform(job, path):
                if world.rank == 0:
                    reply(**answer)
    except Exception as error:
        traceback.print_exc()
        reply(type="error", message=f"rank {world.rank}: {' '.join(str(error).split())[:300] or repr(error)}")
        world.Abort(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
