"""The last step of every run, however it went. Running it twice changes nothing."""

import json
from collections import Counter

from postmoore.core.files import write_text
from postmoore.core.judging.requirements import judge
from postmoore.core.output import tell
from postmoore.core.records import Record, Result, to_lines
from postmoore.core.runfolder import Run, RunInfo, write_run
from postmoore.core.targets import TargetLibrary
from postmoore.report.formats.derived import BUNDLE, REPORT, refresh
from postmoore.study.execute.runner import fail_tasks
from postmoore.study.execute.store import CAUSE, NOT_RUN, Store, make_records, read_attempt
from postmoore.study.plan.batches import Plan
from postmoore.study.plan.points import TARGET
from postmoore.study.plan.sources import resolve


def fail_dead_jobs(plan: Plan) -> None:
    """A job that was killed from outside could not write its own failure."""
    markers = {job.name: job.file(".done").exists() for job in plan.jobs}
    for job in plan.jobs:
        if not markers[job.name] and all(markers[name] for name in job.after):
            done = job.done()
            fate = json.loads(job.file(".fate").read_text()) if job.file(".fate").exists() else {}
            with job.file(".log").open("a", encoding="utf-8") as log:
                log.write(fate.get("log", ""))
            undone = [task for task in job.tasks if task.number not in done]
            machine = {"job_id": fate["job_id"]} if "job_id" in fate else {}
            fail_tasks(job, undone, fate.get("reason", "its job died"), machine, quote_log=not fate)


def gather(plan: Plan) -> Run:
    """The latest attempt of each of the study's points."""
    records: list[Record] = []
    targets = dict(plan.info.targets)
    for entry in plan.expansion.study.entries:
        start = len(records)
        for point in plan.expansion.points[entry.name]:
            resolved = resolve(point, plan.store)
            stored = [] if resolved.obstacle else plan.store.latest(point, resolved.key)
            if not stored:
                # Not stored, so that a run which can do better will.
                reason = point.skip or resolved.obstacle
                labels = {} if reason else {CAUSE: NOT_RUN}
                result = Result(status="skipped", message=reason or "the run ended before it", labels=labels)
                stored = make_records(point, resolved.key, 0, [result], {})
            records += stored
            if point.target not in targets and (made := resolved.files.get(TARGET)):
                targets[point.target] = TargetLibrary(made.parent).load(str(made)).to_json()
        if relate := plan.expansion.experiments[entry.name].relate:
            relate([record for record in records[start:] if record.status == "ok"])
    return Run(plan.store.folder, plan.info.model_copy(update={"targets": targets}), records)


def save(store: Store, info: RunInfo, records: list[Record], outputs: tuple[str, ...]) -> None:
    """Writes the run folder's files, and those of `outputs` that are stale."""
    folder = store.folder
    current = {(record.point, record.attempt) for record in records}
    earlier = [
        to_lines(read_attempt(path)) for key, number, path in store.all_attempts() if (key, number) not in current
    ]
    write_run(Run(folder, info, records))
    write_text(folder / "earlier.jsonl", "".join(earlier))
    refresh(Run(folder, info, records), outputs)


def finish(plan: Plan, strict: bool = False) -> int:
    """Returns the exit status. With `strict`, a requirement that is not established counts as not met."""
    run = gather(plan)
    save(plan.store, run.info, run.records, (REPORT, BUNDLE))
    counts = Counter(record.status for record in run.records)
    problems = Counter((r.status, r.experiment, r.target, r.message) for r in run.records if r.status != "ok")
    for (status, experiment, target, message), count in problems.most_common(10):
        tell(f"{status}: {experiment} on {target}: {message}" + (f" ({count} records)" if count > 1 else ""))
    verdicts = [judge(requirement, run) for requirement in run.info.requirements]
    for verdict in verdicts:
        tell(f"Requirement {verdict.outcome}: {verdict.statement}. {verdict.reason}")
    tell(f"Records: {counts['ok']} ok, {counts['failed']} failed, {counts['skipped']} skipped.")
    if counts["failed"]:
        tell("To run the failed points again: postmoore run --retry-failed")
    print(run.folder / REPORT, flush=True)
    failing = ("not met", "not established") if strict else ("not met",)
    return int(counts["failed"] > 0 or any(verdict.outcome in failing for verdict in verdicts))
