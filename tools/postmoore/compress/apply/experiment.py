"""compress.apply: its parameters and metrics."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from postmoore.compress.apply.section import section
from postmoore.compress.archive.plan import PACKAGES, Chunks, Format
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.science.criteria import BAKER, TEST_METRICS, share_metric
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import NAME, InputFile, OutputPath, Params
from postmoore.core.records import Metric


def _shard(text: str) -> str:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("write it like 3/8, for the third of eight shards")
    return f"{int(match[1])}/{int(match[2])}"


class _Subject(Params):
    file: InputFile
    """A file, or a folder: then every NetCDF, HDF5 and Zarr file below it."""
    plan: InputFile
    """From `compress recommend`, or your own."""
    output: OutputPath
    """The file to write, whose suffix gives its format, or for a folder the folder."""
    to: Format | None = None
    """The format, where no suffix gives it. Without it, the plan's, or else that of each input."""
    chunks: Chunks = Field(default={})
    """Chunk lengths by dimension, like time=1,lat=64, instead of the plan's."""
    shard: Annotated[str, AfterValidator(_shard), NAME] | None = None
    """For a folder: the share of its files that this point takes, like 3/8. Shards can run side by side."""
    concat: Annotated[str, NAME] | None = None
    """For a folder: joins its files along this dimension, such as time, into one sharded Zarr 3 store."""
    copy_others: bool = False
    """For a folder: also copies the files that hold no arrays, as they are."""
    overwrite: bool = False
    """Replaces outputs that are there already."""


class ApplyParams(ReadOptions, _Subject):
    pass


_METHOD = (
    "Each file is written beside its place and read back. Its groups, dimensions and attributes, and every value "
    "of a lossless variable, must equal the source's. Every value of a lossy one must keep its bound, and the "
    "plan's tests are run on each time step. Only then is the file put in place. Sizes are those of the files."
)

EXPERIMENT = Experiment(
    title="A verified copy of a file or a tree, compressed as a plan says",
    params=ApplyParams,
    run="postmoore.compress.apply.run:run",
    origin="measured",
    metrics={
        "files": Metric(label="Files"),
        "files_kept": Metric(label="Done before", deterministic=False),
        "files_copied": Metric(label="Other files copied"),
        "disk_bytes": Metric(label="On disk before"),
        "written_bytes": Metric(label="Written", better="lower"),
        "saving_percent": share_metric("Saving"),
        "max_abs_error": Metric(label="Max. absolute error", better="lower"),
        "steps_passed_percent": TEST_METRICS["steps_passed_percent"],
    },
    planning=Planning(check="postmoore.compress.apply.run:check", shares_output=("shard",)),
    needs=Needs(packages=PACKAGES),
    comparing=Comparing(headline=("saving_percent",), coordinates=("variable",)),
    reporting=Reporting(section=section, method=_METHOD, citations=(BAKER,)),
    cli=CommandLine(
        argument="file",
        columns=(
            *(
                "variable",
                "codec",
                "setting",
                "files",
                "files_kept",
                "files_copied",
                "max_abs_error",
                "steps_passed_percent",
            ),
            *("disk_bytes", "written_bytes", "saving_percent"),
        ),
        example="postmoore compress apply ocean.nc --plan plan.yaml -o ocean-small.nc",
    ),
)
