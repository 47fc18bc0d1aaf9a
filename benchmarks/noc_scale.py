"""The fast engine on a large mesh, and a sweep on all cores against one."""

import os
import statistics
import subprocess
import sys
from functools import partial

from noc_accuracy import case_of
from noc_points import point
from pairs import print_figures, seconds, speedup

from postmoore.core.provenance import usable_cores
from postmoore.noc.engines import fast


def large_mesh(requests):
    noc, workload = case_of(point(12, "tdm", mesh="32x32", workload="uniform", elements=-(-requests // 3060)))
    counts = fast.simulate(noc, workload)
    time = statistics.median(seconds(partial(fast.simulate, noc, workload)) for _ in range(3))
    figure = f"{time:.2f} s: {time / counts.packets.sum() * 1e9:.0f} ns for a packet at a router"
    return f"A 32 x 32 mesh with {counts.responses:,} requests", figure, "seconds, at a constant cost"


def sweep():
    bandwidths = ",".join(f"{whole}GB/s" for whole in range(4, 28))
    command = [sys.executable, "-m", "postmoore", "noc", "run", "--link-bandwidth", bandwidths, "--elements", "2000"]
    on_one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]
    run = partial(subprocess.run, check=True, capture_output=True)
    ratio = speedup(partial(run, command), partial(run, on_one_core))
    return f"A sweep of 24 points, start-up included: times faster on {usable_cores()} cores than on one", ratio, "none"


if __name__ == "__main__":
    print_figures([*map(large_mesh, (10**4, 10**5, 10**6)), sweep()])
