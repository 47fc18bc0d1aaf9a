"""app.record: runs the program with the recorder preloaded, and joins what its ranks wrote."""

import os
import shlex
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from postmoore.app.record.experiment import RecordParams
from postmoore.app.record.library import LIBRARY, build_recorder
from postmoore.app.trace.format import MAGIC, About, Trace
from postmoore.app.trace.ranks import ABOUT, join_ranks, world_sizes
from postmoore.app.trace.summary import Summary
from postmoore.core.context import Context
from postmoore.core.errors import InputError, RunError
from postmoore.core.files import whole_file
from postmoore.core.launch import launch
from postmoore.core.mpi import family_of, find_launcher, launching_host, linked_mpi
from postmoore.core.provenance import usable_cores
from postmoore.core.records import Result
from postmoore.core.targets import Target

_TRACE, _OUTPUT = "app.trace", "output.txt"
_LAUNCHERS = ("mpirun", "mpiexec", "srun")
# The rest of the time limit is for joining the ranks' files.
_SHARE_OF_LIMIT = 0.9
_LAST_WORDS = 400

# Set in each rank, so that the launcher itself is not recorded. LD_PRELOAD cannot hold a path with a space.
_PRELOAD = (
    'export LD_LIBRARY_PATH="$1${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" POSTMOORE_TRACE="$1" POSTMOORE_CLOCK="$2" '
    f'LD_PRELOAD="{LIBRARY}${{LD_PRELOAD:+:$LD_PRELOAD}}"; shift 2; exec "$@"'
)


def check(params: RecordParams, target: Target) -> None:
    if Path(params.run[0]).name.partition(".")[0] in _LAUNCHERS:
        raise InputError(f"{params.run[0]} is started for you", fix="Give the program alone, and `--ranks N`.")
    if not Path(params.folder).is_dir():
        raise InputError("is no folder", file=params.folder)
    if params.output:
        output = Path(params.output)
        if not output.parent.is_dir():
            raise InputError("cannot be written, as its folder does not exist", file=output)
        if output.exists() and not _is_trace(output):
            raise InputError("is there already, and is no trace", file=output, fix="Give -o another name.")


def _is_trace(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MAGIC.startswith(file.read(len(MAGIC)))


def run(params: RecordParams, context: Context) -> Iterator[Result]:
    deadline = time.monotonic() + _SHARE_OF_LIMIT * context.time_limit_s
    folder = Path(f"{params.output}.ranks") if params.output else context.folder.absolute() / "ranks"
    if set(str(folder)) & set(":;"):
        raise InputError("has a colon or semicolon, so no library can be loaded from it", file=folder)
    if folder.exists():
        raise InputError("holds a recording that was stopped", file=folder, fix="Describe or replay it, or remove it.")
    clock, trace = params.clock or ("cpu" if _is_crowded(params) else "wall"), context.folder / _TRACE
    folder.mkdir()
    try:
        problem = _record(params, replace(context, inputs=[*context.inputs, folder]), folder, clock, deadline)
    except Exception:
        shutil.rmtree(folder)
        raise
    join_ranks(folder, trace, problem)
    if params.output:
        with whole_file(Path(params.output)) as temporary:
            shutil.copy(trace, temporary)
    shutil.rmtree(folder)

    summary, artifacts = Summary(Trace.open(trace)), {"trace": _TRACE, "output": _OUTPUT}
    if partial := summary.trace.about.partial:
        yield Result(status="failed", message=f"the trace is partial: {partial}{_said(context)}", artifacts=artifacts)
        return
    labels = summary.labels([problem] if problem else []) | {"clock_used": clock}
    yield Result(params={"ranks": params.rank_count}, metrics=summary.totals(), labels=labels, artifacts=artifacts)


def _is_crowded(params: RecordParams) -> bool:
    return (params.node_count or 1) == 1 and params.rank_count > usable_cores()


def _record(params: RecordParams, context: Context, folder: Path, clock: str, deadline: float) -> str | None:
    """Returns what went wrong with a run that left events."""
    launcher = _launcher(params, context)
    beside = launcher.with_name(launcher.name.replace("mpiexec", "mpicc").replace("mpirun", "mpicc"))
    is_usable = beside != launcher and beside.exists() and not context.host.image
    names = build_recorder(context, params.compiler or (str(beside) if is_usable else "mpicc"), folder)
    remarks = ["computation is timed by the CPU clock, which leaves out sleep and I/O"] * (clock == "cpu")
    source = f"the run of `{shlex.join([Path(params.run[0]).name, *params.run[1:]])}`"
    about = About(source=source, origin="measured", names=names, groups=[], communicators=[], remarks=remarks)
    (folder / ABOUT).write_text(about.model_dump_json())
    outcome = launch(
        ["sh", "-c", _PRELOAD, "record", str(folder), clock, *params.run],
        launching_host(context.host, launcher, params.rank_count, params.node_count),
        output=context.folder / _OUTPUT,
        time_limit_s=max(deadline - time.monotonic(), 1e-3),
        resources=params.resources(),
        # A rank that spins would keep the one that it waits for from its core.
        environment={"OMPI_MCA_mpi_yield_when_idle": "1"} if _is_crowded(params) else {},
        binds=[context.folder, Path(params.folder), *context.inputs],
        folder=Path(params.folder),
    )
    context.commands.append(outcome.command)
    problem = outcome.problem and f"the program {outcome.problem}"
    if not (sizes := world_sizes(folder)):
        cause = problem or "the program never called MPI_Init, or is linked statically"
        raise RunError(f"nothing was recorded: {cause}{_said(context)}")
    if max(sizes) != params.rank_count:
        cause = f"{params.rank_count} ranks were started, but MPI sees {max(sizes)}"
        raise RunError(f"{cause}. Name the launcher of the program's own MPI in the target's `host.launcher`")
    return problem


def _launcher(params: RecordParams, context: Context) -> Path:
    """One of the program's own MPI: under another, each rank would run alone."""
    host, name = context.host, params.run[0]
    path = host.environment.get("PATH", os.environ.get("PATH", os.defpath))
    binary = None if host.image else shutil.which(Path(params.folder, name) if "/" in name else name, path=path)
    family = linked_mpi(Path(binary)) if binary else None
    launcher = find_launcher(host.model_copy(update={"image": None}), family)
    if family and family_of(launcher) not in (None, family):
        raise RunError(f"{name} is built with {family}, and the launcher {launcher} is not")
    return launcher


def _said(context: Context) -> str:
    with (context.folder / _OUTPUT).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 16 * _LAST_WORDS, 0))
        words = " ".join(word for word in file.read().decode(errors="replace").split() if word.strip("-="))
    return f". It printed: {'... ' * (len(words) > _LAST_WORDS)}{words[-_LAST_WORDS:]}" if words else ""
