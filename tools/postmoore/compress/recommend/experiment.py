"""compress.recommend: its parameters and metrics."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from postmoore.compress.archive.plan import PACKAGES, Chunks, Format, Readers
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.forecast.params import FORECAST_METHOD, TOTAL_METRICS, Sampling
from postmoore.compress.recommend.section import section
from postmoore.compress.science.criteria import (
    ANALYSIS_METRICS,
    BAKER,
    TEST_METRICS,
    TESTS,
    Share,
    Tests,
    Thresholds,
    named_tests,
)
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.models import Number, Params
from postmoore.core.records import Metric


class _Goal(Params):
    tests: Tests | None = None
    """The tests to pass. Without it, all four, unless a factor, a PSNR or a limit on the error is given."""
    pass_share: Share = 1.0
    """The share of the time steps that must pass, in each file."""
    factor: Annotated[Number, Field(gt=1)] | None = None
    """Finds the least error at which each variable shrinks by this factor, against its uncompressed size."""
    psnr: Annotated[Number, Field(gt=0)] | None = None
    """The least PSNR in dB, against the range of each file's variable."""
    readers: Readers = "stock"
    """Who must be able to read the result: any NetCDF library, one with HDF5 filter plugins, or one with postmoore."""
    to: Format | None = None
    """The format that `apply` is to write. Without it, that of each input, and NetCDF-4 for other formats."""
    chunks: Chunks = Field(default={})
    """Chunk lengths by dimension, like time=1,lat=64. The others are chosen, for chunks of up to 2^18 points."""


class RecommendParams(ReadOptions, Quality, Thresholds, _Goal, Sampling):
    @property
    def chosen_tests(self) -> tuple[str, ...]:
        has_other_goal = self.factor is not None or self.psnr is not None or self.is_stated
        return named_tests(self.tests) if self.tests is not None else () if has_other_goal else TESTS

    @model_validator(mode="after")
    def _has_a_goal(self) -> Self:
        if not (self.chosen_tests or self.factor or self.psnr or self.is_stated):
            raise ValueError("without tests anything would pass: give a factor, a PSNR or a limit on the error")
        return self


_METHOD = (
    "For each variable name and codec, at most 12 settings are tried in a search, on whole time steps. The tests "
    "are those of Baker et al., on the valid points of each step. With several files the search sees half of "
    "those sampled, and each other one that fails starts a new search. A variable's factor is its uncompressed "
    "size over that of its chunks, on the sample. " + FORECAST_METHOD
)

EXPERIMENT = Experiment(
    title="For each variable, the smallest output that keeps the science, as a plan to apply",
    params=RecommendParams,
    run="postmoore.compress.recommend.run:run",
    origin="measured",
    metrics={
        "compression_factor": Metric(label="Compression factor", unit="×", better="higher"),
        "original_bytes": Metric(label="Uncompressed size"),
        "lossless_factor": Metric(label="Lossless factor", unit="×", better="higher"),
        "max_abs_error": Metric(label="Max. absolute error", better="lower"),
        "psnr_db": Metric(label="PSNR", better="higher"),
        "trials": Metric(label="Most trials of a codec in a search"),
        "unseen_files": Metric(label="Unseen files"),
        "unseen_failures": Metric(label="Unseen that failed", better="lower"),
        **TOTAL_METRICS,
        **TEST_METRICS,
        **ANALYSIS_METRICS,
    },
    planning=Planning(check="postmoore.compress.recommend.run:check", revision=2, product="plan"),
    needs=Needs(packages=(*PACKAGES, "scipy")),
    comparing=Comparing(headline=("disk_factor",), coordinates=("variable",)),
    reporting=Reporting(section=section, method=_METHOD, citations=(BAKER,)),
    cli=CommandLine(
        argument="files",
        exports=(Export(("-o", "--output"), "plan", "The plan to write, a YAML file.", is_text=True),),
        columns=(
            *("variable", "codec", "setting", "compression_factor", "lossless_factor", "max_abs_error"),
            *("unseen_files", "unseen_failures", "disk_bytes", "predicted_bytes", "saving_percent"),
            *("lossless_saving_percent", "disk_factor_lower", "disk_factor_upper"),
        ),
        example="postmoore compress recommend archive/ -o plan.yaml",
    ),
)
