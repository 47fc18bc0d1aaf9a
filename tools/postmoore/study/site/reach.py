"""What this run can reach, and how it deploys the tools."""

import fnmatch
import os
import socket
from dataclasses import dataclass

from postmoore.core.facets import Host
from postmoore.core.hostlist import expand_hosts
from postmoore.core.launch import Resources


@dataclass(frozen=True)
class Site:
    submits: bool = False  # through Snakemake's Slurm executor
    apptainer: bool = False
    conda: bool = False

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
        if "SLURM_JOB_NODELIST" not in os.environ:
            return "its host is a Slurm partition: run with --profile cluster, or inside an allocation"
        return _why_not_in_allocation(host, needs)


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
