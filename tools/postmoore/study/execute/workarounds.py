"""What Snakemake and its Slurm plugin have no public interface for. All that touches their private parts is here.

The plugin's version is pinned, and tests/study/test_workarounds.py fails when one of these parts changes.
"""

import asyncio
import json
import logging
import re
import shlex
import sys
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from postmoore.core.errors import RunError
from postmoore.study.plan.batches import Plan
from postmoore.study.plan.jobs import Job
from postmoore.study.site.slurm import ask

_CANCEL_FILE = "slurm-job-name"  # the name that all jobs have, and then a line for each target's other clusters
_HARMLESS = "No job memory information"
# A job that this many answers of squeue in a row do not list is taken to be forgotten.
_MOST_ABSENCES = 3
# slurmstepd's errors start with its name until Slurm 24.11, and with the time from 25.05 on.
_COMPLAINT = re.compile(r"^(?:\[[^\]\n]+\] |(?:slurmstepd\S*|srun): )+error: (.*)", re.MULTILINE)


def is_main_process(workflow: Any) -> bool:
    return bool(workflow.is_main_process)


def limit_resources(workflow: Any, limits: Mapping[str, int]) -> None:
    """As `--resources`, for which a Snakefile has no directive."""
    for name, limit in limits.items():
        workflow.register_resource(name, limit)


def keep_logs_out_of_the_folder() -> None:
    """No option keeps Snakemake from copying its messages into the current folder, which may not be the user's."""
    from snakemake.logging import LoggerManager

    LoggerManager.setup_logfile = lambda *_, **__: None


def adapt_slurm_plugin(workflow: Any, plan: Plan) -> None:
    executor, jobs = workflow.scheduler._executor, {job.stem: job for job in plan.jobs}
    plugin: Any = sys.modules[type(executor).__module__]
    clusters = list(dict.fromkeys(job.host.clusters for job in jobs.values() if job.host.clusters))
    plan.folder.mkdir(parents=True, exist_ok=True)
    (plan.folder / _CANCEL_FILE).write_text("\n".join([executor.run_uuid, *clusters]))
    # It would guess an account from earlier jobs. Where a target names none, the user's default is to pay.
    executor._fallback_account_arg = ""
    if clusters:
        executor._fallback_partition = ""  # it would name this cluster's default partition to another
    # It takes any `-J` for an option, even in `--reservation=mid-June`. `Host` has checked the words themselves.
    plugin.validate_slurm_extra = lambda job: None
    _note_fates(executor, jobs)
    _watch_to_the_end(executor, plugin, jobs, clusters)
    _keep_pauses_short(executor)
    logging.getLogger("snakemake.logging").addFilter(lambda record: not str(record.msg).startswith(_HARMLESS))


def _job_of(submitted: Any, jobs: Mapping[str, Job]) -> Job | None:
    """None for a job of the user's own rules."""
    return jobs.get(submitted.job.wildcards_dict.get("batch"))


def _note_fates(executor: Any, jobs: Mapping[str, Job]) -> None:
    """Slurm forgets a job minutes after its end, so its fate is saved at once."""
    report_error = executor.report_job_error

    def note_and_report(submitted: Any, msg: str | None = None, **details: Any) -> None:
        if job := _job_of(submitted, jobs):
            job.file(".fate").write_text(json.dumps(_fate(submitted, msg or "")))
        report_error(submitted, msg=msg, **details)

    executor.report_job_error = note_and_report


def _watch_to_the_end(executor: Any, plugin: Any, jobs: Mapping[str, Job], clusters: list[str]) -> None:
    """The plugin waits for ever for a job that is preempted, forgotten, in a hidden partition or on another cluster."""
    query, still_running = plugin.query_job_status, executor.check_active_jobs
    squeue = ["squeue", "--all", "--states=all", "--noheader", "--format=%i|%T", f"--name={executor.run_uuid}"]
    states: dict[str, str] | None = None  # of this round, if squeue has answered
    absences: Counter[str] = Counter()

    async def ask_squeue(own_command: str, logger: Any) -> tuple[dict[str, str] | None, float | None]:
        nonlocal states
        answers = [await query(shlex.join([*squeue, *option]), logger) for option in _cluster_options(clusters)]
        if any(found is None for found, _ in answers):
            return None, None
        states = {number: state for found, _ in answers for number, state in found.items()}
        return states, sum(seconds for _, seconds in answers)

    async def check(active: list[Any]) -> AsyncIterator[Any]:
        nonlocal states
        states = None
        waiting = [submitted async for submitted in still_running(active)]
        # Where squeue gives no answer, the plugin drops every job from its watch.
        for submitted in active if states is None else waiting:
            if states is None:
                yield submitted
                continue
            number = submitted.external_jobid
            absences[number] = 0 if number in states else absences[number] + 1
            is_forgotten = absences[number] >= _MOST_ABSENCES
            if is_forgotten and (job := _job_of(submitted, jobs)) and job.file(".done").exists():
                executor.report_job_success(submitted)
            elif is_forgotten or states.get(number) == "PREEMPTED":  # one that is requeued shows as pending
                executor.report_job_error(submitted, msg=f"SLURM status is: '{states.get(number, 'UNKNOWN')}'.")
            else:
                yield submitted

    executor._preemption_warning = True  # or it would say that Slurm resumes the job
    plugin.query_job_status, executor.check_active_jobs = ask_squeue, check


def _keep_pauses_short(executor: Any) -> None:
    """The plugin's pause grows to three minutes, by when squeue may have forgotten how a job ended."""
    longest = 2 * executor.workflow.executor_settings.init_seconds_before_status_checks

    async def pause() -> None:
        await asyncio.sleep(min(executor.next_seconds_between_status_checks or longest, longest))

    executor.sleep = pause


def _cluster_options(clusters: list[str]) -> list[list[str]]:
    """For this cluster, and for each of the others."""
    return [[], *([f"--clusters={names}"] for names in clusters)]


def _fate(submitted: Any, message: str) -> dict[str, str | None]:
    if submitted.external_jobid is None:
        refusal = re.search(r"message was '(.*?)'\.\n", message, re.DOTALL)
        return {"reason": f"Slurm refused its job: {' '.join((refusal[1] if refusal else message).split())}"}
    state = re.search(r"status is: '(\w+)'", message)
    reason = f"its Slurm job {submitted.external_jobid} ended as {state[1] if state else 'failed'}"
    log = Path((submitted.aux or {}).get("slurm_logfile", ""))
    text = log.read_text(errors="replace") if log.is_file() else ""
    if missing := re.search(r"(\S+): (command )?not found", text):
        reason += f": '{missing[1]}' is not on the PATH of its node"
    elif complaint := _COMPLAINT.search(text):
        reason += f": {complaint[1].strip('* ')}"
    return {"reason": reason, "job_id": submitted.external_jobid, "log": text[-20_000:]}


def cancel_leftovers(work_folder: Path) -> None:
    """A run that was killed outright could not cancel its jobs."""
    for file in work_folder.glob(f"plan-*/{_CANCEL_FILE}"):
        name, *clusters = file.read_text().split("\n")
        for option in _cluster_options(clusters):
            with suppress(RunError):
                ask("scancel", f"--name={name}", *option)
