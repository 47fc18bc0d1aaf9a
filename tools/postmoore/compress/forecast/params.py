"""The parameters, metrics and method of a forecast. Light."""

from typing import Annotated

from pydantic import AliasChoices, Field

from postmoore.compress.science.criteria import share_metric
from postmoore.core.models import Bytes, Count, InputFile, OneOrMore, Params
from postmoore.core.records import Metric


class Sampling(Params):
    files: Annotated[tuple[InputFile, ...], OneOrMore] = Field(validation_alias=AliasChoices("files", "file"))
    """Files, or folders: then every NetCDF, HDF5 and Zarr file below them."""
    read_budget: Annotated[Bytes, Field(ge=2**16)] = 2**28
    """The bytes of values to read. What is larger is sampled."""
    seed: Annotated[Count, Field(ge=0)] = 0
    """For the sample."""


TOTAL_METRICS = {
    "file_count": Metric(label="Files"),
    "disk_bytes": Metric(label="On disk now"),
    "predicted_bytes": Metric(label="Predicted size", better="lower"),
    "saving_percent": share_metric("Saving"),
    "lossless_bytes": Metric(label="Lossless size", better="lower"),
    "lossless_saving_percent": share_metric("Lossless saving"),
    "disk_factor": Metric(label="Factor against disk", unit="×", better="higher"),
    "disk_factor_lower": Metric(label="Factor at least (95%)", unit="×"),
    "disk_factor_upper": Metric(label="Factor at most (95%)", unit="×"),
    "sampled_bytes": Metric(label="Read"),
    "draws": Metric(label="Chunks drawn"),
}

FORECAST_METHOD = (
    "Sizes are predicted with the filters and chunks that apply uses, and with each file's own metadata. An archive "
    "that fits the budget is read whole. Of a larger one, files are drawn in proportion to their size and a chunk of "
    "each likewise, spread evenly from a random start. The interval treats these draws as independent, and is widened "
    "by 0.5% for variables too small to be drawn."
)
