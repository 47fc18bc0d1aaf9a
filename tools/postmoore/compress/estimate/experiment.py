"""compress.estimate: its parameters."""

from postmoore.compress.archive.plan import PACKAGES
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.estimate.section import section
from postmoore.compress.forecast.params import FORECAST_METHOD, TOTAL_METRICS, Sampling
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import InputFile


class _Subject(Sampling):
    plan: InputFile | None = None
    """Without it, lossless shuffle and deflate."""


class EstimateParams(ReadOptions, _Subject):
    pass


EXPERIMENT = Experiment(
    title="What a plan would save on an archive, from a sample, with a confidence interval",
    params=EstimateParams,
    run="postmoore.compress.estimate.run:run",
    origin="modelled",
    metrics=TOTAL_METRICS,
    planning=Planning(check="postmoore.compress.estimate.run:check"),
    needs=Needs(packages=(*PACKAGES, "scipy")),
    comparing=Comparing(headline=("disk_factor",)),
    reporting=Reporting(
        section=section,
        method=FORECAST_METHOD + " The plan's tests are not run, so a variable that fails them will take more.",
    ),
    cli=CommandLine(
        argument="files",
        columns=tuple(name for name in TOTAL_METRICS if name != "lossless_bytes"),
        example="postmoore compress estimate archive/ --plan plan.yaml --read-budget 1GiB",
    ),
)
