"""doctor: what this machine can run, and how to get the rest."""

import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import click

from postmoore import __version__
from postmoore.core import registry
from postmoore.core.errors import InputError
from postmoore.core.launch import describe_exit
from postmoore.core.output import format_option, print_rows
from postmoore.core.provenance import cpu_name, usable_cores

# Program: what it is for, and how to get it.
_PROGRAMS = {
    "apptainer": ("targets with an `image`", "load its module, or install it from conda-forge"),
    "mpiexec": ("collectives on a site's own MPI", "load its module, or use the embedded MPI of the `mpi` extra"),
    "sst": ("`noc run --engine sst`", "load its module, or build it as docs/noc.md says"),
}


@click.command(epilog="Example: postmoore doctor")
@format_option
def doctor(output_format: str) -> None:
    """Say what this machine can run, and how to get the rest."""
    print_rows([{"part": part, "state": state, "detail": detail} for part, state, detail in _checks()], output_format)


def _checks() -> Iterator[tuple[str, str, str]]:
    yield "machine", "ready", f"{cpu_name()}, {usable_cores()} cores, {platform.system()}"
    yield "postmoore", "ready", f"{__version__}, Python {platform.python_version()}"
    yield "snakemake", "ready", registry.installed_version("snakemake") or ""
    with ThreadPoolExecutor(usable_cores()) as pool:
        yield from pool.map(_experiment, registry.entries(registry.EXPERIMENTS))
    for program, (purpose, fix) in _PROGRAMS.items():
        path = shutil.which(program)
        yield program, "ready" if path else "missing", path or f"needed only for {purpose}: {fix}"


def _experiment(kind: str) -> tuple[str, str, str]:
    try:
        experiment = registry.experiment(kind)
    except InputError as error:
        return kind, "broken", str(error)
    if reason := registry.why_not_installed(kind):
        return kind, "missing", reason
    # In a process of its own, since a broken native library may crash on import.
    program = "import importlib, sys; importlib.import_module(sys.argv[1])"
    module = experiment.run.partition(":")[0]
    trial = subprocess.run([sys.executable, "-P", "-c", program, module], capture_output=True, text=True, check=False)
    if trial.returncode:
        return kind, "broken", (trial.stderr.strip().splitlines() or [describe_exit(trial.returncode)])[-1]
    return kind, "ready", experiment.title
