import itertools
import shutil
import subprocess
from pathlib import Path

import pytest

from postmoore.core import registry
from postmoore.core.context import Context
from postmoore.core.facets import Host
from postmoore.core.models import validate
from postmoore.core.targets import build_target
from support import BIN


def _open_mpi(program):
    return shutil.which(f"{program}.openmpi") or pytest.skip("Debian's Open MPI is not installed")


@pytest.fixture
def open_mpi():
    # Unbound and yielding, so that ranks make progress while other tests hold the cores.
    return Host(
        launcher=_open_mpi("mpiexec"),
        launcher_args=["--bind-to", "none"],
        environment={"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_pml": "ob1"},
    )


@pytest.fixture
def mpich():
    return Host(launcher=str(BIN / "mpiexec"))


@pytest.fixture(params=["open_mpi", "mpich"])
def each_mpi(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def fault_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run([_open_mpi("mpicc"), "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def faulty(open_mpi, fault_library):
    def host(faults):
        arguments = ("--map-by", ":OVERSUBSCRIBE", "-x", f"LD_PRELOAD={fault_library}", "-x", f"FAULT={faults}")
        return open_mpi.model_copy(update={"launcher_args": (*open_mpi.launcher_args, *arguments)})

    return host


@pytest.fixture
def context_on(tmp_path):
    numbers = itertools.count()

    def context(host, time_limit_s=600):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        return Context(build_target("here", {}), folder, host, time_limit_s=time_limit_s)

    return context


@pytest.fixture
def perform(context_on):
    """Calls an experiment in this process. Its ranks are real."""

    def results(name, host, time_limit_s=600, **params):
        experiment = registry.experiment(f"collectives.{name}")
        checked = validate(experiment.params, {"budget": 0} | params)
        found = list(registry.function(experiment.run)(checked, context_on(host, time_limit_s)))
        assert all(result.metrics.keys() <= experiment.metrics.keys() for result in found)
        return found

    return results
