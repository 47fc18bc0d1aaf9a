"""Decides what is missing from a run folder, and batches it into jobs."""

import json
import math
import re
import shutil
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from postmoore.core import registry
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.facets import Host
from postmoore.core.files import write_text
from postmoore.core.output import tell
from postmoore.core.provenance import usable_cores
from postmoore.core.records import NODE, Record
from postmoore.core.runfolder import RunInfo
from postmoore.study.execute.store import CAUSE, DISK_FULL, UNAVAILABLE, Store
from postmoore.study.plan.describe import describe_run
from postmoore.study.plan.expand import Expansion
from postmoore.study.plan.jobs import Job, Task
from postmoore.study.plan.points import TARGET, Point
from postmoore.study.plan.sources import resolve, swept_names
from postmoore.study.site.reach import Site
from postmoore.study.spec.selection import matches, read_conditions


@dataclass(frozen=True)
class Choice:
    """Which points to run, besides or instead of all that are missing."""

    retry_failed: bool = False
    again: Sequence[str] = ()
    targets: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    expansion: Expansion
    info: RunInfo
    store: Store
    folder: Path
    jobs: list[Job]

    def save(self) -> None:
        """Call it under the run folder's lock."""
        for older in self.folder.parent.glob("plan-*"):
            shutil.rmtree(older, ignore_errors=True)
        self.folder.mkdir(parents=True)
        for job in self.jobs:
            write_text(job.file(".json"), job.model_dump_json())


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("-.")[:60] or "study"


def default_folder(study_name: str) -> Path:
    return Path("results") / slug(study_name)


def make_plan(expansion: Expansion, run_folder: Path, site: Site, choice: Choice) -> Plan:
    _skip_what_is_out_of_reach(expansion.all_points(), site, choice.targets)
    info = describe_run(expansion)
    store = Store(run_folder.absolute())
    # Markers are new for each plan, so Snakemake never meets a stale lock or an unfinished output of its own.
    folder = store.folder / ".work" / f"plan-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
    selectors = [_selector(text, expansion) for text in choice.again]
    jobs: list[Job] = []
    job_of: dict[str, str] = {}  # by recipe
    for points in expansion.points.values():
        names = swept_names(points)
        tasks = []
        for point in points:
            if point.skip or point.recipe in job_of:
                continue
            resolved = resolve(point, store)
            attempts = 0 if resolved.obstacle else store.attempts(resolved.key)
            stored = store.latest(point, resolved.key) if attempts else []
            if attempts and not stored:
                tell(f"Warning: the stored records of {point.describe(names)} are damaged or changed. It runs again.")
            is_wanted = not resolved.obstacle and (
                any(selects(point) for selects in selectors) or _is_unfinished(stored, choice.retry_failed)
            )
            # A consumer's key is known only once its producer has run. The worker skips it if that key exists.
            if is_wanted or _jobs_before(point, job_of):
                before = attempts if is_wanted else 0
                tasks.append(Task(number=0, point=point, title=point.describe(names), attempts_before=before))
        for batch in _batches(tasks):
            job = Job(
                name=f"{len(jobs) + 1}-{slug(batch[0].point.experiment)}",
                run_folder=store.folder,
                folder=folder,
                tasks=[task.model_copy(update={"number": number}) for number, task in enumerate(batch)],
                after=sorted({name for task in batch for name in _jobs_before(task.point, job_of)}),
                in_allocation=batch[0].point.host.get("scheduler") == "slurm" and not site.submits,
                timed=registry.experiment(batch[0].point.kind).timed,
            )
            jobs.append(job)
            job_of |= {task.point.recipe: job.name for task in batch}
    return Plan(expansion, info, store, folder, jobs)


def _skip_what_is_out_of_reach(points: list[Point], site: Site, targets: Sequence[str]) -> None:
    known = list(dict.fromkeys(point.target for point in points))
    for name in targets:
        if name not in known:
            raise InputError(f"--target: nothing in the study runs on '{name}'", fix=did_you_mean(name, known))
    hosts: dict[str, Host] = {}
    for point in points:
        if targets and point.target not in targets:
            point.skip = "--target left it to another run"
        if not point.skip:
            if (key := json.dumps(point.host)) not in hosts:
                hosts[key] = Host.model_validate(point.host)
            point.skip = site.why_unreachable(hosts[key], point.resources)


def _is_unfinished(records: list[Record], retry_failed: bool) -> bool:
    causes = {record.labels.get(CAUSE) for record in records}
    has_failed = UNAVAILABLE in causes or any(record.status == "failed" for record in records)
    return not records or DISK_FULL in causes or (retry_failed and has_failed)


def _jobs_before(point: Point, job_of: dict[str, str]) -> set[str]:
    producers = (producer for source in point.sources.values() for producer in source.producers)
    return {job_of[producer.recipe] for producer in producers if producer.recipe in job_of}


def _batches(tasks: list[Task]) -> list[list[Task]]:
    """A job has one worker, so repeats go to different jobs: samples from one process are not independent."""
    groups: dict[object, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: task.point.repeat):
        point = task.point
        key = (point.repeat, point.target, json.dumps(point.host), point.resources, point.launches, point.time_limit_s)
        groups.setdefault(key, []).append(task)
    batches = []
    for group in groups.values():
        first = group[0].point
        host = Host.model_validate(first.host)
        is_spread = host.scheduler == "local" and not registry.experiment(first.kind).timed
        side_by_side = usable_cores() // first.resources.threads if is_spread else 1
        count = min(len(group), max(side_by_side, math.ceil(len(group) / host.points_per_job)))
        # Dealt out in turn, as neighbours in a sweep cost about the same.
        batches += [group[start::count] for start in range(count)]
    return batches


def _selector(text: str, expansion: Expansion) -> Callable[[Point], bool]:
    """`all`, the name of an experiment, kind or target, or `key=value,key=value`."""
    points = expansion.all_points()
    if "=" not in text:
        names = {"all", *(name for point in points for name in (point.experiment, point.kind, point.target))}
        if text not in names:
            raise InputError(f"--again: '{text}' selects no point", fix=did_you_mean(text, sorted(names)))
        return lambda point: text in ("all", point.experiment, point.kind, point.target)
    written = dict(part.strip().partition("=")[::2] for part in text.split(","))
    wanted, selected, problem = written.pop("experiment", None), set(), ""
    for name, own in expansion.points.items():
        if wanted not in (None, name):
            continue
        try:
            experiment = expansion.experiments[name]
            more = ("repeat", NODE, *(experiment.coordinates if experiment.user_params else ()))
            conditions = read_conditions(written, experiment, expansion.settings[name], more)
        except InputError as error:
            problem = str(error)  # it may well be meant for another experiment
            continue
        selected |= {p.recipe for p in own if matches(conditions, p.params | {TARGET: p.target, "repeat": p.repeat})}
    if not selected:
        raise InputError(f"--again: '{text}' selects no point", fix=problem)
    return lambda point: point.recipe in selected
