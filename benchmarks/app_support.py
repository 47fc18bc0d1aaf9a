"""What the benchmarks of `app` share."""

import shutil
import tempfile
from pathlib import Path

from pairs import lacks_peer

from postmoore.app.replay.job import place
from postmoore.app.replay.params import ReplayParams
from postmoore.app.replay.simulation import Case, Simulation
from postmoore.app.trace.format import Trace
from postmoore.app.trace.summary import Summary
from postmoore.core import registry
from postmoore.core.context import Context
from postmoore.core.facets import Host
from postmoore.core.models import validate
from postmoore.core.targets import build_target

PROGRAMS = Path(__file__).parent / "app_programs"
MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def need(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        lacks_peer(" and ".join(missing))
    if "lmp" in programs and not MELT.exists():
        lacks_peer("Debian's lammps-examples")


def write_melt(folder, steps):
    (folder / "in.melt").write_text(MELT.read_text().replace("run\t\t250", f"run {steps}"))
    return ["lmp", "-in", "in.melt", "-log", "none"]


def results(kind, host=None, fabric=None, **params):
    """Of an experiment, from this process."""
    experiment, target = registry.experiment(kind), build_target("t", {"fabric": fabric} if fabric else {})
    with tempfile.TemporaryDirectory() as folder:
        context = Context(target, Path(folder), host or Host(), time_limit_s=900)
        found = list(registry.function(experiment.run)(validate(experiment.params, params), context))
    assert all(result.status == "ok" for result in found), found
    return found


def simulation_of(path, fabric):
    trace = Trace.open(path)
    return Simulation(Summary(trace), place(ReplayParams(trace=path), fabric, trace.ranks), fabric)


def one_replay(path, fabric):
    """The predicted seconds, with all the work from opening the file on."""
    return simulation_of(path, fabric).run(Case(fabric, "host"), in_detail=True)["seconds"]
