"""Starts the ranks with the target's launcher, and reads what they answer."""

import json
import re
import time
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from postmoore.collectives.family import add_remark
from postmoore.collectives.ranks.job import Job
from postmoore.core.context import Context
from postmoore.core.errors import RunError, Unavailable
from postmoore.core.hostlist import compress_hosts
from postmoore.core.launch import PYTHON, Resources
from postmoore.core.mpi import LauncherInfo, find_launcher, launching_host
from postmoore.core.placement import check_nodes
from postmoore.core.records import Label

Answer = dict[str, Any]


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
    thread_level: str = "unknown"  # that the library gave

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
        self._program, self.host = find_launcher(context.host), context.host
        self._context = replace(context, host=launching_host(context.host, self._program, ranks, nodes))

    def start(self, job: Job, name: str) -> Reply:
        self._started += 1
        context, remaining_s = self._context, self._deadline - time.monotonic()
        if remaining_s <= 0:
            return Reply(None, [], "", "the point passed its time limit")
        path = context.folder.absolute() / f"{self._started:03}-{name}.json"
        job = replace(
            job,
            variables=self.host.environment | job.variables,
            ranks=self.ranks,
            launcher=str(self._program),
            launcher_info=LauncherInfo.of(self._program, self.host),
            may_bind=not any("bind" in argument for argument in self.host.launcher_args),
            time_limit_s=remaining_s,
        )
        path.write_text(json.dumps(asdict(job)))
        log = path.with_suffix(".log")
        outcome = context.launch(
            [PYTHON, "-P", "-m", "postmoore.collectives.ranks", str(path)],
            output=log,
            resources=Resources(nodes=self._nodes or 1, ranks=self.ranks),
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
            check_nodes(self._nodes, set(machine.nodes))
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
            "thread_level": machine.thread_level,
            "node_list": compress_hosts(machine.nodes),
            "ranks_on_fullest_node": max(Counter(machine.nodes).values()),
            "single_node": machine.node_count == 1,
            "oversubscribed": machine.is_oversubscribed,
        }
        if machine.is_oversubscribed:
            add_remark(labels, "ran on oversubscribed cores, so its times show the scheduler")
        if machine.is_embedded and self.host.modules:
            add_remark(labels, "used the embedded MPICH, as the target's modules gave no MPI library")
        if machine.machines == 1:
            where = "one node" if machine.node_count == 1 else "nodes that share one machine"
            add_remark(labels, f"ran on {where}, so no network was measured", "note")
        return labels


def alternate(launcher: Launcher, jobs: dict[str, Job], launches: int) -> dict[str, list[Reply]]:
    """Runs each job once a round. They take turns to go first, so that drift cancels. One that fails drops out."""
    replies: dict[str, list[Reply]] = {name: [] for name in jobs}
    for turn in range(launches):
        for name in reversed(jobs) if turn % 2 else jobs:
            if not any(reply.problem for reply in replies[name]):
                replies[name].append(launcher.start(jobs[name], name))
    return replies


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
