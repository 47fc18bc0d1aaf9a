"""A plan as the values of Snakemake's rules. They are saved, since only the main process plans."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from postmoore.study.plan.batches import Plan, slug
from postmoore.study.plan.jobs import Job
from postmoore.study.site import slurm
from postmoore.study.site.deploy import conda_file
from postmoore.study.site.reach import Site

RULES_FILE = "rules.json"
PACKAGE_FOLDER = "package"

_ALL_CORES = 9999  # Snakemake lowers it to what it may use


class Batch(BaseModel):
    """One job of a rule. It is named by the stem of its files, such as `plan-ID/3-allreduce`."""

    after: list[str] = []
    is_finished: bool = False  # in an earlier run. It is kept so that the graph of a finished study is whole.
    priority: int = 0
    threads: int = 1
    resources: dict[str, Any] = {}


class Rule(BaseModel):
    name: str
    experiment: str
    is_local: bool = True
    retries: int = 0
    conda: str | None = None
    python: list[str] = [sys.executable]
    batches: dict[str, Batch] = {}

    @property
    def pattern(self) -> str:
        return "|".join(map(re.escape, self.batches))

    @property
    def resources(self) -> dict[str, Callable[[Any], Any]]:
        return {name: partial(self._resource, name) for name in next(iter(self.batches.values())).resources}

    def _resource(self, name: str, wildcards: Any) -> Any:
        return self.batches[wildcards.batch].resources[name]

    def priority(self, wildcards: Any) -> int:
        return self.batches[wildcards.batch].priority

    def threads(self, wildcards: Any) -> int:
        return self.batches[wildcards.batch].threads


class Rules(BaseModel):
    plan: str  # its name
    digest: str  # of all that the gathered records depend on, besides the points' own files
    experiments: list[Rule]
    limits: dict[str, int] = {}  # on the sum of a resource over the running jobs

    @property
    def stems(self) -> list[str]:
        return [stem for rule in self.experiments for stem in rule.batches]


def read_rules(folder: Path) -> Rules | None:
    try:
        return Rules.model_validate_json((folder / RULES_FILE).read_bytes())
    except (OSError, ValidationError):
        return None  # then the next plan starts afresh, and only loses the graph of earlier jobs


def rule_names(experiments: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for experiment in experiments:
        name = "run_" + re.sub(r"[\W_]+", "_", experiment, flags=re.ASCII).strip("_")
        names[experiment] = f"{name}_{len(names) + 1}" if name in names.values() else name
    return names


def rules_of(plan: Plan, site: Site, digest: str, earlier: Rules | None) -> Rules:
    finished = _finished_batches(earlier, plan)
    rules: list[Rule] = []
    standing: dict[str, list[str]] = {}  # by experiment, the stems that its consumers wait for
    for experiment, name in rule_names(plan.points).items():
        jobs = [job for job in plan.jobs if job.first.experiment == experiment]
        kept = {} if jobs else finished.get(experiment) or {f"{plan.folder.name}/0-{name}": Batch()}
        standing[experiment] = [job.stem for job in jobs] or list(kept)
        # Snakemake fixes these for a whole rule, so an experiment whose targets differ in them has several.
        variants: dict[str, Rule] = {}
        for job in jobs:
            rule, batch = _rule_for(job, site), _batch_for(job, site)
            variants.setdefault(repr([rule, *batch.resources]), rule).batches[job.stem] = batch
        idle = Rule(name="", experiment=experiment, conda=idle_environment(site), batches=kept)
        for number, rule in enumerate(variants.values() or [idle], 1):
            rules.append(rule.model_copy(update={"name": f"{name}__{number}" if number > 1 else name}))
    for rule in rules:
        sources = (source for point in plan.points[rule.experiment] for source in point.sources.values())
        producers = dict.fromkeys(source.producers[0].experiment for source in sources)
        for batch in (batch for batch in rule.batches.values() if not batch.is_finished and not batch.after):
            batch.after = [stem for producer in producers for stem in standing[producer]]
    limits = {_slots_of(job): job.host.max_jobs for job in plan.jobs if job.host.max_jobs}
    return Rules(plan=plan.folder.name, digest=digest, experiments=rules, limits=limits)


def _finished_batches(earlier: Rules | None, plan: Plan) -> dict[str, dict[str, Batch]]:
    """By experiment. A batch is dropped with its producer, and its points stay in the store all the same."""
    rerun = {job.first.experiment for job in plan.jobs}
    owners = {
        stem: (rule.experiment, batch.after)
        for rule in (earlier.experiments if earlier else ())
        for stem, batch in rule.batches.items()
        if rule.experiment in plan.points.keys() - rerun and (plan.folder.parent / f"{stem}.done").exists()
    }
    while orphans := [stem for stem, (_, after) in owners.items() if not owners.keys() >= set(after)]:
        owners = {stem: owner for stem, owner in owners.items() if stem not in orphans}
    finished: dict[str, dict[str, Batch]] = {}
    for stem, (experiment, after) in owners.items():
        finished.setdefault(experiment, {})[stem] = Batch(after=after, is_finished=True)
    return finished


def idle_environment(site: Site) -> str | None:
    """Of a job that starts no tool. It uses this very Python, so `--sdm conda` need not build one for it."""
    return None if site.conda else str(conda_file(None))


def _rule_for(job: Job, site: Site) -> Rule:
    uses_conda = site.conda and job.host.image is None
    # A conda environment has the dependencies. postmoore itself comes from a copy in the plan's folder.
    in_conda = ["env", f"PYTHONPATH={job.folder / PACKAGE_FOLDER}", "python"]
    return Rule(
        name="",
        experiment=job.first.experiment,
        is_local=not job.is_submitted,
        retries=job.host.retries if job.is_submitted else 0,
        conda=str(conda_file(job.first.kind)) if uses_conda else idle_environment(site),
        python=in_conda if uses_conda else [sys.executable],
    )


def _batch_for(job: Job, site: Site) -> Batch:
    host, needs = job.host, job.first.resources
    resources: dict[str, Any] = {}
    if job.is_submitted and site.executor == "slurm":
        resources = slurm.plugin_resources(host, needs, job.wall_minutes, job.timed)
    elif job.is_submitted:
        # For any other executor, whose profile passes them to its scheduler.
        resources = {"runtime": job.wall_minutes, "nodes": needs.nodes, "tasks": needs.ranks or 1}
        resources |= {"queue": host.partition or "", "account": host.account or "", "nodelist": host.nodelist or ""}
        resources |= {"exclusive": int(job.timed)} | ({"mem_mb": -(-host.memory // 2**20)} if host.memory else {})
    threads = needs.threads * (1 if job.is_submitted else needs.ranks or 1)
    return Batch(
        after=[f"{job.folder.name}/{name}" for name in job.after],
        # Every first repeat comes before any second one, so that drift does not look like a difference.
        priority=-job.first.repeat,
        threads=_ALL_CORES if job.timed and not site.submits else threads,
        resources=resources | ({_slots_of(job): 1} if host.max_jobs else {}),
    )


def _slots_of(job: Job) -> str:
    return "jobs_of_" + re.sub(r"\W", "_", slug(job.first.target))
