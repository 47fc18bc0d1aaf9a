"""How fast and how large a replay can be."""

import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from app_support import one_replay, simulation_of
from pairs import measured, print_figures

from postmoore.app.generate.experiment import GenerateParams
from postmoore.app.generate.run import generate
from postmoore.app.replay.simulation import Case
from postmoore.app.trace.summary import Summary
from postmoore.models.fabric.facet import Fabric

FABRIC = Fabric(levels=3, radix=40, link_bandwidth="100Gb/s")


def made(folder, **params):
    trace = generate(GenerateParams(imbalance="10%", **params), folder / "app.trace")
    return trace.path, Summary(trace).totals()["calls"]


def processor_seconds(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def rate(calls, action):
    rates = [calls / processor_seconds(action) / 1e6 for _ in range(15)]
    return f"{statistics.median(rates):.3g} million ({min(rates):.3g} to {max(rates):.3g})"


def figures(folder):
    for pattern in ("halo", "cg"):
        path, calls = made(folder, pattern=pattern, ranks=1024, steps=10)
        simulation, what = simulation_of(path, FABRIC), f"Calls in a second of processor time: {pattern}, 1,024 ranks"
        yield what, rate(calls, partial(simulation.run, Case(FABRIC, "host"))), "2 million"
        yield (
            "The same from opening the file, with the timeline",
            rate(calls, partial(one_replay, path, FABRIC)),
            "none",
        )
    path, calls = made(folder, pattern="cg", ranks=65536, steps=2)
    command = [sys.executable, "-m", "postmoore", "app", "replay", path, "--offload", "host", "--ranks-per-node", "16"]
    what = f"The whole command for cg on 65,536 ranks, with {calls / 1e6:.1f} million calls"
    yield f"{what}: the time and its interval", measured([*command, "--no-what-if"]), "60 s and 4 GiB"
    yield "The same with every what-if", measured(command), "60 s and 4 GiB"


with tempfile.TemporaryDirectory() as scratch:
    print_figures(figures(Path(scratch)))
