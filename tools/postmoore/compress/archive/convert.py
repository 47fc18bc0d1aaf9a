"""Writes an outline as NetCDF-4 or as Zarr, without the values of the variables that are to be compressed."""

import base64
import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from postmoore.compress.archive.outline import Group, Link, Outline, Variable, plain
from postmoore.compress.readers.netcdf import dataset_at
from postmoore.core.errors import InputError

_CHAR = np.dtype("S1")


def _refuse(source: Path, what: str, kind: str) -> InputError:
    return InputError(f"{what} has no equal in {kind}", file=source, fix="Write the file in its own format.")


def netcdf_attribute(value: Any) -> Any:
    """Truth values become bytes, and what is nested becomes JSON text."""
    as_json = plain(value)
    items = as_json if isinstance(as_json, list) else [as_json]
    if items and all(isinstance(item, bool) for item in items):
        return np.asarray(as_json, np.int8)
    if items and all(isinstance(item, int | float) for item in items):
        return np.asarray(value, np.asarray(value).dtype.newbyteorder("="))
    return as_json if items and all(isinstance(item, str) for item in items) else json.dumps(as_json, default=str)


def write_netcdf(outline: Outline, empty: Mapping[str, Mapping[str, Any]], source: Path, path: Path) -> None:
    """`empty` has the storage options of the variables whose values come later."""
    with dataset_at(path, "w") as root:
        for name, item in outline.items():
            if isinstance(item, Link) or (isinstance(item, Variable) and not _fits_netcdf(item)):
                raise _refuse(source, f"'{name}'", "NetCDF")
            attributes = {key: netcdf_attribute(value) for key, value in item.attributes.items()}
            try:
                if isinstance(item, Group):
                    (root if name == "/" else root.createGroup(name)).setncatts(attributes)
                else:
                    _netcdf_variable(root, name, item, attributes, empty.get(name))
            except (AttributeError, RuntimeError, TypeError) as error:
                raise _refuse(source, f"'{name}' or one of its attributes ({error})", "NetCDF") from error


def _fits_netcdf(item: Variable) -> bool:
    return item.is_portable and item.dtype.name != "float16"


def _netcdf_variable(root: Any, name: str, item: Variable, attributes: dict[str, Any], storage: Any) -> None:
    above, _, leaf = name.rpartition("/")
    group = root[above] if above else root
    for dimension, length in zip(item.dimensions, item.shape, strict=True):
        if dimension not in group.dimensions:
            group.createDimension(dimension, length)
        if len(group.dimensions[dimension]) != length:
            raise TypeError(f"its dimension {dimension} has two lengths")
    is_text = item.dtype.kind in "OS" and item.dtype != _CHAR
    dtype = str if is_text else item.dtype.newbyteorder("=")
    fill = attributes.pop("_FillValue", None)
    variable = group.createVariable(leaf, dtype, item.dimensions, fill_value=fill, **(storage or {}))
    variable.setncatts(attributes)
    variable.set_auto_maskandscale(False)
    if storage is None and all(item.shape):
        variable[...] = np.asarray(plain(item.values[...]), object) if is_text else item.values[...]


def write_zarr(
    outline: Outline, empty: Mapping[str, Mapping[str, Any]], source: Path, path: Path, is_third: bool
) -> None:
    """With xarray's conventions. Zarr 2 has the most readers, and only Zarr 3 has shards."""
    import zarr  # slow to import

    root = zarr.create_group(path, zarr_format=3 if is_third else 2)
    for name, item in outline.items():
        if isinstance(item, Link) or (isinstance(item, Variable) and not item.is_portable):
            raise _refuse(source, f"'{name}'", "Zarr")
        attributes = {key: plain(value) for key, value in item.attributes.items()}
        try:
            json.dumps(attributes)
        except TypeError as error:
            raise _refuse(source, f"an attribute of '{name}'", "Zarr") from error
        if isinstance(item, Group):
            (root if name == "/" else root.create_group(name[1:])).attrs.update(attributes)
            continue
        is_number = item.dtype.kind in "fiu"
        fill = np.ravel(attributes.pop("_FillValue"))[0] if is_number and "_FillValue" in attributes else None
        if not is_third:
            attributes["_ARRAY_DIMENSIONS"] = list(item.dimensions)
        elif fill is not None:
            as_text = base64.b64encode(struct.pack("<d", fill)).decode()
            attributes["_FillValue"] = as_text if item.dtype.kind == "f" else int(fill)
        array = root.create_array(
            name[1:],
            shape=item.shape,
            dtype=str if item.dtype.kind == "O" else item.dtype.newbyteorder("<"),
            fill_value=fill,
            attributes=attributes,
            dimension_names=item.dimensions if is_third else None,
            config={"write_empty_chunks": True},
            **empty.get(name, {"compressors": None, "chunks": tuple(max(1, length) for length in item.shape)}),
        )
        if name not in empty and all(item.shape):
            array[...] = np.asarray(item.values[...], item.dtype)
