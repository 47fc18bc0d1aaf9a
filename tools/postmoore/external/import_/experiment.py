"""import: the definition, with the metrics and settings that its table adds."""

from postmoore.core.errors import InputError
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Planning, Reporting
from postmoore.external import figures
from postmoore.external.import_.params import ImportParams
from postmoore.external.import_.reader import read_table
from postmoore.external.import_.section import section

UNSTATED = "unstated"
SYSTEM = "system"


def specialise(params: ImportParams) -> Experiment:
    table = read_table(params)
    if not table.metrics:
        raise InputError("holds no figure", file=params.file)
    settings = tuple(dict.fromkeys(name for line in table.lines for name in line.settings))
    settings += (SYSTEM,) if table.lines[0].target is not None else ()
    return EXPERIMENT.changed(
        metrics=table.metrics,
        headline=tuple(table.metrics)[:5],
        coordinates=settings,
        match=(*figures.PLACEMENT, *settings),
        columns=(*settings, *table.metrics),
    )


_METHOD = (
    "The figures are the table's own, converted to base units. Nothing was measured or checked. A table gives no "
    "spread, so each figure counts as exact."
)

EXPERIMENT = Experiment(
    title="Figures from a vendor's table",
    params=ImportParams,
    run="postmoore.external.import_.run:run",
    origin="imported",
    metrics={},
    planning=Planning(
        check="postmoore.external.import_.run:check",
        check_targets="postmoore.external.import_.run:check_targets",
        revision=2,
        specialise="postmoore.external.import_.experiment:specialise",
        unrecorded=("by", "target_columns", "higher", "lower", "units", "decimal"),
        default_target=UNSTATED,
    ),
    comparing=Comparing(match=figures.PLACEMENT, family=figures.FAMILY),
    reporting=Reporting(
        section=section,
        method=_METHOD,
    ),
    cli=CommandLine(argument="file", example="postmoore import offer.xlsx --by Nodes"),
)
