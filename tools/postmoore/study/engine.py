"""What the Snakefile calls. `postmoore run` starts the same Snakefile, so the two cannot differ."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import psutil

from postmoore.core.errors import InputError, describe_os_error
from postmoore.core.models import Model, OneOrMore, validate
from postmoore.core.output import tell
from postmoore.study.expand import expand
from postmoore.study.finish import fail_dead_jobs, finish
from postmoore.study.jobs import Job
from postmoore.study.plan import default_folder, make_plan
from postmoore.study.progress import showing_progress
from postmoore.study.studyfile import find_study, read_study

# How `postmoore run` hands over its options: Snakemake's --config would read a path as YAML.
REQUEST_VARIABLE = "POSTMOORE_REQUEST"

# The shares of the machine. A timed job takes them all, any other job one.
QUIET = 10_000

INTERRUPTED = 130


class Request(Model):
    """The keys of `snakemake --config`."""

    model_config = Model.model_config | {"coerce_numbers_to_str": True}

    study: str | None = None
    """The study file."""
    results: str | None = None
    """The run folder."""
    retry_failed: bool = False
    """As --retry-failed."""
    again: Annotated[tuple[str, ...], OneOrMore] = ()
    """As --again."""


@contextmanager
def _errors_as_messages() -> Iterator[None]:
    """Snakemake would print a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        tell(f"Error: {describe_os_error(error) if isinstance(error, OSError) else error}")
        sys.exit(2 if isinstance(error, InputError | PermissionError | NotADirectoryError) else 1)


class StudyRun:
    """Plans when the Snakefile is read, and writes nothing before `start`, so that a dry run stays dry."""

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self._cleanup = ExitStack()
        self._interrupted = False
        with _errors_as_messages():
            handed_over = os.environ.pop(REQUEST_VARIABLE, None)
            request = Request.model_validate_json(handed_over) if handed_over else validate(Request, config)
            expansion = expand(read_study(find_study(request.study)))
            folder = Path(request.results) if request.results else default_folder(expansion.study.name)
            self.plan = make_plan(expansion, folder, request.retry_failed, request.again)
            self.work_folder = self.plan.folder.parent
            self.work_folder.mkdir(parents=True, exist_ok=True)
        for warning in expansion.warnings:
            tell(f"Warning: {warning}")
        self.jobs = {job.name: job for job in self.plan.jobs}
        self._workflow = workflow
        workflow.register_resource("quiet", QUIET)

    def file(self, job: str, suffix: str) -> str:
        """Relative to the work folder, so that Snakemake never sees the characters of a user's path."""
        return f"{self.plan.folder.name}/{job}{suffix}"

    def markers(self, names: Any) -> list[str]:
        return [self.file(name, ".done") for name in names]

    def job(self, wildcards: Any) -> Job:
        return self.jobs[wildcards.job]

    def start(self) -> None:
        with _errors_as_messages():
            self._cleanup.enter_context(self.plan.store.locked())
            self.plan.save()
        self._workflow.scheduler.keepgoing = True  # as --keep-going, which a Snakefile has no directive for
        count = sum(len(job.tasks) for job in self.plan.jobs)
        total = len(self.plan.expansion.all_points())
        tell(f"Running {count} of {total} points." if count else f"Nothing to be done for {total} points.")
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
                signal.signal(stop, self._interrupt)
        self._progress = ExitStack()
        self._progress.enter_context(showing_progress(self.plan.jobs))

    def _interrupt(self, number: int, frame: object) -> None:
        # Left alone, Snakemake would wait for the running jobs to end.
        self._interrupted = True
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                child.terminate()
        raise KeyboardInterrupt

    def end(self, jobs_failed: bool) -> None:
        self._progress.close()
        with self._cleanup, _errors_as_messages():
            # After an interruption the points are just missing, and the next run does them.
            if jobs_failed and not self._interrupted:
                fail_dead_jobs(self.plan)
            status = finish(self.plan)
        if self._interrupted:
            tell("Interrupted. The same command goes on from here.")
            sys.exit(INTERRUPTED)
        if status or jobs_failed:
            sys.exit(1)
