"""The four tests, their thresholds and their metrics. Light: they are part of the parameter models."""

from typing import Annotated, Literal

from pydantic import Field

from postmoore.core.models import AnyCase, Number, OneOrMore, Params
from postmoore.core.records import Metric

BAKER = "Baker et al., Toward a Multi-method Approach: Lossy Data Compression for Climate Simulation Data, 2017"
TESTS = ("pearson", "ks", "spatial", "ssim")

Share = Annotated[Number, Field(ge=0, le=1)]
Tests = Annotated[tuple[Annotated[Literal["pearson", "ks", "spatial", "ssim", "all", "none"], AnyCase], ...], OneOrMore]


def named_tests(given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(test for test in TESTS if test in given or "all" in given)


class Thresholds(Params):
    min_pearson: Share = 0.99999
    """The pearson test: the least correlation of a time step with its original."""
    ks_level: Share = 0.05
    """The ks test: a time step fails if the two-sample Kolmogorov-Smirnov p-value is below this."""
    spatial_tol: Annotated[Number, Field(gt=0)] = 1e-4
    """The spatial test: a point counts if its relative error is above this, or its absolute error where it is zero."""
    spatial_share: Share = 0.05
    """The spatial test: the largest share of a time step's valid points that may count."""
    min_ssim: Share = 0.98
    """The ssim test: the least structural similarity of each horizontal slice."""
    time_dimension: str | None = None
    """The dimension along which time steps lie. Without it, the one whose name or coordinate says that it is time."""


def share_metric(label: str, better: Literal["lower", "higher"] = "higher") -> Metric:
    return Metric(label=label, unit="%", better=better)


TEST_METRICS = {
    "steps": Metric(label="Time steps"),
    "steps_passed_percent": share_metric("Steps that pass"),
    "pearson": Metric(label="Pearson, worst step", better="higher"),
    # Four digits cannot tell a correlation that passes from one that fails.
    "pearson_deficit": Metric(label="1 − Pearson, worst step", better="lower"),
    "ks_p_value": Metric(label="KS p-value, worst step", better="higher"),
    "spatial_error_percent": share_metric("Points above the spatial tolerance, worst step", "lower"),
    "ssim": Metric(label="SSIM, worst step", better="higher"),
} | {f"{test}_passed_percent": share_metric(f"Steps that pass {test}") for test in TESTS}

ANALYSIS_METRICS = {
    "median_rel_error": Metric(label="Median relative error", better="lower"),
    "error_autocorrelation": Metric(label="Error autocorrelation"),
    "spectrum_error": Metric(label="Power spectrum, largest relative change", better="lower"),
    "gradient_error": Metric(label="Gradients, relative RMS error", better="lower"),
    "histogram_change_percent": share_metric("Histogram, share moved", "lower"),
    "mean_shift": Metric(label="Mean, shift in standard deviations"),
    "deviation_change": Metric(label="Standard deviation, relative change"),
    "skewness_change": Metric(label="Skewness, change"),
    "kurtosis_change": Metric(label="Kurtosis, change"),
    "kmeans_change_percent": share_metric("k-means labels changed", "lower"),
}
