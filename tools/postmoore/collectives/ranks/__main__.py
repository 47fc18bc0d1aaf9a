"""What each rank runs for a job of `collectives`."""

import math
import os
import signal
import traceback
from contextlib import nullcontext

from postmoore.collectives.ranks.job import MPICH_FALLBACK, Benchmark, Job, PairTest
from postmoore.core.ranks import Task


def main(task: Task) -> None:
    fields = task.job
    fields["benchmark"] = Benchmark(**fields["benchmark"])
    fields["pair_test"] = fields["pair_test"] and PairTest(**fields["pair_test"])
    job = Job(**fields)
    # Unhandled, the alarm ends a rank even inside MPI, on a node that the host cannot reach.
    signal.alarm(min(math.ceil(job.time_limit_s) + 10, 2**31 - 1))
    os.environ.update(job.variables)
    is_strict = job.variables.get(MPICH_FALLBACK) == "error"
    if is_strict:
        os.environ[MPICH_FALLBACK] = "silent"
    world = task.start_mpi().COMM_WORLD

    from postmoore.collectives.ranks import introspection, machine, tasks

    task.check_world(job.ranks, world.size, f"{machine.library_name()}, {machine.library_path()}")
    try:
        with introspection.fallback_as_error() if is_strict else nullcontext():
            for answer in tasks.perform(job, task.file):
                if world.rank == 0:
                    task.answer(**answer)
    except Exception as error:
        traceback.print_exc()
        task.answer("error", message=f"rank {world.rank}: {' '.join(str(error).split())[:300] or repr(error)}")
        world.Abort(1)


if __name__ == "__main__":
    main(Task())
