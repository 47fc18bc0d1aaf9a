"""What the user asked of postmoore and of Snakemake."""

from dataclasses import dataclass
from typing import Annotated

from postmoore.core.models import Model, OneOrMore
from postmoore.study.site.reach import Site

_ON_THIS_MACHINE = (None, "local", "dryrun", "touch")
_VIEWS = ("dryrun", "dag", "rulegraph", "filegraph", "d3dag", "summary", "detailed_summary", "report", "lint")


class Request(Model):
    """The keys of `snakemake --config`, and of a module's `config`."""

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


@dataclass(frozen=True)
class SnakemakeOptions:
    site: Site
    forces_all: bool
    forced_rules: frozenset[str]
    only_shows: bool  # such as a dry run


def read_options(arguments: list[str]) -> SnakemakeOptions:
    """The plan depends on them, and Snakemake applies them only after it has read the Snakefile."""
    from snakemake.cli import parse_args  # slow to import

    _, given = parse_args(arguments)
    methods = {method.name.lower() for method in given.software_deployment_method or ()}
    site = Site(
        executor=None if given.executor in _ON_THIS_MACHINE else given.executor,
        apptainer="apptainer" in methods or given.use_apptainer,
        conda="conda" in methods or given.use_conda,
    )
    only_shows = any(getattr(given, view) for view in _VIEWS)
    return SnakemakeOptions(site, given.forceall, frozenset(map(str, given.forcerun or ())), only_shows)
