"""What Snakemake's Slurm plugin has no setting for."""

import asyncio
import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from postmoore.core.errors import RunError
from postmoore.study.jobs import Job
from postmoore.study.slurm import ask

_NAME_FILE = "slurm-job-name"
_HARMLESS = "No job memory information"


def adapt(executor: Any, jobs: Mapping[str, Job], plan_folder: Path) -> None:
    """`jobs` are by the names of their rules."""
    (plan_folder / _NAME_FILE).write_text(executor.run_uuid)
    report_error = executor.report_job_error
    longest_pause = 2 * executor.workflow.executor_settings.init_seconds_before_status_checks

    def note_reason(submitted: Any, msg: str | None = None, **details: Any) -> None:
        # Slurm forgets a job minutes after its end, so its fate is saved now.
        jobs[submitted.job.name].file(".fate").write_text(json.dumps(_fate(submitted, msg or "")))
        report_error(submitted, msg=msg, **details)

    async def pause() -> None:
        # The plugin's pause grows to three minutes, and it waits for ever for a job that squeue has forgotten.
        await asyncio.sleep(min(executor.next_seconds_between_status_checks or longest_pause, longest_pause))

    # It would guess an account from earlier jobs. Where a target names none, the user's default is to pay.
    executor._fallback_account_arg = ""
    executor.report_job_error, executor.sleep = note_reason, pause
    logging.getLogger("snakemake.logging").addFilter(lambda record: not str(record.msg).startswith(_HARMLESS))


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
    elif complaints := re.findall(r"^(?:slurmstepd\S*|srun): error: (.*)", text, re.MULTILINE):
        reason += f": {complaints[0].strip('* ')}"
    return {"reason": reason, "job_id": submitted.external_jobid, "log": text[-20_000:]}


def cancel_leftovers(work_folder: Path) -> None:
    """A run that was killed outright could not cancel its jobs."""
    for name_file in work_folder.glob(f"plan-*/{_NAME_FILE}"):
        with suppress(RunError):
            ask("scancel", f"--name={name_file.read_text()}")
