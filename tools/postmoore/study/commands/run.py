"""init, check, targets and run."""

import errno
import json
import logging
import os
import sys
from pathlib import Path

import click
import yaml

from postmoore.core import registry
from postmoore.core.errors import InputError
from postmoore.core.files import DATA, write_text
from postmoore.core.judging.requirements import statement_of
from postmoore.core.options import completing
from postmoore.core.output import format_option, print_rows, print_table, show, tell
from postmoore.core.targets import TargetLibrary, is_yaml
from postmoore.study.execute.store import is_disk_full
from postmoore.study.execute.workflow import REQUEST_VARIABLE, Request, site_of
from postmoore.study.plan.batches import Choice, default_folder, make_plan
from postmoore.study.plan.expand import expand
from postmoore.study.plan.sources import swept_names
from postmoore.study.site.reach import Site
from postmoore.study.spec.schema import study_schema
from postmoore.study.spec.studyfile import find_study, read_study

SCHEMA_FILE = "study.schema.json"

_folder_option = click.option(
    "-o",
    "--results",
    "folder",
    type=click.Path(path_type=Path),
    help="The run folder.  [default: results/NAME]",
)

_study_argument = click.argument("study", required=False, shell_complete=completing(()))
_profile_option = click.option("--profile", help="A Snakemake profile: a folder, or the shipped `cluster`.")
_target_option = click.option("--target", multiple=True, help="Run only this target's part of the study.")


class _PassingOn(click.Command):
    """Keeps what follows `--` apart, so that it is never taken for the study."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["snakemake_options"] = args[split + 1 :]
        return rest


@click.command(epilog="Example: postmoore init && postmoore run")
@click.argument("path", type=click.Path(path_type=Path), default="study.yaml")
def init(path: Path) -> None:
    """Write a commented study that runs as it is, and a JSON Schema for editors. PATH is a file or a folder."""
    path = path if is_yaml(path) else path / "study.yaml"
    if path.exists():
        raise InputError("already exists", file=path, fix="Give another name, or delete it first.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path.with_name(SCHEMA_FILE), json.dumps(study_schema(), indent=1) + "\n")
    write_text(path, (DATA / "configs" / "starter.yaml").read_text("utf-8"))
    tell(f"Wrote {path} and {SCHEMA_FILE}. Next: postmoore run {path}")


def _profile_arguments(profile: str | None) -> list[str]:
    if profile is None:
        return ["--cores", "all"]
    shipped = DATA / "configs" / profile
    if profile == "cluster" and not registry.installed_version("snakemake-executor-plugin-slurm"):
        raise InputError(
            "the cluster profile needs Snakemake's Slurm plugin", fix="Run pip install '.[slurm]' in the checkout."
        )
    return ["--profile", str(shipped) if shipped.is_dir() and not Path(profile).is_dir() else profile]


@click.command(cls=_PassingOn, epilog="Example: postmoore check study.yaml --profile cluster")
@_study_argument
@_folder_option
@_profile_option
@_target_option
def check(
    study: str | None, folder: Path | None, profile: str | None, target: tuple[str, ...], snakemake_options: list[str]
) -> None:
    """Validate STUDY, its targets and its inputs, and print what a run would do and cost. Nothing runs."""
    site = site_of([*_profile_arguments(profile), *snakemake_options]) if profile or snakemake_options else Site()
    expansion = expand(read_study(find_study(study)), site)
    folder = folder or default_folder(expansion.study.name)
    # Slurm targets are planned even without the profile, so that a study can be costed on a laptop.
    plan = make_plan(expansion, folder, Site(submits=True), Choice(targets=target))
    rows = []
    for name, points in expansion.points.items():
        for place in dict.fromkeys(point.target for point in points):
            own = [point for point in points if point.target == place]
            to_run = sum(len(j.tasks) for j in plan.jobs if (j.first.experiment, j.first.target) == (name, place))
            counts = (len(own), to_run, sum(bool(point.skip) for point in own))
            rows.append([name, own[0].kind, place, *map(str, counts), ", ".join(swept_names(own))])
    counted = ["Points", "To run", "Skipped"]
    print_table(["Experiment", "Kind", "Target", *counted, "Sweeps"], rows, right=counted)
    print()
    for skip in dict.fromkeys(f"{p.experiment} on {p.target}: {p.skip}" for p in expansion.all_points() if p.skip):
        print(f"Skipped: {skip}")
    for requirement in plan.info.requirements:
        print(f"Requires: {statement_of(requirement, plan.info)}")
    to_run = sum(len(job.tasks) for job in plan.jobs)
    print(f"{len(expansion.all_points())} points, {to_run} to run in {len(plan.jobs)} jobs, into {folder}")
    if submitted := [job for job in plan.jobs if job.host.scheduler == "slurm"]:
        hours = sum(job.first.resources.nodes * job.wall_minutes * (1 + job.host.retries) for job in submitted) / 60
        print(f"With --profile cluster: {len(submitted)} Slurm jobs, at most {show(hours)} node-hours")
    for warning in expansion.warnings:
        tell(f"Warning: {warning}")


@click.command(epilog="Example: postmoore targets local")
@click.argument("name", required=False)
@format_option
def targets(name: str | None, output_format: str) -> None:
    """List the built-in targets and those in ./targets. With NAME or a file, print it with all it inherits."""
    library = TargetLibrary(Path.cwd())
    if name:
        print(yaml.safe_dump(library.load(name).to_json(), sort_keys=False, allow_unicode=True), end="")
        return
    found = [library.load(name) for name in library.names()]
    rows = [{"name": t.name, "facets": " ".join(t.facets), "description": t.about.description} for t in found]
    print_rows(rows, output_format)


@click.command(cls=_PassingOn, epilog="Example: postmoore run study.yaml --again codec=sz3 -- --cores 4")
@_study_argument
@_folder_option
@_profile_option
@_target_option
@click.option("--retry-failed", is_flag=True, help="Add an attempt to each point that failed or lacked a program.")
@click.option("--strict", is_flag=True, help="Also exit with 1 if a requirement is not established.")
@click.option(
    "--again",
    metavar="SELECTOR",
    multiple=True,
    help="Add an attempt to points: `all`, an experiment, a target, or key=value,key=value.",
)
def run(
    study: str | None,
    folder: Path | None,
    profile: str | None,
    target: tuple[str, ...],
    retry_failed: bool,
    strict: bool,
    again: tuple[str, ...],
    snakemake_options: list[str],
) -> None:
    """Run what is missing of STUDY, write the report, and print its path.

    STUDY is a file or the name of a shipped study. Without it, study.yaml here, or else the default study.
    Options after -- go to Snakemake.
    """
    path = find_study(study)
    results = (folder or default_folder(read_study(path).name)).absolute()
    request = Request(
        study=str(path), results=str(results), retry_failed=retry_failed, again=again, target=target, strict=strict
    )
    arguments = ["--snakefile", str(DATA / "Snakefile"), "--scheduler", "greedy", *_profile_arguments(profile)]
    if not snakemake_options:
        logging.disable(logging.INFO)  # our own progress says it better
    os.environ[REQUEST_VARIABLE] = request.model_dump_json()
    from snakemake.cli import main as snakemake  # slow to import
    from snakemake.logging import LoggerManager

    # No option keeps Snakemake from copying its messages into the current folder, which may not be the user's.
    LoggerManager.setup_logfile = lambda *_, **__: None
    # In this process, so that whoever kills `postmoore run` has killed the run.
    sys.argv = ["snakemake", *arguments, *snakemake_options]
    try:
        snakemake(sys.argv[1:])
    except SystemExit as stop:
        # Snakemake gives up by itself when it cannot write its own state, and our last words never come.
        if stop.code == 1 and results.is_dir() and is_disk_full(results):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(results)) from None
        raise
