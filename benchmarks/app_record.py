"""What recording costs LAMMPS, and whether the counts are exact."""

import re
import subprocess
import tempfile
from pathlib import Path

from app_support import need, results, write_melt
from pairs import print_figures, ratio

from postmoore.core.facets import Host
from postmoore.core.launch import Resources, launch
from postmoore.core.mpi import find_launcher, launching_host

ROOT = Path(__file__).parent.parent
TRACES = ROOT.parent / "shared" / "data" / "mpi-traces"
HOST = Host(
    launcher="mpiexec.openmpi",
    launcher_args=["--bind-to", "none"],
    environment={"OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1"},
)
KNOWN_TRAFFIC = (28, 303_757)  # as the comments in known.c add up
EMPTY_CALLS = r"""
#include <mpi.h>
#include <stdio.h>
#include <time.h>
int main(void) {
    MPI_Init(NULL, NULL);
    clock_t start = clock();
    for (int i = 0; i < 1000000; i++) MPI_Barrier(MPI_COMM_SELF);
    fprintf(fopen("log", "w"), "Loop time of %f", (double)(clock() - start) / CLOCKS_PER_SEC);
    return MPI_Finalize();
}"""


def counts(folder):
    for anchor in sorted(TRACES.glob("*/traces.otf2")):
        printed = subprocess.run(["otf2-print", anchor], capture_output=True, text=True, check=True).stdout
        sizes = [int(size) for size in re.findall(r"(?m)^MPI_I?SEND .*Length: (\d+)", printed)]
        yield (
            f"`{anchor.parent.name}`, against `otf2-print`",
            results("app.describe", trace=anchor)[0],
            (len(sizes), sum(sizes)),
        )
    subprocess.run(["mpicc.openmpi", ROOT / "tests" / "app" / "known.c", "-o", folder / "known"], check=True)
    yield (
        "A program with known traffic",
        results("app.record", HOST, run="./known", ranks=3, folder=folder)[0],
        KNOWN_TRAFFIC,
    )


def slowdown(folder, words, ranks, pairs):
    """By the time that the program itself prints. Also gives the recording's figures."""
    recordings = []

    def loop_seconds():
        return float(re.search(r"Loop time of (\S+)", (folder / "log").read_text())[1])

    def recorded():
        recordings.extend(results("app.record", HOST, run=words, ranks=ranks, folder=folder))
        return loop_seconds()

    def plain():
        host = launching_host(HOST, find_launcher(HOST), ranks, 1)
        launch(words, host, output=folder / "said", time_limit_s=300, resources=Resources(ranks=ranks), folder=folder)
        return loop_seconds()

    return ratio(recorded, plain, pairs), recordings[-1].metrics


def figures(folder):
    for what, result, expected in counts(folder):
        found = (result.metrics["messages"], result.metrics["sent_bytes"])
        yield what, "{:,} messages and {:,} bytes".format(*found), "{:,} and {:,}".format(*expected)
    melt, metrics = slowdown(folder, [*write_melt(folder, 250)[:-1], "log"], 2, pairs=15)
    yield "LAMMPS melt on 2 ranks: its loop time, recorded over plain", melt, "under 1.03"
    (folder / "empty.c").write_text(EMPTY_CALLS)
    subprocess.run(["mpicc.openmpi", "empty.c", "-o", "empty"], cwd=folder, check=True)
    empty, _ = slowdown(folder, ["./empty"], 1, pairs=15)
    each = (empty.top - empty.bottom) / 1e6
    share = each * metrics["calls"] / metrics["ranks"] / metrics["compute_s"]
    yield "Processor time added to a call", f"{each * 1e9:.0f} ns, or {share:.2%} of that run's computation", "none"


need("lmp", "mpicc.openmpi", "otf2-print")
with tempfile.TemporaryDirectory() as scratch:
    print_figures(figures(Path(scratch)))
