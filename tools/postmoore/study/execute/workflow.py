"""What the Snakefile calls. `postmoore run` starts the same Snakefile, so the two cannot differ."""

import atexit
import os
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

from postmoore.core.errors import InputError
from postmoore.core.files import hash_of
from postmoore.core.models import validate
from postmoore.core.output import errors_as_messages, tell
from postmoore.core.runfolder import is_intact
from postmoore.study.execute import workarounds
from postmoore.study.execute.finish import fail_dead_jobs, finish
from postmoore.study.execute.options import Request, SnakemakeOptions, read_options
from postmoore.study.execute.progress import showing_progress
from postmoore.study.execute.rules import RULES_FILE, Rule, Rules, idle_environment, read_rules, rule_names, rules_of
from postmoore.study.execute.steps import LOCK_VARIABLE, PLAN_FILE
from postmoore.study.execute.store import STATE_FOLDER
from postmoore.study.plan.batches import Choice, Plan, default_folder, make_plan
from postmoore.study.plan.expand import expand
from postmoore.study.site import slurm
from postmoore.study.spec.studyfile import find_study, read_study

INTERRUPTED = 130

# The study that `postmoore run` has planned in this process.
handed_over: list["StudyRun"] = []


def open_study(config: dict[str, Any], workflow: Any) -> "StudyRules":
    variable = f"POSTMOORE_RULES_{hash_of({key: str(value) for key, value in config.items()})[:12].upper()}"
    with errors_as_messages():
        if not workarounds.is_main_process(workflow):
            # Snakemake reads the Snakefile again in a submitted job.
            slurm.remember_allocation()
            return StudyRules(Path(os.environ[variable]), variable)
        study = handed_over.pop() if handed_over else StudyRun(validate(Request, config), read_options(sys.argv[1:]))
    study.variable, study.workflow = variable, workflow
    return study


class StudyRules:
    """The values of the rules. Paths are as Snakemake sees them, relative to its working directory."""

    is_new = False
    name = ""
    environment: str | None = None
    rules: Rules

    def __init__(self, draft: Path, variable: str) -> None:
        self.draft, self.variable = str(draft), variable
        self.results = (draft.parent / "results").read_text()
        self.rules = Rules.model_validate_json(draft.read_bytes())

    def make_plan(self, name_of_all: str) -> None:
        """Only the main process plans."""

    def file(self, name: str) -> str:
        return os.path.normpath(Path(self.results, name))

    def work(self, name: str) -> str:
        return self.file(f".work/{name}") if self.results != os.pardir else name

    def step(self, name: str) -> Callable[[Any], list[str]]:
        return lambda _: [sys.executable, "-P", "-m", "postmoore.study.execute.steps", name, self.results]

    @property
    def markers(self) -> list[str]:
        return [self.work(f"{stem}.done") for stem in self.rules.stems]

    def inputs_of(self, rule: Rule, finished: Callable[[str], str]) -> Callable[[Any], dict[str, Any]]:
        def inputs(wildcards: Any) -> dict[str, Any]:
            batch = rule.batches[wildcards.batch]
            mark = finished if batch.is_finished else str  # whatever is newer, its points are done
            producers = [mark(self.work(f"{stem}.done")) for stem in batch.after]
            return {"plan": mark(self.work(RULES_FILE)), "producers": producers}

        return inputs


class StudyRun(StudyRules):
    """Plans when the Snakefile is read, and writes nothing to the run folder before Snakemake runs a job."""

    plan: Plan
    workflow: Any = None

    def __init__(self, request: Request, options: SnakemakeOptions, finishes_here: bool = False) -> None:
        """With `finishes_here`, Snakemake works inside the run folder, and runs only the plan and the experiments."""
        self.request, self.options, self.finishes_here = request, options, finishes_here
        self.study = read_study(find_study(request.study))
        self.name, self.environment = self.study.name, idle_environment(options.site)
        self.results = request.results or str(default_folder(self.study.name))
        self.folder = Path(self.results).absolute()
        if finishes_here:
            self.results = os.pardir
        elif set(self.results) & set("{}"):
            raise InputError("Snakemake takes braces in a path for a wildcard", file=self.results, fix="Rename it.")
        self._cleanup, self._progress = ExitStack(), ExitStack()
        self._is_interrupted = False

    def make_plan(self, name_of_all: str) -> None:
        with errors_as_messages():
            if not hasattr(self, "plan"):
                self._plan(name_of_all)
            if self.workflow:
                self._write_draft()
                workarounds.limit_resources(self.workflow, self.rules.limits)

    def _plan(self, name_of_all: str) -> None:
        request, site = self.request, self.options.site
        expansion = expand(self.study, site)
        choice = Choice(request.retry_failed, request.again, request.target, self._forced(name_of_all), request.strict)
        self.plan = make_plan(expansion, self.folder, site, choice)
        self.plan.store.check_writable()
        for warning in expansion.warnings:
            tell(f"Warning: {warning}")
        self._saved_plan = self.plan.model_dump_json(exclude={"jobs"})
        digest = hash_of(self._saved_plan.replace(self.plan.folder.name, ""))
        earlier = read_rules(self.plan.folder.parent)
        self.rules = rules_of(self.plan, site, digest, earlier)
        is_same = earlier and earlier.digest == digest and earlier.stems == self.rules.stems
        self.is_new = not (is_same and is_intact(self.folder))
        if earlier and not self.is_new:
            self.rules.plan = earlier.plan

    def _forced(self, name_of_all: str) -> list[str]:
        """The experiments that `-F` and `-R` name. They get new batches, so no other trigger can repeat a point."""
        before, _, after = name_of_all.rpartition("all")
        forced = {name.removeprefix(before).removesuffix(after) for name in self.options.forced_rules
                  if name.startswith(before) and name.endswith(after)}  # fmt: skip
        names = rule_names(entry.name for entry in self.study.entries)
        forces_all = self.options.forces_all or "plan" in forced
        return [name for name, rule in names.items() if forces_all or rule in {f.partition("__")[0] for f in forced}]

    def _write_draft(self) -> None:
        """Into Snakemake's own folder. The rule `plan` moves it to the run folder."""
        folder = STATE_FOLDER / self.rules.plan
        (folder / self.rules.plan).mkdir(parents=True, exist_ok=True)
        atexit.register(shutil.rmtree, folder.absolute(), ignore_errors=True)
        self.plan.write_jobs(folder / self.rules.plan)
        (folder / "results").write_text(self.results)
        (folder / PLAN_FILE).write_text(self._saved_plan, encoding="utf-8")
        (folder / RULES_FILE).write_text(self.rules.model_dump_json(), encoding="utf-8")
        self.draft = os.environ[self.variable] = str(folder / RULES_FILE)

    def start(self) -> None:
        plan = self.plan
        with errors_as_messages():
            self._cleanup.enter_context(plan.store.locked())
            os.environ[LOCK_VARIABLE] = str(plan.store.folder.resolve())
            workarounds.cancel_leftovers(plan.folder.parent)
            if self.options.site.executor == "slurm" and plan.jobs:
                workarounds.adapt_slurm_plugin(self.workflow, plan)
        count, total = sum(len(job.tasks) for job in plan.jobs), len(plan.all_points())
        tell(f"Running {count} of {total} points." if count else f"Nothing to be done for {total} points.")
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
                signal.signal(stop, self._interrupt)
        self._progress.enter_context(showing_progress(plan.jobs))

    def _interrupt(self, number: int, frame: object) -> None:
        # Left alone, Snakemake would wait for the running jobs to end.
        self._is_interrupted = True
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                child.terminate()
        raise KeyboardInterrupt

    def end(self, has_failed: bool = False) -> None:
        """Snakemake runs no rule after a job that was killed, so the records, report and bundle are then made here."""
        self._progress.close()
        is_cut_short = has_failed and not all(job.file(".done").exists() for job in self.plan.jobs)
        status = 0
        with self._cleanup, errors_as_messages():
            # After an interruption the points are just missing, and the next run does them.
            if self._is_interrupted:
                workarounds.cancel_leftovers(self.plan.folder.parent)
            elif is_cut_short:
                fail_dead_jobs(self.plan)
            if self.finishes_here or is_cut_short:
                status = finish(self.plan)
        if self._is_interrupted:
            tell("Interrupted. The same command goes on from here.")
            sys.exit(INTERRUPTED)
        if self.finishes_here and (status or has_failed):
            sys.exit(1)
