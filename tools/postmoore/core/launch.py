"""The one place that starts programs: modules, then the MPI launcher, then the image."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from postmoore.core.errors import RunError
from postmoore.core.facets import Host

# Stands for the Python that has postmoore: this one, or the image's.
PYTHON = "{python}"

_GRACE_S = 3.0
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")

# Names and arguments arrive as positional parameters, never as shell text.
_LOAD_MODULES = 'while [ "$1" != -- ]; do module load "$1" || exit 127; shift; done; shift; '

# Apptainer never passes on these variables of the host, but takes them under other names.
_FOR_IMAGE = {"LD_LIBRARY_PATH": "APPTAINERENV_LD_LIBRARY_PATH", "PATH": "APPTAINERENV_APPEND_PATH"}
_PASS_LIBRARIES = '[ -z "$LD_LIBRARY_PATH" ] || export APPTAINERENV_LD_LIBRARY_PATH="$LD_LIBRARY_PATH"; '

# Ends the program's group when its input closes without a word, which is when we have been killed.
_GUARD = 'read -r _ || { kill -TERM -"$1"; sleep 1; kill -KILL -"$1"; }'


@dataclass(frozen=True)
class Resources:
    """What one point needs. Without `ranks`, no MPI launcher is used."""

    nodes: int = 1
    ranks: int | None = None
    threads: int = 1
    whole_node: bool = False  # every CPU of the node, however many that is


@dataclass(frozen=True)
class Outcome:
    command: list[str]
    exit_status: int  # minus the signal, where one ended it
    seconds: float
    timed_out: bool

    @property
    def problem(self) -> str | None:
        if self.timed_out:
            return "passed its time limit"
        return describe_exit(self.exit_status) if self.exit_status else None


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    return f"was ended by {name}" + (", perhaps for lack of memory" if name == "SIGKILL" else "")


def launcher_of(host: Host) -> str:
    return host.launcher or ("srun" if host.scheduler == "slurm" else "mpiexec")


def build_command(program: Sequence[str], host: Host, resources: Resources, binds: Iterable[Path] = ()) -> list[str]:
    python = "python3" if host.image else sys.executable
    command = [python if word == PYTHON else word for word in program]
    if host.image:
        mounts = [
            word for path in _mount_points([*binds, *map(Path, host.binds)]) for word in ("--mount", _mount(path))
        ]
        command = ["apptainer", "exec", *mounts, str(host.image), *command]
    if resources.ranks is not None:
        launcher = launcher_of(host)
        # The process that starts the ranks may itself be a step of the job, hence --overlap.
        cpus = ["--whole", "--cpu-bind=none"] if resources.whole_node else ["--cpus-per-task", str(resources.threads)]
        for_srun = ["--overlap", "--nodes", str(resources.nodes), *cpus]
        placement = for_srun if Path(launcher).name == "srun" else []
        command = [launcher, *placement, "-n", str(resources.ranks), *host.launcher_args, *command]
    if host.modules:
        passes = bool(host.image) and _FOR_IMAGE["LD_LIBRARY_PATH"] not in host.environment
        script = _LOAD_MODULES + _PASS_LIBRARIES * passes + 'exec "$@"'
        command = ["bash", "-lc", script, "postmoore", *host.modules, "--", *command]
    return command


def _mount_points(paths: Sequence[Path]) -> list[Path]:
    """A link's target must be there too. A folder stands for many files, as the number of mounts is limited."""
    wanted = {Path(os.path.normpath(path)) for given in paths for path in (given, given.resolve())}
    siblings = Counter(path.parent for path in wanted)
    wanted = {path.parent if siblings[path.parent] > 1 and len(path.parts) > 3 else path for path in wanted}
    return sorted(path for path in wanted if not wanted.intersection(path.parents))


def _mount(path: Path) -> str:
    """Unlike --bind, --mount reads CSV, so a path may hold commas and colons."""
    quoted = str(path).replace('"', '""')
    return f'type=bind,"source={quoted}","destination={quoted}"'


def launch(
    program: Sequence[str],
    host: Host,
    *,
    output: Path,
    time_limit_s: float,
    resources: Resources = Resources(),
    environment: Mapping[str, str] | None = None,
    binds: Iterable[Path] = (),
    folder: Path | None = None,
    progress: Callable[[], object] = lambda: None,
) -> Outcome:
    """Runs the program to its end, appending all that it prints to `output`. No process of it is left behind.

    The time limit starts anew whenever `progress()` changes.
    """
    command = build_command(program, host, resources, binds)
    variables = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(resources.threads))}
    stated = {**host.environment, **(environment or {})}
    variables |= {inside: stated[name] for name, inside in _FOR_IMAGE.items() if host.image and name in stated} | stated
    # Programs installed beside postmoore work without an activated environment, but never shadow the site's.
    variables["PATH"] = os.pathsep.join([variables.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    # A module may yet bring Apptainer, and the shell then says if it does not.
    for needed in [command[0], *(["apptainer"] if host.image and not host.modules else [])]:
        if os.sep not in needed and shutil.which(needed, path=variables["PATH"]) is None:
            raise RunError(f"'{needed}' is not on the PATH of {os.environ.get('SLURMD_NODENAME', 'this machine')}")
    start = time.monotonic()
    with output.open("ab") as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=variables,
            cwd=folder,
            start_new_session=True,
        )
    guard = subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "guard", str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        timed_out = not _wait(process, time_limit_s, progress)
        seconds = time.monotonic() - start
    finally:
        _end_all(process)
        guard.communicate(b"done\n")
    return Outcome(command, process.returncode, seconds, timed_out)


def _wait(process: subprocess.Popen[bytes], time_limit_s: float, progress: Callable[[], object]) -> bool:
    # A thread sees the end at once. Popen.wait with a timeout polls, and would add up to 50 ms to every timing.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    seen, deadline = progress(), time.monotonic() + time_limit_s
    while True:
        waiter.join(0.25)
        if not waiter.is_alive():
            return True
        if (latest := progress()) != seen:
            seen, deadline = latest, time.monotonic() + time_limit_s
        elif time.monotonic() > deadline:
            return False


def _end_all(process: subprocess.Popen[bytes]) -> None:
    """MPI launchers put their ranks in other groups, so the descendants are ended one by one as well."""
    descendants = []
    if process.poll() is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_S)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    process.wait()
