"""Starts the ranks with the target's launcher, and reads what they answer."""

import json
import os
import re
import shutil
import sys
import time
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from postmoore.collectives.family import add_remark
from postmoore.collectives.job import Job
from postmoore.core.context import Context
from postmoore.core.errors import RunError, Unavailable
from postmoore.core.facets import Host
from postmoore.core.hostlist import compress_hosts
from postmoore.core.launch import PYTHON, Resources, launcher_of
from postmoore.core.records import Label
from postmoore.core.registry import installed_version

Answer = dict[str, Any]

_OWN_PROGRAMS = Path(sys.executable).parent


@dataclass(frozen=True)
class Machine:
    """What the ranks found."""

    mpi: str
    library: str
    is_embedded: bool
    nodes: list[str]  # of each rank
    machines: int  # fewer than the nodes where those are emulated
    is_oversubscribed: bool
    transport: str
    adapters: list[str]
    loaded: list[str]  # the libraries that lead to SHARP

    @property
    def node_count(self) -> int:
        return len(set(self.nodes))


@dataclass(frozen=True)
class Reply:
    machine: Machine | None
    answers: list[Answer]
    output: str
    problem: str | None  # why the job did not end well
    log: str = ""  # the file in the point's folder that holds the output, if there was any

    def of_type(self, name: str) -> list[Answer]:
        return [answer for answer in self.answers if answer["type"] == name]

    def checked(self) -> Machine:
        if self.problem or self.machine is None:
            raise RunError(self.problem or "the ranks did not start")
        return self.machine


class Launcher:
    """Starts the jobs of one point, which share its time limit."""

    def __init__(self, context: Context, ranks: int, nodes: int | None) -> None:
        self.ranks, self._nodes, self._started = ranks, nodes, 0
        # Before the runner's own limit, so that what was measured is kept and the cause is named.
        self._deadline = time.monotonic() + max(0.7 * context.time_limit_s, context.time_limit_s - 15)
        self._program = find_launcher(context.host)
        arguments = (*self._placement(context.host), *context.host.launcher_args)
        host = context.host.model_copy(update={"launcher": str(self._program), "launcher_args": arguments})
        self._context, self._names_mpi = replace(context, host=host), bool(context.host.modules)

    def _placement(self, host: Host) -> list[str]:
        is_placed = any(re.match(r"--?(map-by|n?pernode|ppn|perhost|N$|ntasks-per)", a) for a in host.launcher_args)
        if not self._nodes or self._nodes == 1 or self.ranks % self._nodes or is_placed:
            return []
        each, real = self.ranks // self._nodes, self._program.resolve()
        if self._program.name == "srun":
            return [f"--ntasks-per-node={each}"]
        if real.name in ("orterun", "prterun", "mpirun") and real.with_name("ompi_info").exists():
            return ["--map-by", f"ppr:{each}:node"]
        return ["-ppn", str(each)] if real.name.startswith("mpi") and real.with_name("hydra_pmi_proxy").exists() else []

    def _launcher_variables(self) -> dict[str, str]:
        """Open MPI's launcher refuses root, as in most containers, and more ranks than cores."""
        variables = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"} if os.getuid() == 0 else {}
        # Only where needed, because it also turns binding off.
        if (self._nodes or 1) == 1 and self.ranks > (psutil.cpu_count(logical=False) or 1):
            variables["OMPI_MCA_rmaps_base_oversubscribe"] = "1"
            variables["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"
        return {name: value for name, value in variables.items() if name not in {*os.environ, *self.host.environment}}

    @property
    def host(self) -> Host:
        return self._context.host

    def start(self, job: Job, name: str) -> Reply:
        self._started += 1
        context, remaining_s = self._context, self._deadline - time.monotonic()
        if remaining_s <= 0:
            return Reply(None, [], "", "the point passed its time limit")
        path = context.folder.absolute() / f"{self._started:03}-{name}.json"
        is_embedded = _is_embedded(self._program)
        is_sites = not (is_embedded or self.host.image or self._program.name == "srun")
        job = replace(
            job,
            variables=self.host.environment | job.variables,
            ranks=self.ranks,
            launcher=str(self._program),
            launcher_prefix=str(self._program.resolve().parent.parent) if is_sites else None,
            is_embedded=is_embedded,
            may_bind=not any("bind" in argument for argument in self.host.launcher_args),
            time_limit_s=remaining_s,
        )
        path.write_text(json.dumps(asdict(job)))
        log = path.with_suffix(".log")
        outcome = context.launch(
            [PYTHON, "-P", "-m", "postmoore.collectives.ranks", str(path)],
            output=log,
            resources=Resources(nodes=self._nodes or 1, ranks=self.ranks),
            environment=self._launcher_variables(),
            time_limit_s=remaining_s,
        )
        output = log.read_text(errors="replace")
        if not output:
            log.unlink()
        return replace(self._reply(_take_answers(path), output, outcome.problem), log=log.name if output else "")

    def _reply(self, answers: list[Answer], output: str, exit_problem: str | None) -> Reply:
        first = {answer["type"]: answer for answer in reversed(answers)}
        if "unavailable" in first:
            raise Unavailable(first["unavailable"]["message"])
        machine = None
        if "machine" in first:
            machine = Machine(**{key: value for key, value in first["machine"].items() if key != "type"})
            self._context.versions |= {"mpi": machine.mpi, "mpi_library": machine.library}
            if self._nodes and machine.node_count != self._nodes:
                raise RunError(
                    f"{self._nodes} nodes were asked for, but the ranks ran on {machine.node_count} "
                    f"({compress_hosts(machine.nodes)}). Use a Slurm target, or name the hosts in `launcher_args`"
                )
        problem = first["error"]["message"] if "error" in first else None
        if not problem and (exit_problem or "done" not in first):
            words = " ".join(line.strip() for line in output.splitlines() if re.search(r"\w", line))[:400]
            problem = f"{self._program.name} {exit_problem or 'ended early'}" + (f": {words}" if words else "")
            # MPICH aborts inside MPI_Init, before a rank can say so itself.
            if "unsupported PMI version" in output:
                problem = (
                    f"the launcher {self._program.name} and the ranks' library, MPICH, do not match: it speaks PMIx. "
                    "Use MPICH's launcher or --mpi=pmi2, or set MPI4PY_LIBMPI to the launcher's own library"
                )
        return Reply(machine, answers, output, problem)

    def labels(self, machine: Machine) -> dict[str, Label]:
        """What every measured record says about its run."""
        labels: dict[str, Label] = {
            "tool": "postmoore",
            "mpi": machine.mpi + (" (embedded)" if machine.is_embedded else ""),
            "transport": machine.transport,
            "node_list": compress_hosts(machine.nodes),
            "ranks_on_fullest_node": max(Counter(machine.nodes).values()),
            "single_node": machine.node_count == 1,
            "oversubscribed": machine.is_oversubscribed,
        }
        if machine.is_oversubscribed:
            add_remark(labels, "ran on oversubscribed cores, so its times show the scheduler")
        if machine.is_embedded and self._names_mpi:
            add_remark(labels, "used the embedded MPICH, as the target's modules gave no MPI library")
        if machine.machines == 1:
            where = "one node" if machine.node_count == 1 else "nodes that share one machine"
            add_remark(labels, f"ran on {where}, so no network was measured", "note")
        return labels


def alternate(launcher: Launcher, jobs: dict[str, Job], rounds: int) -> dict[str, list[Reply]]:
    """Runs each job once a round. They take turns to go first, so that drift cancels. One that fails drops out."""
    replies: dict[str, list[Reply]] = {name: [] for name in jobs}
    for turn in range(rounds):
        for name in reversed(jobs) if turn % 2 else jobs:
            if not any(reply.problem for reply in replies[name]):
                replies[name].append(launcher.start(jobs[name], name))
    return replies


def _is_embedded(program: Path) -> bool:
    return program.parent.resolve() == _OWN_PROGRAMS.resolve() and installed_version("mpich") is not None


def find_launcher(host: Host) -> Path:
    """The first on the PATH, except that the embedded one never wins over one that the target names.

    The worker runs with the target's modules loaded, so its PATH is the site's.
    """
    name = launcher_of(host)
    folders = [*host.environment.get("PATH", os.environ.get("PATH", os.defpath)).split(os.pathsep), str(_OWN_PROGRAMS)]
    found = [Path(path).absolute() for folder in folders if (path := shutil.which(name, path=folder))]
    if not found:
        raise Unavailable(f"the MPI launcher '{name}' is not on the PATH: name its module in the target's `modules`")
    if host.launcher or host.modules:
        return min(found, key=_is_embedded)
    # The shipped images hold the embedded library, which a site's Open MPI launcher cannot start.
    return max(found, key=_is_embedded) if host.image else found[0]


def _take_answers(job_file: Path) -> list[Answer]:
    """Reads and removes the files of one job. The records keep what matters of them."""
    path = job_file.with_suffix(".jsonl")
    answers = [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []
    for answer in answers:
        if "times" in answer:
            answer["times"] = np.load(path.with_name(answer["times"]))
    for file in (job_file, path, *path.parent.glob(f"{path.stem}.*.npy")):
        file.unlink(missing_ok=True)
    return answers
