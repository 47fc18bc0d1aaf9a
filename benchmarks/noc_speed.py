"""The fast engine's speed against SST, which must be on the PATH, and how its cost grows."""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from noc_accuracy import case_of, sst_in
from noc_points import WORDS, point
from pairs import seconds, speedup

from postmoore.noc import fast
from postmoore.noc.sst_model import write_model

AGAINST_SST = {
    "the paper's point": point(12, "tdm"),
    "uniform": point(12, "fixed", workload="uniform"),
    "latency-bound": point(24, "tdm", hop_ns=20, **WORDS),
}


def against_sst():
    """One side is the call of the fast engine, and the other the `sst` process. Neither includes writing its input."""
    with tempfile.TemporaryDirectory() as folder:
        sst = sst_in(folder)
        command = ["sst", f"--add-lib-path={sst.library.parent}", "model.py"]
        run_sst = partial(subprocess.run, command, cwd=sst.folder, check=True, capture_output=True)
        for name, chosen in AGAINST_SST.items():
            noc, workload = case_of(chosen)
            write_model(noc, workload, sst.folder)
            ratio = speedup(partial(fast.simulate, noc, workload), run_sst)
            print(f"{name}: {ratio} times faster; {ratio.top:.2f} s against {ratio.bottom * 1e3:.1f} ms", flush=True)


def growth():
    for requests in (10**4, 10**5, 10**6):
        noc, workload = case_of(point(12, "tdm", mesh="32x32", workload="uniform", elements=-(-requests // 3060)))
        counts = fast.simulate(noc, workload)
        time = statistics.median(seconds(partial(fast.simulate, noc, workload)) for _ in range(3))
        each = time / counts.packets.sum() * 1e9
        print(f"32 x 32, {counts.responses:,} requests: {time:.2f} s, {each:.0f} ns for a packet at a router")


def sweep():
    bandwidths = ",".join(f"{whole}GB/s" for whole in range(4, 28))
    command = [Path(sys.executable).parent / "postmoore", "noc", "run", "--link-bandwidth", bandwidths]
    run = partial(subprocess.run, check=True, capture_output=True)
    command += ["--elements", "1000"]
    ratio = speedup(partial(run, command), partial(run, ["taskset", "--cpu-list", "0", *command]))
    print(f"a sweep of 24 points: {ratio} times faster on all cores than on one")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["against_sst", "growth", "sweep"]:
        {"against_sst": against_sst, "growth": growth, "sweep": sweep}[part]()
