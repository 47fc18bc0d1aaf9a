import subprocess
from pathlib import Path

import pytest

from support import open_mpi_program


@pytest.fixture(scope="session")
def fault_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run([open_mpi_program("mpicc"), "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def faulty(open_mpi, fault_library):
    def host(faults):
        arguments = ("--map-by", ":OVERSUBSCRIBE", "-x", f"LD_PRELOAD={fault_library}", "-x", f"FAULT={faults}")
        return open_mpi.model_copy(update={"launcher_args": (*open_mpi.launcher_args, *arguments)})

    return host


@pytest.fixture
def perform(call):
    return lambda name, host, time_limit_s=600, **params: call(
        f"collectives.{name}", host, time_limit_s, **{"budget": 0} | params
    )
