"""Which launcher starts a host's ranks, and which MPI library they load."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from postmoore.core.errors import Unavailable
from postmoore.core.facets import Host
from postmoore.core.launch import launcher_of
from postmoore.core.registry import installed_version

Family = Literal["Open MPI", "MPICH"]
LIBRARIES: dict[Family, tuple[str, ...]] = {"Open MPI": ("libmpi.so.40",), "MPICH": ("libmpi.so.12", "libmpich.so.12")}

_BESIDE_PYTHON = Path(sys.executable).parent
_FOLDERS = ("lib", "lib64", "lib/release", f"lib/{sysconfig.get_config_var('MULTIARCH')}")


def is_embedded(program: Path) -> bool:
    return program.parent.resolve() == _BESIDE_PYTHON.resolve() and installed_version("mpich") is not None


def family_of(launcher: Path) -> Family | None:
    """None for srun, which serves both, and for launchers that we do not know."""
    real = launcher.resolve()
    if real.name in ("orterun", "prterun", "mpirun") and real.with_name("ompi_info").exists():
        return "Open MPI"
    return "MPICH" if real.name.startswith("mpi") and real.with_name("hydra_pmi_proxy").exists() else None


def linked_mpi(binary: Path) -> Family | None:
    """The loader is asked, since a program may reach its MPI only through another library, as Fortran's do."""
    with suppress(OSError):
        loaded = subprocess.run(["ldd", binary], capture_output=True, text=True, errors="replace").stdout.split()
        linked = [family for family, names in LIBRARIES.items() if set(names) & set(loaded)]
        return linked[0] if len(linked) == 1 else None
    return None


def find_launcher(host: Host, family: Family | None = None) -> Path:
    """The first on the PATH, except that the embedded one never wins over one that the target names.

    The worker runs with the target's modules loaded, so its PATH is the site's. `family` is that of the program.
    """
    name = launcher_of(host)
    folders = [*host.environment.get("PATH", os.environ.get("PATH", os.defpath)).split(os.pathsep), str(_BESIDE_PYTHON)]
    found = [Path(path).absolute() for folder in folders if (path := shutil.which(name, path=folder))]
    if not found:
        raise Unavailable(f"the MPI launcher '{name}' is not on the PATH: name its module in the target's `modules`")
    found = [program for program in found if family and family_of(program) == family] or found
    if host.launcher or host.modules:
        return min(found, key=is_embedded)
    # The shipped images hold the embedded library, which a site's Open MPI launcher cannot start.
    return max(found, key=is_embedded) if host.image else found[0]


def launching_host(host: Host, launcher: Path, ranks: int, nodes: int | None) -> Host:
    """The host, with the arguments and variables with which `launcher` spreads the ranks evenly over the nodes."""
    return host.model_copy(
        update={
            "launcher": str(launcher),
            "launcher_args": (*_placement(host, launcher, ranks, nodes), *host.launcher_args),
            "environment": _launcher_variables(ranks, nodes) | host.environment,
        }
    )


def _placement(host: Host, launcher: Path, ranks: int, nodes: int | None) -> list[str]:
    is_placed = any(re.match(r"--?(map-by|n?pernode|ppn|perhost|N$|ntasks-per)", a) for a in host.launcher_args)
    if not nodes or nodes == 1 or ranks % nodes or is_placed:
        return []
    each = ranks // nodes
    if launcher.name == "srun":
        return [f"--ntasks-per-node={each}"]
    return {"Open MPI": ["--map-by", f"ppr:{each}:node"], "MPICH": ["-ppn", str(each)], None: []}[family_of(launcher)]


def _launcher_variables(ranks: int, nodes: int | None) -> dict[str, str]:
    """Open MPI's launcher refuses root, as in most containers, and more ranks than cores."""
    variables = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"} if os.getuid() == 0 else {}
    # Only where needed, because it also turns binding off.
    if (nodes or 1) == 1 and ranks > (psutil.cpu_count(logical=False) or 1):
        variables["OMPI_MCA_rmaps_base_oversubscribe"] = "1"
        variables["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"
    return {name: value for name, value in variables.items() if name not in os.environ}


@dataclass(frozen=True)
class LauncherInfo:
    """What a rank must know of its launcher to load the library that goes with it."""

    prefix: str | None = None  # where a site's mpiexec is installed
    is_embedded: bool = False

    @classmethod
    def of(cls, launcher: Path, host: Host) -> "LauncherInfo":
        is_sites = not (is_embedded(launcher) or host.image or launcher.name == "srun")
        return cls(str(launcher.resolve().parent.parent) if is_sites else None, is_embedded(launcher))


def load_mpi(launcher: LauncherInfo) -> Any:
    """mpi4py's MPI module, started. Raises Unavailable."""
    try:
        os.environ["MPI4PY_LIBMPI"] = choose_library(launcher, os.environ)
        import mpi4py

        # mpi4py asks for full thread support, whose locks a C benchmark does not pay for.
        mpi4py.rc.thread_level = "single"
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise Unavailable(f"no MPI could be loaded: {' '.join(str(error).split())[:300]}") from error
    return MPI


def choose_library(launcher: LauncherInfo, environment: Mapping[str, str]) -> str:
    """A value for MPI4PY_LIBMPI: the candidates in order, the site's first and the embedded one last.

    Left alone, mpi4py takes the embedded one, whatever started the rank.
    """
    if named := environment.get("MPI4PY_LIBMPI"):
        return named
    # mpi4py is linked against libmpi.so.12, and fails to import on Debian's libmpich.so.12.
    embedded, open_mpi, mpich = Path(sys.prefix, "lib"), LIBRARIES["Open MPI"], LIBRARIES["MPICH"][:1]
    if launcher.is_embedded and (embedded / mpich[0]).exists():
        return str(embedded / mpich[0])
    # The launcher shows in its variables. srun serves either library, by PMIx or by PMI-2.
    is_open_mpi = "OMPI_COMM_WORLD_SIZE" in environment
    is_hydra = "MPI_LOCALNRANKS" in environment
    preferred, other = (open_mpi, mpich) if is_open_mpi or "PMIX_RANK" in environment else (mpich, open_mpi)
    names = preferred if is_open_mpi or is_hydra else preferred + other

    folders = [Path(launcher.prefix, folder) for folder in _FOLDERS] if launcher.prefix else []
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
