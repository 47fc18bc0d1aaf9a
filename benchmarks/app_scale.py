"""How fast and how large a replay can be."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from app_support import one_replay
from pairs import measured, print_figures

from postmoore.app.generate.experiment import GenerateParams
from postmoore.app.generate.run import generate
from postmoore.app.trace.summary import Summary
from postmoore.models.fabric.facet import Fabric

FABRIC = Fabric(levels=3, radix=40, link_bandwidth="100Gb/s")


def made(folder, **params):
    trace = generate(GenerateParams(imbalance="10%", **params), folder / "app.trace")
    return trace.path, Summary(trace).totals()["calls"]


def processor_seconds(path):
    start = time.process_time()
    one_replay(path, FABRIC)
    return time.process_time() - start


def figures(folder):
    for pattern, steps in (("halo", 40), ("cg", 40), ("fft", 3)):
        path, calls = made(folder, pattern=pattern, ranks=1024, steps=steps)
        rates = [calls / processor_seconds(path) / 1e6 for _ in range(15)]
        figure = f"{statistics.median(rates):.3g} million ({min(rates):.3g} to {max(rates):.3g})"
        yield f"Calls in a second of processor time: {pattern}, 1,024 ranks", figure, "2 million"
    path, calls = made(folder, pattern="cg", ranks=65536, steps=5)
    command = [sys.executable, "-m", "postmoore", "app", "replay", path, "--offload", "host", "--ranks-per-node", "16"]
    what = f"The whole command for cg on 65,536 ranks, with {calls / 1e6:.1f} million calls"
    yield f"{what}: the time and its interval", measured([*command, "--no-what-if"]), "60 s and 4 GiB"
    yield "The same with every what-if", measured(command), "60 s and 4 GiB"


with tempfile.TemporaryDirectory() as scratch:
    print_figures(figures(Path(scratch)))
