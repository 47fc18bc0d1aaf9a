"""Each job as the values of a Snakemake rule. They are saved, since only the main process plans."""

import re
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from postmoore.study.plan.batches import Plan
from postmoore.study.plan.jobs import Job
from postmoore.study.site import slurm
from postmoore.study.site.deploy import conda_file
from postmoore.study.site.reach import Site

RULES_FILE = "rules.json"
PACKAGE_FOLDER = "package"

# The shares of this machine. A timed job takes them all, any other job one.
_QUIET = 10_000


class Rule(BaseModel):
    name: str
    stem: str  # of its files. It is relative to the work folder, so Snakemake never sees a user's path.
    after: list[str]
    priority: int
    threads: int
    retries: int
    resources: dict[str, Any]
    is_local: bool
    conda: str | None
    python: list[str]

    @property
    def marker(self) -> str:
        return f"{self.stem}.done"


class Rules(BaseModel):
    work_folder: Path
    rules: list[Rule]
    limits: dict[str, int]  # on the sum of a resource over the running jobs


def rule_name(job: Job) -> str:
    return "job_" + re.sub(r"\W", "_", job.name)


def rules_of(plan: Plan, site: Site) -> Rules:
    limits, rules = {"quiet": _QUIET}, []
    targets = list(dict.fromkeys(job.first.target for job in plan.jobs))
    for job in plan.jobs:
        point, host = job.first, job.host
        is_submitted = site.submits and host.scheduler == "slurm"
        if is_submitted:
            resources = slurm.plugin_resources(host, point.resources, job.wall_minutes, job.timed)
        else:
            resources = {"quiet": _QUIET if job.timed else 1}
        if host.max_jobs:
            slots = f"jobs_of_target_{targets.index(point.target)}"
            resources[slots], limits[slots] = 1, host.max_jobs
        uses_conda = site.conda and host.image is None
        # A conda environment has the dependencies. postmoore itself comes from a copy in the plan's folder.
        in_conda = ["env", f"PYTHONPATH={plan.folder / PACKAGE_FOLDER}", "python"]
        rules.append(
            Rule(
                name=rule_name(job),
                stem=f"{plan.folder.name}/{job.name}",
                after=[f"{plan.folder.name}/{name}.done" for name in job.after],
                # Every first repeat comes before any second one, so that drift does not look like a difference.
                priority=-point.repeat,
                threads=point.resources.threads * (1 if is_submitted else point.resources.ranks or 1),
                retries=host.retries,
                resources=resources,
                is_local=not is_submitted,
                conda=str(conda_file(point.kind)) if uses_conda else None,
                python=in_conda if uses_conda else [sys.executable],
            )
        )
    return Rules(work_folder=plan.folder.parent, rules=rules, limits=limits)
