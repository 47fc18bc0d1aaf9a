"""Where a point runs: its host and image, and with `each: node` its node."""

import socket
from dataclasses import dataclass
from pathlib import Path

from postmoore.core import registry
from postmoore.core.errors import RunError
from postmoore.core.facets import Host
from postmoore.core.files import digest_of
from postmoore.core.hostlist import expand_hosts
from postmoore.core.targets import Target
from postmoore.study.site import slurm
from postmoore.study.site.deploy import conda_file, with_image
from postmoore.study.site.reach import Site


@dataclass(frozen=True)
class Placement:
    host: Host
    software: dict[str, str]  # what runs it, for the point's key
    node: str | None = None
    skip: str | None = None


def placements(
    kind: str, target: Target, run_on: Target, site: Site, each_node: bool, image: Path | None
) -> list[Placement]:
    is_measured = registry.experiment(kind).origin == "measured"
    stated = (target if is_measured else run_on).host
    if stated is None:
        return [Placement(Host(), {}, skip=f"target '{target.name}' has no host, so nothing can be measured on it")]
    host = site.host_here(stated)
    host = host.model_copy(update={"image": image}) if image else with_image(host, kind, site.apptainer)
    software: dict[str, str] = dict(registry.tool_versions(kind))
    skip = None
    if host.image or site.conda:
        # The packages installed here do not matter then.
        software = {name: software[name] for name in ("postmoore", kind)}
        software |= {"image": digest_of(host.image)} if host.image else {"conda": digest_of(conda_file(kind))}
    else:
        skip = registry.why_not_installed(kind)
    if not each_node:
        return [Placement(host, software, skip=skip)]
    if host.scheduler == "local":
        return [Placement(host, software, socket.gethostname(), skip)]
    if host.scheduler == "batch" and host.nodelist:
        return [
            Placement(host.model_copy(update={"nodelist": n}), software, n, skip) for n in expand_hosts(host.nodelist)
        ]
    try:
        nodes = slurm.nodes_of(host)
    except RunError as error:
        if not host.nodelist:
            return [Placement(host, software, skip=f"its nodes are not known: {error}")]
        nodes = dict.fromkeys(expand_hosts(host.nodelist), str(error))
    return [
        Placement(host.model_copy(update={"nodelist": node, "exclude": None}), software, node, skip or obstacle)
        for node, obstacle in nodes.items()
    ]
