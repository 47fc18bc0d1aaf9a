"""Which MPI library a rank loads. Left alone, mpi4py takes the embedded one, whatever started the rank."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from postmoore.collectives.job import Job

_OPEN_MPI = ("libmpi.so.40",)
_MPICH = ("libmpi.so.12", "libmpich.so.12")
_FOLDERS = ("lib", "lib64", "lib/release", f"lib/{sysconfig.get_config_var('MULTIARCH')}")


def choose_library(job: Job, environment: Mapping[str, str]) -> str:
    """A value for MPI4PY_LIBMPI: the candidates in order, the site's first and the embedded one last."""
    if named := environment.get("MPI4PY_LIBMPI"):
        return named
    embedded = Path(sys.prefix, "lib")
    if job.is_embedded and (embedded / _MPICH[0]).exists():
        return str(embedded / _MPICH[0])
    # The launcher shows in its variables. srun serves either library, by PMIx or by PMI-2.
    is_open_mpi = "OMPI_COMM_WORLD_SIZE" in environment
    is_hydra = "MPI_LOCALNRANKS" in environment
    preferred, other = (_OPEN_MPI, _MPICH) if is_open_mpi or "PMIX_RANK" in environment else (_MPICH, _OPEN_MPI)
    names = preferred if is_open_mpi or is_hydra else preferred + other

    folders = [Path(job.launcher_prefix, folder) for folder in _FOLDERS] if job.launcher_prefix else []
    folders += [Path(folder) for folder in environment.get("LD_LIBRARY_PATH", "").split(os.pathsep) if folder]
    folders += [prefix / folder for prefix in _module_prefixes(environment) for folder in _FOLDERS]
    found = [str(folder / name) for folder in folders if folder != embedded for name in names]
    # Bare names are looked up by the system's loader.
    return os.pathsep.join([*filter(os.path.exists, found), *preferred, str(embedded), *other])


def _module_prefixes(environment: Mapping[str, str]) -> list[Path]:
    """A module may only extend the PATH. The system's own MPI is no choice of the target's, and comes later."""
    folders = environment.get("PATH", "").split(os.pathsep)
    programs = (shutil.which(name, path=folder) for folder in folders for name in ("mpiexec", "mpicc"))
    prefixes = dict.fromkeys(Path(program).resolve().parent.parent for program in programs if program)
    return [prefix for prefix in prefixes if prefix not in (Path("/usr"), Path(sys.prefix).resolve())]
