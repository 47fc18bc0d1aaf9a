"""Zarr 2 and 3 folders."""

import base64
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zarr

from postmoore.compress.field import Field
from postmoore.compress.readers.cf import mark_coordinates, unnamed_dimensions, variable_name
from postmoore.compress.source import ReadOptions
from postmoore.core.errors import InputError


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[list[Field]]:
    if not any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray")):
        raise InputError("is a folder, but not a Zarr store", file=path, fix=f"For its files, write {path.name}/*.nc.")
    root = zarr.open(path, mode="r")
    members = (
        [("data", root)] if isinstance(root, zarr.Array) else sorted(root.members(max_depth=None), key=lambda m: m[0])
    )
    yield mark_coordinates(field_of_array(name, item, path) for name, item in members if isinstance(item, zarr.Array))


def field_of_array(name: str, array: Any, path: Path) -> Field:
    attributes = dict(array.attrs)
    # xarray keeps _FillValue as the array's own fill value in Zarr 2, and as base64 for floats in Zarr 3.
    # Elsewhere the array's fill value is mostly a default of zero, and marks nothing as missing.
    xarray_dimensions = attributes.pop("_ARRAY_DIMENSIONS", None)
    if xarray_dimensions is not None and array.metadata.fill_value is not None:
        attributes.setdefault("_FillValue", array.metadata.fill_value)
    encoded = attributes.get("_FillValue")
    if isinstance(encoded, str) and len(encoded) == 12 and encoded.endswith("="):
        attributes["_FillValue"] = struct.unpack("<d", base64.b64decode(encoded))[0]
    names = xarray_dimensions or getattr(array.metadata, "dimension_names", None) or [None] * array.ndim
    return Field(
        path=path,
        name=variable_name(name),
        dimensions=tuple(own or other for own, other in zip(names, unnamed_dimensions(array.ndim), strict=True)),
        shape=array.shape,
        stored_dtype=array.dtype,
        fetch=array.__getitem__,
        attributes=attributes,
        chunks=array.chunks,
    )
