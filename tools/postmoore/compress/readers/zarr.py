"""Zarr 2 and 3 folders."""

import base64
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zarr

from postmoore.compress.arrays.field import Field
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers.cf import mark_coordinates, unnamed_dimensions, variable_name
from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[tuple[list[Field], Ledger]]:
    if not any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray")):
        raise InputError("is a folder, but not a Zarr store", file=path, fix=f"For its files, write {path.name}/*.nc.")
    members = members_of(path)
    arrays = {name: item for name, item in members.items() if isinstance(item, zarr.Array)}
    ledger = Ledger(path, map(variable_name, arrays), "variable")
    for group in members.keys() - arrays.keys():
        for entry in sorted((path / group).iterdir()):
            name = str(entry.relative_to(path))
            if name not in members and entry.name != "zarr.json" and not entry.name.startswith("."):
                ledger.leave_out(variable_name(name), "without Zarr's metadata")
    yield mark_coordinates((field_of_array(name, item, path) for name, item in arrays.items()), ledger), ledger


def open_store(path: Path, mode: Any = "r") -> Any:
    """Without consolidated metadata, which lacks all that was added after it was written."""
    try:
        return zarr.open_group(path, mode=mode, use_consolidated=False)
    except (zarr.errors.GroupNotFoundError, zarr.errors.ContainsArrayError):
        return zarr.open_array(path, mode=mode)


def members_of(path: Path) -> dict[str, Any]:
    """Groups and arrays by their paths, in order. The top group's is empty, and an array by itself is `data`."""
    root = open_store(path)
    if isinstance(root, zarr.Array):
        return {"data": root}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Object at")  # the ledger names them
        return {"": root} | dict(sorted(root.members(max_depth=None), key=lambda member: member[0]))


def field_of_array(name: str, array: Any, path: Path) -> Field:
    attributes = dict(array.attrs)
    # xarray keeps _FillValue as the array's own fill value in Zarr 2, and as base64 for floats in Zarr 3.
    # Elsewhere the array's fill value is mostly a default of zero, and marks nothing as missing.
    xarray_dimensions = attributes.pop("_ARRAY_DIMENSIONS", None)
    is_zero_missing = (
        xarray_dimensions is not None and "_FillValue" not in attributes and array.metadata.fill_value == 0
    )
    if xarray_dimensions is not None and array.metadata.fill_value is not None:
        attributes.setdefault("_FillValue", array.metadata.fill_value)
    encoded = attributes.get("_FillValue")
    if isinstance(encoded, str) and len(encoded) == 12 and encoded.endswith("="):
        attributes["_FillValue"] = struct.unpack("<d", base64.b64decode(encoded))[0]
    names = xarray_dimensions or getattr(array.metadata, "dimension_names", None) or [None] * array.ndim
    return Field(
        path=path,
        name=variable_name(name),
        dimensions=tuple(stated or other for stated, other in zip(names, unnamed_dimensions(array.ndim), strict=True)),
        shape=array.shape,
        stored_dtype=array.dtype,
        fetch=array.__getitem__,
        attributes=attributes,
        chunks=array.chunks,
        doubt="zeros count as missing, as xarray takes the array's fill_value of 0" if is_zero_missing else "",
    )
