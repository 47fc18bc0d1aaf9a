"""What the Snakefile calls. `postmoore run` starts the same Snakefile, so the two cannot differ."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import psutil

from postmoore.core.errors import InputError, RunError, describe_os_error
from postmoore.core.files import write_text
from postmoore.core.models import Model, OneOrMore, validate
from postmoore.core.output import tell
from postmoore.study.execute import workarounds as executor
from postmoore.study.execute.finish import fail_dead_jobs, finish
from postmoore.study.execute.progress import showing_progress
from postmoore.study.execute.rules import PACKAGE_FOLDER, RULES_FILE, Rules, rule_name, rules_of
from postmoore.study.plan.batches import Choice, default_folder, make_plan
from postmoore.study.plan.expand import expand
from postmoore.study.site import slurm
from postmoore.study.site.deploy import copy_package
from postmoore.study.site.reach import Site
from postmoore.study.spec.studyfile import find_study, read_study

# How `postmoore run` hands over its options: Snakemake's --config would read a path as YAML.
REQUEST_VARIABLE = "POSTMOORE_REQUEST"

# How the Snakemake of a Slurm job finds the saved rules.
_RULES_VARIABLE = "POSTMOORE_RULES"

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
    strict: bool = False
    """As --strict."""
    again: Annotated[tuple[str, ...], OneOrMore] = ()
    """As --again."""
    target: Annotated[tuple[str, ...], OneOrMore] = ()
    """As --target."""


def site_of(snakemake_arguments: list[str]) -> Site:
    """Snakemake chooses its executor only after it has read the Snakefile, so its options are read here too."""
    from snakemake.cli import parse_args

    _, options = parse_args(snakemake_arguments)
    methods = {method.name.lower() for method in options.software_deployment_method or ()}
    return Site(
        submits=options.executor == "slurm",
        apptainer="apptainer" in methods or options.use_apptainer,
        conda="conda" in methods or options.use_conda,
    )


@contextmanager
def _errors_as_messages() -> Iterator[None]:
    """Snakemake would print a traceback."""
    try:
        yield
    except (InputError, RunError, OSError) as error:
        tell(f"Error: {describe_os_error(error) if isinstance(error, OSError) else error}")
        sys.exit(2 if isinstance(error, InputError | PermissionError | NotADirectoryError) else 1)


class StudyRun:
    """Plans when the Snakefile is read, and writes no result before `start`, so that a dry run stays dry."""

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self._workflow = workflow
        self._cleanup, self._progress = ExitStack(), ExitStack()
        self._interrupted = False
        with _errors_as_messages():
            if workflow.is_main_process:
                self.saved = self._plan(config)
                for name, limit in self.saved.limits.items():
                    workflow.register_resource(name, limit)
            else:
                slurm.remember_allocation()
                self.saved = Rules.model_validate_json(Path(os.environ[_RULES_VARIABLE]).read_bytes())

    def _plan(self, config: dict[str, Any]) -> Rules:
        handed_over = os.environ.pop(REQUEST_VARIABLE, None)
        request = Request.model_validate_json(handed_over) if handed_over else validate(Request, config)
        self.site, self.strict = site_of(sys.argv[1:]), request.strict
        expansion = expand(read_study(find_study(request.study)), self.site)
        folder = Path(request.results) if request.results else default_folder(expansion.study.name)
        self.plan = make_plan(expansion, folder, self.site, Choice(request.retry_failed, request.again, request.target))
        rules = rules_of(self.plan, self.site)
        self.plan.store.check_writable()
        rules.work_folder.mkdir(parents=True, exist_ok=True)
        for warning in expansion.warnings:
            tell(f"Warning: {warning}")
        return rules

    def start(self) -> None:
        plan, scheduler = self.plan, self._workflow.scheduler
        with _errors_as_messages():
            self._cleanup.enter_context(plan.store.locked())
            executor.cancel_leftovers(self.saved.work_folder)
            plan.save()
            write_text(plan.folder / RULES_FILE, self.saved.model_dump_json())
            if any(rule.conda for rule in self.saved.rules):
                copy_package(plan.folder / PACKAGE_FOLDER)
        os.environ[_RULES_VARIABLE] = str(plan.folder / RULES_FILE)
        scheduler.keepgoing = True  # as --keep-going, which a Snakefile has no directive for
        if self.site.submits:
            executor.adapt(scheduler._executor, {rule_name(job): job for job in plan.jobs}, plan.folder)
        count, total = sum(len(job.tasks) for job in plan.jobs), len(plan.expansion.all_points())
        tell(f"Running {count} of {total} points." if count else f"Nothing to be done for {total} points.")
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
                signal.signal(stop, self._interrupt)
        self._progress.enter_context(showing_progress(plan.jobs))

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
            if self._interrupted:
                executor.cancel_leftovers(self.saved.work_folder)
            elif jobs_failed:
                fail_dead_jobs(self.plan)
            status = finish(self.plan, self.strict)
        if self._interrupted:
            tell("Interrupted. The same command goes on from here.")
            sys.exit(INTERRUPTED)
        if status or jobs_failed:
            sys.exit(1)
