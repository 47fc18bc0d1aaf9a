"""CF's `actual_range` holds the smallest and largest value that occur, so it must follow when values change."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.arrays.skeleton import variables_to_fill

ACTUAL_RANGE = "actual_range"


def restate_ranges(kind: str, path: Path, fields: Iterable[Field]) -> None:
    """`fields` have the names and conventions of the variables that were changed in the file."""
    if not (stated := [field for field in fields if ACTUAL_RANGE in field.attributes]):
        return
    with variables_to_fill(kind, path) as variable_of:
        for field in stated:
            restate_range(field, variable_of(field.name))
    if kind == "zarr":
        import zarr  # slow to import

        root = zarr.open(path, mode="r")
        if getattr(root.metadata, "consolidated_metadata", None):
            zarr.consolidate_metadata(path)


def restate_range(field: Field, variable: Any) -> None:
    """`variable` is netCDF4's, h5py's or Zarr's."""
    if (ends := _range_of(replace(field, fetch=variable.__getitem__))) is None:
        return
    if isinstance(variable, h5py.Dataset):
        variable.attrs[ACTUAL_RANGE] = ends
    elif hasattr(type(variable), "setncattr"):
        variable.setncattr(ACTUAL_RANGE, ends)
    else:
        variable.attrs[ACTUAL_RANGE] = ends.tolist()


def _range_of(field: Field) -> Array | None:
    """In the type of the unpacked values, as CF asks."""
    ends = [end for valid in field.valid_slabs() for end in (valid.min(), valid.max())]
    return np.array([min(ends), max(ends)], field.dtype) if ends else None
