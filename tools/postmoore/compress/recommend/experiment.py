"""compress.recommend: its parameters and metrics."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from postmoore.compress.archive.plan import PACKAGES, Chunks, CodecName, Format, Readers, codecs_for, readers_for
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
from postmoore.core.models import Number, OneOrMore, Params
from postmoore.core.records import Metric


class _Goal(Params):
    tests: Tests | None = None
    """The tests to pass. Without it, all four, unless another goal or a limit on the error is given."""
    pass_share: Share = 1.0
    """The share of the time steps that must pass, in each file."""
    factor: Annotated[Number, Field(gt=1)] | None = None
    """Finds the least error at which each variable shrinks by this factor, against its uncompressed size."""
    psnr: Annotated[Number, Field(gt=0)] | None = None
    """The least PSNR in dB, against the range of each file's variable."""
    information: Annotated[Number, Field(gt=0, le=1)] | None = None
    """Keeps the bits that hold this share of each variable's real information, as Klöwer et al. define it: 99%."""
    codec: Annotated[tuple[CodecName, ...], OneOrMore] | None = None
    """The codecs to choose from. Without it, all that the readers take, except predictive-fast."""
    readers: Readers = "stock"
    """Who must be able to read the result: any NetCDF library, one with HDF5 filter plugins, or one with postmoore."""
    to: Format | None = None
    """The format that `apply` is to write. Without it, that of each input, and NetCDF-4 for other formats."""
    chunks: Chunks = Field(default={})
    """Chunk lengths by dimension, like time=1,lat=64. The others are chosen, for chunks of up to 2^18 points."""


class RecommendParams(ReadOptions, Quality, Thresholds, _Goal, Sampling):
    @property
    def chosen_tests(self) -> tuple[str, ...]:
        has_other_goal = self.factor or self.psnr or self.information or self.is_stated
        return named_tests(self.tests) if self.tests is not None else () if has_other_goal else TESTS

    @model_validator(mode="before")
    @classmethod
    def _readers_follow_codecs(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("codec") and "readers" not in given:
            return given | {"readers": readers_for(re.findall(r"[\w-]+", str(given["codec"]).lower()))}
        return given

    @model_validator(mode="after")
    def _readers_take_codecs(self) -> Self:
        if unread := [codec for codec in self.codec or () if codec not in codecs_for(self.readers, self.to or "")]:
            raise ValueError(
                f"{unread[0]} needs `readers: {readers_for(unread)}`" + " and another format" * (self.to == "zarr")
            )
        return self

    @model_validator(mode="after")
    def _has_a_goal(self) -> Self:
        if not (self.chosen_tests or self.factor or self.psnr or self.information or self.is_stated):
            raise ValueError("without tests anything would pass: give a factor, a PSNR or a limit on the error")
        return self


_METHOD = (
    "For each variable name and codec, at most 12 settings are tried in a search, on whole time steps. The tests "
    "are those of Baker et al., on the valid points of each step. With several files the search sees half of "
    "those sampled, and each other one that fails starts a new search. A variable's factor is its uncompressed "
    "size over that of its chunks, on the sample. " + FORECAST_METHOD
)

_KLOWER = "Klöwer et al., Compressing atmospheric data into its real information content, 2021"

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
        "information_bits": Metric(label="Bits with information"),
        "unseen_files": Metric(label="Unseen files"),
        "unseen_failures": Metric(label="Unseen that failed", better="lower"),
        **TOTAL_METRICS,
        **TEST_METRICS,
        **ANALYSIS_METRICS,
    },
    planning=Planning(check="postmoore.compress.recommend.run:check", revision=2, product="plan"),
    needs=Needs(packages=(*PACKAGES, "scipy")),
    comparing=Comparing(headline=("disk_factor",), coordinates=("variable",)),
    reporting=Reporting(section=section, method=_METHOD, citations=(BAKER, _KLOWER)),
    cli=CommandLine(
        argument="files",
        exports=(Export(("-o", "--output"), "plan", "The plan to write, a YAML file.", is_text=True),),
        columns=(
            *(
                "variable",
                "codec",
                "setting",
                "information_bits",
                "compression_factor",
                "lossless_factor",
                "max_abs_error",
            ),
            *("unseen_files", "unseen_failures", "disk_bytes", "predicted_bytes", "saving_percent"),
            *("lossless_saving_percent", "disk_factor_lower", "disk_factor_upper", "opens_with"),
        ),
        example="postmoore compress recommend archive/ -o plan.yaml",
    ),
)
