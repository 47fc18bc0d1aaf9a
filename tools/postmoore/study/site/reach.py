"""What this run can reach, and how it deploys the tools."""

import fnmatch
import os
import socket
from dataclasses import dataclass

from postmoore.core.facets import Host
from postmoore.core.hostlist import expand_hosts
from postmoore.core.launch import Resources

# Where Slurm, PBS, LSF and Grid Engine name a job's queue. For others, the profile can set the first.
_QUEUE_VARIABLES = ("POSTMOORE_QUEUE", "SLURM_JOB_PARTITION", "PBS_QUEUE", "LSB_QUEUE", "QUEUE")


@dataclass(frozen=True)
class Site:
    executor: str | None = None  # Snakemake's, if it submits jobs
    apptainer: bool = False
    conda: bool = False

    @property
    def submits(self) -> bool:
        return self.executor is not None

    def host_here(self, host: Host) -> Host:
        """The built-in `cluster` stands for whatever scheduler the executor submits to."""
        is_other = self.executor not in (None, "slurm") and host.scheduler == "slurm" and host.names_no_nodes
        return host.model_copy(update={"scheduler": "batch"}) if is_other else host

    @property
    def home(self) -> str:
        """The target of what names none. On a cluster that is not the login node."""
        return "cluster" if self.submits else "local"

    def why_unreachable(self, host: Host, needs: Resources) -> str | None:
        """This machine must never be timed under another one's name."""
        here = socket.gethostname()
        pattern = (host.hostname or "*").lower()
        if not any(fnmatch.fnmatch(name.lower(), pattern) for name in (here, here.split(".")[0])):
            return f"its host is reached from '{host.hostname}', and this run is on {here}"
        if host.scheduler == "local" or self.submits:
            return None
        if host.scheduler == "batch":
            return "its host is a batch queue: run with a profile that names Snakemake's executor for it"
        if "SLURM_JOB_NODELIST" not in os.environ:
            return "its host is a Slurm partition: run with --profile cluster, or inside an allocation"
        return _why_not_in_allocation(host, needs)


def why_wrong_host(host: Host, is_measured: bool) -> str | None:
    """Asked by a submitted job. Only Slurm's executor is told where it must run: any other does as its profile says."""
    node = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
    names, queue = {node, node.split(".")[0]}, next(filter(None, map(os.environ.get, _QUEUE_VARIABLES)), None)
    if host.nodelist and names.isdisjoint(expand_hosts(host.nodelist)):
        return f"its job landed on {node}, which is not one of {host.nodelist}"
    if host.exclude and not names.isdisjoint(expand_hosts(host.exclude)):
        return f"its job landed on {node}, which is excluded"
    if host.partition and queue and queue not in host.partition.split(","):
        return f"its job landed in the queue {queue}, and not in {host.partition}"
    if host.partition and not queue and not host.nodelist and is_measured:
        return f"its job landed on {node}, where no scheduler says that it is in {host.partition}"
    return None


def _why_not_in_allocation(host: Host, needs: Resources) -> str | None:
    partition, cluster = os.environ.get("SLURM_JOB_PARTITION"), os.environ.get("SLURM_CLUSTER_NAME")
    if host.clusters and cluster not in host.clusters.split(","):
        return f"its cluster is {host.clusters}, and this allocation is on {cluster}"
    if host.partition and partition not in host.partition.split(","):
        return f"its partition is {host.partition}, and this allocation is in {partition}"
    nodes = set(expand_hosts(os.environ["SLURM_JOB_NODELIST"]))
    nodes -= set(expand_hosts(host.exclude)) if host.exclude else set()
    nodes &= set(expand_hosts(host.nodelist)) if host.nodelist else nodes
    if len(nodes) < needs.nodes:
        return f"it needs {needs.nodes} of its target's nodes, and this allocation has {len(nodes)}"
    return None
