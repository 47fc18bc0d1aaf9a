"""Decides what is missing from a run folder, and batches it into jobs."""

import fnmatch
import json
import math
import re
import shutil
import socket
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from postmoore.core import registry
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.files import write_text
from postmoore.core.provenance import usable_cores
from postmoore.core.runfolder import RunInfo
from postmoore.study.describe import describe_run
from postmoore.study.expand import Expansion
from postmoore.study.jobs import Job, Task
from postmoore.study.points import TARGET, Point
from postmoore.study.selection import matches, read_conditions
from postmoore.study.sources import resolve, swept_names
from postmoore.study.store import CAUSE, UNAVAILABLE, Store

MAX_POINTS_IN_A_JOB = 500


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


def make_plan(expansion: Expansion, run_folder: Path, retry_failed: bool = False, again: Sequence[str] = ()) -> Plan:
    info = describe_run(expansion)
    store = Store(run_folder.absolute())
    # Markers are new for each plan, so Snakemake never meets a stale lock or an unfinished output of its own.
    folder = store.folder / ".work" / f"plan-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
    selectors = [_selector(text, expansion) for text in again]
    jobs: list[Job] = []
    job_of: dict[str, str] = {}  # by recipe
    for points in expansion.points.values():
        names = swept_names(points)
        tasks = []
        for point in points:
            point.skip = point.skip or _why_unreachable(point)
            if point.skip or point.recipe in job_of:
                continue
            resolved = resolve(point, store)
            attempts = 0 if resolved.obstacle else store.attempts(resolved.key)
            is_wanted = not resolved.obstacle and (
                attempts == 0
                or any(selects(point) for selects in selectors)
                or (retry_failed and _has_failed(point, resolved.key, store))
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
                timed=registry.experiment(batch[0].point.kind).timed,
            )
            jobs.append(job)
            job_of |= {task.point.recipe: job.name for task in batch}
    return Plan(expansion, info, store, folder, jobs)


def _why_unreachable(point: Point) -> str | None:
    """This machine must never be timed under another one's name."""
    if point.host.get("scheduler") == "slurm":
        return f"its host is a Slurm partition, which this run cannot reach from {socket.gethostname()}"
    pattern, here = point.host.get("hostname"), socket.gethostname()
    if pattern and not any(fnmatch.fnmatch(name.lower(), pattern.lower()) for name in (here, here.split(".")[0])):
        return f"its host is '{pattern}', and this run is on {here}"
    return None


def _has_failed(point: Point, key: str, store: Store) -> bool:
    return any(r.status == "failed" or r.labels.get(CAUSE) == UNAVAILABLE for r in store.latest(point, key))


def _jobs_before(point: Point, job_of: dict[str, str]) -> set[str]:
    producers = (producer for source in point.sources.values() for producer in source.producers)
    return {job_of[producer.recipe] for producer in producers if producer.recipe in job_of}


def _batches(tasks: list[Task]) -> list[list[Task]]:
    """A job has one worker, so repeats go to different jobs: samples from one process are not independent."""
    groups: dict[object, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: task.point.repeat):
        point = task.point
        key = (point.repeat, point.target, json.dumps(point.host), point.resources, point.time_limit_s)
        groups.setdefault(key, []).append(task)
    batches = []
    for group in groups.values():
        first = group[0].point
        side_by_side = 1 if registry.experiment(first.kind).timed else usable_cores() // first.resources.threads
        count = min(len(group), max(side_by_side, math.ceil(len(group) / MAX_POINTS_IN_A_JOB)))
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
            experiment = registry.experiment(own[0].kind)
            conditions = read_conditions(written, experiment, expansion.settings[name], more=("repeat",))
        except InputError as error:
            problem = str(error)  # it may well be meant for another experiment
            continue
        selected |= {p.recipe for p in own if matches(conditions, p.params | {TARGET: p.target, "repeat": p.repeat})}
    if not selected:
        raise InputError(f"--again: '{text}' selects no point", fix=problem)
    return lambda point: point.recipe in selected
