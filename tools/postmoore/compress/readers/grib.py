"""GRIB 1 and 2. The messages of one parameter are stacked into one variable, decoded as float64."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cfgrib
import numpy as np

from postmoore.compress.field import Field
from postmoore.compress.source import ReadOptions


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[list[Field]]:
    logging.getLogger("cfgrib").setLevel(logging.ERROR)
    keys = cfgrib.dataset.compute_index_keys()
    # No index file, as the input's folder is not ours to write in.
    index = cfgrib.dataset.open_fileindex(cfgrib.FileStream(str(path), errors="raise"), "", keys)
    found = [item for parameter in index["paramId"] for item in _variables(index, {"paramId": parameter})]
    # Parameters mostly share their coordinates. Where they differ, the first one's are kept.
    axes = {name: variable for name, _, variable in reversed(found) if "GRIB_paramId" not in variable.attributes}
    found = [item for item in found if "GRIB_paramId" in item[2].attributes]
    uses = Counter(name for name, _, _ in found)
    yield [*(_coordinate(name, variable, path) for name, variable in axes.items())] + [
        _field(
            name
            if uses[name] == 1
            else "_".join([name, *map(str, list(selection.values())[1:] or selection.values())]),
            variable,
            path,
        )
        for name, selection, variable in found
    ]


def _variables(index: Any, selection: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], Any]]:
    """A parameter on several kinds of level or grid does not stack, and becomes several variables."""
    part = index.subindex(selection)
    try:
        dataset = cfgrib.dataset.open_from_index(part, errors="raise", values_dtype=np.dtype("float64"))
    except cfgrib.DatasetBuildError as error:
        if len(error.args) < 3:
            raise
        for value in part[error.args[1]]:
            yield from _variables(index, selection | {error.args[1]: value})
        return
    for name, variable in dataset.variables.items():
        yield name, selection, variable


def _coordinate(name: str, variable: Any, path: Path) -> Field:
    data = np.asarray(variable.data)
    return Field(
        path, name, variable.dimensions, data.shape, data.dtype, data.__getitem__, variable.attributes, is_data=False
    )


def _field(name: str, variable: Any, path: Path) -> Field:
    data = variable.data
    message_axes = len(data.shape) - data.geo_ndim
    return Field(
        path=path,
        name=name,
        dimensions=variable.dimensions,
        shape=data.shape,
        stored_dtype=np.dtype("float64"),
        fetch=data.__getitem__,
        attributes=variable.attributes,
        chunks=(1,) * message_axes + data.shape[message_axes:],
        packing="GRIB packing",
    )
