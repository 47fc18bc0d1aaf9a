"""compress.eval: its parameters and metrics."""

from typing import Annotated, Self

from pydantic import AliasChoices, Field, model_validator

from postmoore.compress import codecs
from postmoore.compress.arrays.quality import NO_QUALITY, Quality
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.eval.section import section
from postmoore.compress.science.criteria import ANALYSIS_METRICS, BAKER, TEST_METRICS, Thresholds
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import Count, InputFile, Params, Seconds
from postmoore.core.records import Metric


class _Subject(Params):
    file: InputFile
    """NetCDF, HDF5, Zarr, GRIB, .npy, CSV or raw binary."""
    variable: str | None = Field(default=None, validation_alias=AliasChoices("var", "variable"))
    """The variable, with its group where that is ambiguous. Without it, every data variable."""
    codec: codecs.Evaluated | None = None
    """auto, predictive, abstol, sigbits, sz3, zfp, sperr, bitround, pcodec, zstd, lz4 or blosc, or a chain such as
    abstol+lz4. Without it, all twelve. Also byte planes: planes2 to planes8, or planes for the fewest that do."""
    guarantee: bool = True
    """Also runs each lossy outside codec under the guarantee, as a row such as `zfp+guarantee`."""


class EvalParams(ReadOptions, Thresholds, Quality, _Subject):
    science: bool | None = None
    """Runs the four tests and the analyses on what a lossy codec returns. Without it, on up to 2^24 points."""
    samples: Annotated[Count, Field(ge=3)] = 7
    """Timed runs in each direction. After 2 s it stops early, but not before three."""
    codec_time_limit: Annotated[Seconds, Field(gt=0)] | None = None
    """The time that a codec may take for one variable. Without it, 1 min plus 5 s for each MB."""

    @model_validator(mode="after")
    def _lossy_needs_quality(self) -> Self:
        if not self.is_stated and self.codec not in codecs.LOSSLESS and not codecs.planes_kept(self.codec):
            raise ValueError(NO_QUALITY)
        return self


EXPERIMENT = Experiment(
    title="Size, speed and error of compressors on a file's variables",
    params=EvalParams,
    run="postmoore.compress.eval.run:run",
    origin="measured",
    metrics={
        "compression_factor": Metric(label="Compression factor", unit="×", better="higher"),
        "bits_per_value": Metric(label="Bits per value", better="lower"),
        "original_bytes": Metric(label="Size in memory"),
        "compressed_bytes": Metric(label="Compressed size", better="lower"),
        "stored_type_factor": Metric(label="Factor against the packed type", unit="×", better="higher"),
        "compress_bytes_per_s": Metric(label="Compression speed", better="higher", deterministic=False),
        "decompress_bytes_per_s": Metric(label="Decompression speed", better="higher", deterministic=False),
        "peak_memory_bytes": Metric(label="Peak memory", better="lower", deterministic=False),
        "abs_bound": Metric(label="Absolute bound"),
        "max_abs_error": Metric(label="Max. absolute error", better="lower"),
        "max_rel_error": Metric(label="Max. relative error", better="lower"),
        "rmse": Metric(label="RMSE", better="lower"),
        "psnr_db": Metric(label="PSNR", better="higher"),
        "bias": Metric(label="Bias"),
        "bound_violations": Metric(label="Bound violations", better="lower"),
        "damaged_special_values": Metric(label="Damaged special values", better="lower"),
        "zeros_changed": Metric(label="Zeros changed", better="lower"),
        "out_of_range": Metric(label="Values out of range", better="lower"),
        "valid_points": Metric(label="Valid points"),
        "special_values": Metric(label="Special values"),
        "value_min": Metric(label="Minimum"),
        "value_max": Metric(label="Maximum"),
        **TEST_METRICS,
        **ANALYSIS_METRICS,
    },
    planning=Planning(check="postmoore.compress.eval.run:check", revision=2, default_sweeps={"codec": codecs.NAMES}),
    needs=Needs(
        timed=True,
        packages=(
            "numpy",
            "pysz",
            "zfpy",
            "hdf5plugin",
            "numcodecs",
            "pcodec",
            "netCDF4",
            "h5py",
            "zarr",
            "cfgrib",
        ),
    ),
    comparing=Comparing(headline=("compress_bytes_per_s", "compression_factor")),
    reporting=Reporting(
        section=section,
        citations=(
            "The codecs are their makers' own: SZ3 (pysz), zfp (zfpy), SPERR (hdf5plugin), pcodec and numcodecs",
            BAKER,
        ),
        method=(
            "Each codec runs on one thread in a process of its own, on the whole variable as it is stored, fill values "
            "included. The factor is the variable's size in memory over the codec's output. Speeds are that size over "
            "the median time of repeated runs after a warm-up, without reading or writing files. Every valid point is "
            "checked in float64, and errors are in the variable's own units. Special values are fill values, values "
            "outside the valid range, NaN and infinities: they count in no error figure, and are damaged if they come "
            "back changed. PSNR refers to the range of the valid values. Our own codecs, auto and the rows marked "
            "+guarantee run as `compress pack` does: sizes include headers and corrections, and times the check. "
            "The four tests are those of Baker et al., on the valid points of each time step."
        ),
    ),
    cli=CommandLine(
        argument="file",
        columns=(
            "variable",
            "codec",
            "compression_factor",
            "compress_bytes_per_s",
            "decompress_bytes_per_s",
            "abs_bound",
            "max_abs_error",
            "psnr_db",
            "bound_violations",
            "failed_tests",
        ),
        example="postmoore compress eval ocean.nc --var t --range-tol 1e-2,1e-3 --codec sz3 --codec zfp",
    ),
)
