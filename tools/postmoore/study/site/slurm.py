"""What postmoore asks of Slurm, and what it asks Slurm."""

import json
import math
import os
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any

from postmoore.core.errors import InputError, RunError
from postmoore.core.facets import Host
from postmoore.core.hostlist import expand_hosts
from postmoore.core.launch import Resources

# The job's own SLURM_ variables, which the executor plugin removes and srun overwrites.
ALLOCATION_VARIABLE = "POSTMOORE_ALLOCATION"

_DEFAULT_TIME_S = 3600
_START_UP_S = 300
_USABLE_STATES = ("idle", "alloc", "mix", "comp", "resv", "plnd")


def wall_minutes(host: Host, points: int, time_limit_s: float) -> int:
    """The host's `time`, or less where the job's points cannot need it all."""
    allowed = host.time or (_DEFAULT_TIME_S if time_limit_s <= _DEFAULT_TIME_S else time_limit_s + _START_UP_S)
    return math.ceil(min(allowed, points * time_limit_s + _START_UP_S) / 60)


def node_options(host: Host) -> list[str]:
    """Which nodes may be used. Slurm takes a node list as nodes that must all be used, so it is turned around."""
    excluded = expand_hosts(host.exclude) if host.exclude else []
    wanted = expand_hosts(host.nodelist) if host.nodelist else []
    options = [f"--nodelist={wanted[0]}"] if len(wanted) == 1 else []
    if len(wanted) > 1:
        excluded += [node for node in node_states(host) if node not in wanted]
    return options + ([f"--exclude={','.join(dict.fromkeys(excluded))}"] if excluded else [])


def step_options(host: Host) -> list[str]:
    """For a step inside an allocation."""
    return [*node_options(host), *([f"--constraint={host.constraint}"] if host.constraint else [])]


def submission_options(host: Host) -> list[str]:
    """For a job that postmoore submits by itself."""
    keys = ("partition", "account", "qos", "reservation", "constraint", "gres", "gpus", "clusters")
    named = {name: getattr(host, name) for name in keys}
    return [*(f"--{name}={value}" for name, value in named.items() if value), *node_options(host), *host.slurm_args]


def plugin_resources(host: Host, needs: Resources, minutes: int, timed: bool) -> dict[str, Any]:
    """The same request, as the resources that Snakemake's Slurm plugin knows."""
    extra = [*node_options(host), *(["--exclusive"] if timed else []), *host.slurm_args]
    extra += [f"--reservation={host.reservation}"] if host.reservation else []
    # With `mpi`, the plugin starts the runner once and leaves the ranks, or all the node's CPUs, to it.
    # It then insists on two tasks, which cost nothing more on a node that the job has to itself.
    tasks = max(needs.ranks or 1, 2 if needs.whole_node else 1)
    gpu_model, _, gpus = str(host.gpus or 0).rpartition(":")
    resources = {
        "slurm_partition": host.partition,
        "slurm_account": host.account,
        "qos": host.qos,
        "constraint": host.constraint,
        "gres": host.gres,
        "gpu": int(gpus),
        "gpu_model": gpu_model,
        "clusters": host.clusters,
        "slurm_extra": shlex.join(extra),
        "runtime": minutes,
        "nodes": needs.nodes,
        "tasks": tasks,
        "cpus_per_task": needs.threads,
        "mpi": "srun" if tasks > 1 else None,
    }
    # Zero leaves the memory to the site's default, where Snakemake would guess 1 GB.
    zeros = {"mem_mb": math.ceil((host.memory or 0) / 2**20)}
    # Without this, the plugin asks for all of the job's tasks on each of its GPUs.
    zeros |= {"tasks_per_gpu": 0} if host.gres or host.gpus else {}
    return {name: value for name, value in resources.items() if value} | zeros


def ask(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    except (FileNotFoundError, subprocess.TimeoutExpired) as error:
        problem = "is not on the PATH" if isinstance(error, FileNotFoundError) else "gave no answer"
        raise RunError(f"Slurm's {command[0]} {problem}") from error
    if done.returncode:
        raise RunError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _node_table(host: Host) -> list[list[str]]:
    partition, clusters = host.partition, [f"--clusters={host.clusters}"] if host.clusters else []
    # Without --all, hidden partitions are left out. With --clusters, each cluster's rows follow a heading.
    table = ask("sinfo", "--all", "--Node", "--noheader", "--format=%P|%N|%t|%f", *clusters)
    rows = [line.split("|") for line in table.splitlines() if "|" in line]
    names = partition.split(",") if partition else []
    chosen = [row for row in rows if (row[0].rstrip("*") in names if names else row[0].endswith("*"))]
    if not chosen:
        known = ", ".join(dict.fromkeys(row[0].rstrip("*") for row in rows))
        raise InputError(
            f"Slurm has no {f'partition {partition!r}' if partition else 'default partition'}", fix=f"It has: {known}."
        )
    return chosen


def node_states(host: Host) -> dict[str, str]:
    return {node: state for _, node, state, _ in _node_table(host)}


def nodes_of(host: Host) -> dict[str, str | None]:
    """Every node of a Slurm host, each with the reason why it cannot be tested now, if there is one."""
    listed = expand_hosts(host.nodelist) if host.nodelist else None
    excluded = expand_hosts(host.exclude) if host.exclude else []
    table = {node: (state, features.split(",")) for _, node, state, features in _node_table(host)}
    nodes: dict[str, str | None] = {}
    for node in listed or table:
        state, features = table.get(node, ("not in the partition", []))
        if node not in excluded and (node not in table or _meets(features, host.constraint)):
            is_usable = state.startswith(_USABLE_STATES) and "*" not in state
            nodes[node] = (
                None if is_usable else f"Slurm says that the node is {state.replace('*', ' and not responding')}"
            )
    return nodes


def _meets(features: list[str], constraint: str | None) -> bool:
    if constraint and any(char in constraint for char in "[]()*"):
        raise InputError("`each: node` reads only constraints made of & and |", fix="Give a `nodelist` instead.")
    alternatives = [choice.replace(",", "&").split("&") for choice in constraint.split("|")] if constraint else [[]]
    return any(all(feature in features for feature in needed) for needed in alternatives)


def remember_allocation() -> None:
    if "SLURM_JOB_NODELIST" in os.environ and ALLOCATION_VARIABLE not in os.environ:
        os.environ[ALLOCATION_VARIABLE] = json.dumps(_slurm_variables(os.environ))


def restore_allocation() -> None:
    """Lets a launcher see the whole job, as it would from a batch script."""
    if saved := os.environ.get(ALLOCATION_VARIABLE):
        for name in _slurm_variables(os.environ):
            del os.environ[name]
        os.environ.update(json.loads(saved))


def _slurm_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith(("SLURM_", "PMI_", "PMIX_"))}
