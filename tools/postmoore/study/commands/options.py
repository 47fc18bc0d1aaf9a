"""The options that `check` and `run` share."""

from pathlib import Path

import click

from postmoore.core import registry
from postmoore.core.errors import InputError
from postmoore.core.files import DATA
from postmoore.core.options import completing

folder_option = click.option(
    "-o",
    "--results",
    "folder",
    type=click.Path(path_type=Path),
    help="The run folder.  [default: results/NAME]",
)

study_argument = click.argument("study", required=False, shell_complete=completing(()))
profile_option = click.option("--profile", help="A Snakemake profile: a folder, or the shipped `cluster`.")
target_option = click.option("--target", multiple=True, help="Run only this target's part of the study.")


class PassingOn(click.Command):
    """Keeps what follows `--` apart, so that it is never taken for the study."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["snakemake_options"] = args[split + 1 :]
        return rest


def profile_arguments(profile: str | None) -> list[str]:
    if profile is None:
        return ["--cores", "all"]
    shipped = DATA / "configs" / profile
    if profile == "cluster" and not registry.installed_version("snakemake-executor-plugin-slurm"):
        raise InputError(
            "the cluster profile needs Snakemake's Slurm plugin", fix="Run pip install '.[slurm]' in the checkout."
        )
    return ["--profile", str(shipped) if shipped.is_dir() and not Path(profile).is_dir() else profile]
