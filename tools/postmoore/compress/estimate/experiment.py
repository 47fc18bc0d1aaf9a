"""compress.estimate: its parameters."""

from postmoore.compress.apply.experiment import PACKAGES
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.recommend.experiment import FORECAST_METHOD, TOTAL_METRICS, Sampling
from postmoore.compress.recommend.section import savings
from postmoore.core.experiment import Experiment
from postmoore.core.models import InputFile


class _Subject(Sampling):
    plan: InputFile | None = None
    """Without it, lossless shuffle and deflate."""


class EstimateParams(ReadOptions, _Subject):
    pass


EXPERIMENT = Experiment(
    title="What a plan would save on an archive, from a sample, with a confidence interval",
    params=EstimateParams,
    run="postmoore.compress.recommend.run:estimate",
    check="postmoore.compress.recommend.run:check",
    section=savings,
    origin="modelled",
    packages=(*PACKAGES, "scipy"),
    metrics=TOTAL_METRICS,
    headline=("disk_factor",),
    argument="files",
    columns=tuple(name for name in TOTAL_METRICS if name != "lossless_bytes"),
    example="postmoore compress estimate archive/ --plan plan.yaml --read-budget 1GiB",
    method=FORECAST_METHOD + " The plan's tests are not run, so a variable that fails them will take more.",
)
