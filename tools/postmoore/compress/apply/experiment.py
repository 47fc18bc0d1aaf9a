"""compress.apply: its parameters, metrics and section."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from postmoore.compress.archive.plan import Chunks, Format
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.science.criteria import BAKER, TEST_METRICS, share_metric
from postmoore.core.blocks import Block, Finding, Section, Table, Value, varying
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.models import NAME, InputFile, OutputPath, Params
from postmoore.core.records import WARNING, Metric

PACKAGES = ("numpy", "netCDF4", "h5py", "hdf5plugin", "numcodecs", "zarr")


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
    overwrite: bool = False
    """Replaces outputs that are there already."""


class ApplyParams(ReadOptions, _Subject):
    pass


def section(results: Section) -> Iterator[Block]:
    totals = [record for record in results.records if "written_bytes" in record.metrics]
    others = [record for record in results.records if "written_bytes" not in record.metrics]
    for record in totals[:3]:
        shard = f", shard {record.params['shard']}," if "shard" in record.params else ""
        sizes = (Value(record, "disk_bytes"), " to ", Value(record, "written_bytes"))
        yield Finding(f"{record.params['file']}{shard} went from ", *sizes, ", and was read back and verified.")
    names = [name for name in varying(results.records) if name != "variable"]
    sizes_shown = ["files", "files_kept", "disk_bytes", "written_bytes", "saving_percent", WARNING, "note"]
    yield Table.of("What was written", totals, ["file", *names, "output", *sizes_shown])
    shown = ["variable", "codec", "setting", "files", "max_abs_error", "steps_passed_percent", WARNING]
    yield Table.of("The variables that a loss was planned for", others, [*names, *shown])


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
        "disk_bytes": Metric(label="On disk before"),
        "written_bytes": Metric(label="Written", better="lower"),
        "saving_percent": share_metric("Saving"),
        "max_abs_error": Metric(label="Max. absolute error", better="lower"),
        "steps_passed_percent": TEST_METRICS["steps_passed_percent"],
    },
    planning=Planning(check="postmoore.compress.apply.run:check", shares_output=("shard",)),
    needs=Needs(packages=PACKAGES),
    comparing=Comparing(headline=("saving_percent",), coordinates=("variable",)),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=(BAKER,),
    ),
    cli=CommandLine(
        argument="file",
        columns=(
            *("variable", "codec", "setting", "files", "files_kept", "max_abs_error", "steps_passed_percent"),
            *("disk_bytes", "written_bytes", "saving_percent"),
        ),
        example="postmoore compress apply ocean.nc --plan plan.yaml -o ocean-small.nc",
    ),
)
