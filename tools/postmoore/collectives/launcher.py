"""Starts the ranks with the target's launcher, and reads what they answer."""

import time
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from postmoore.collectives.family import add_remark
from postmoore.collectives.ranks.job import Job
from postmoore.core import ranks as core_ranks
from postmoore.core.context import Context
from postmoore.core.errors import RunError
from postmoore.core.hostlist import compress_hosts
from postmoore.core.launch import Resources
from postmoore.core.placement import check_nodes
from postmoore.core.ranks import Ranks
from postmoore.core.records import Label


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
class Reply(core_ranks.Reply):
    machine: Machine | None = None
    log: str = ""  # the file in the point's folder that holds the output, if there was any

    def checked(self) -> Machine:
        if self.problem or self.machine is None:
            raise RunError(self.problem or "the ranks did not start")
        return self.machine


class Launcher:
    """Starts the jobs of one point, which share its time limit."""

    def __init__(self, context: Context, ranks: int, nodes: int | None) -> None:
        self.ranks, self.host = ranks, context.host
        self._context, self._nodes, self._started = context, nodes, 0
        # Before the runner's own limit, so that what was measured is kept and the cause is named.
        self._deadline = time.monotonic() + max(0.7 * context.time_limit_s, context.time_limit_s - 15)
        self._ranks = Ranks(context, Resources(nodes=nodes or 1, ranks=ranks))

    def start(self, job: Job, name: str) -> Reply:
        self._started += 1
        remaining_s = self._deadline - time.monotonic()
        if remaining_s <= 0:
            return Reply([], "", "the point passed its time limit")
        job = replace(
            job,
            variables=self.host.environment | job.variables,
            ranks=self.ranks,
            may_bind=not any("bind" in argument for argument in self.host.launcher_args),
            time_limit_s=remaining_s,
        )
        log = self._context.folder / f"{self._started:03}-{name}.log"
        reply = self._ranks.start("postmoore.collectives.ranks", asdict(job), log, "done", remaining_s)
        _take_times(reply, log)
        if not reply.output:
            log.unlink()
        machine = None
        if described := reply.of_type("machine"):
            machine = Machine(**{key: value for key, value in described[0].items() if key != "type"})
            self._context.versions |= {"mpi": machine.mpi, "mpi_library": machine.library}
            check_nodes(self._nodes, set(machine.nodes))
        return Reply(reply.answers, reply.output, reply.problem, machine, log.name if reply.output else "")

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


def _take_times(reply: core_ranks.Reply, log: Path) -> None:
    """Each call's time comes in a file beside the log. The records keep what matters of them."""
    for answer in reply.answers:
        if "times" in answer:
            answer["times"] = np.load(log.with_name(answer["times"]))
    for file in log.parent.glob(f"{log.stem}.*.npy"):
        file.unlink()
