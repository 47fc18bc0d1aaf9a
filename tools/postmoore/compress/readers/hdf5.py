"""HDF5, with the filters that hdf5plugin brings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401 (registers the filters)

from postmoore.compress.field import Field
from postmoore.compress.readers.cf import mark_coordinates, unnamed_dimensions, variable_name
from postmoore.compress.source import ReadOptions


def is_netcdf(path: Path) -> bool:
    """NetCDF-4 is HDF5 with conventions of its own. Libraries before 4.4.1 leave no mark at the top."""
    try:
        with h5py.File(path, "r") as file:
            return "_NCProperties" in file.attrs or any(
                "_Netcdf4Dimid" in item.attrs
                or (item.attrs.get("CLASS") == b"DIMENSION_SCALE" and ".nc" in path.suffix)
                for item in file.values()
                if item is not None
            )
    except (OSError, KeyError, RuntimeError):
        return ".nc" in path.suffix  # its reader says what is wrong


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[list[Field]]:
    with h5py.File(path, "r") as file:
        items: list[Any] = []
        file.visititems(lambda _, item: items.append(item))
        datasets = [item for item in items if isinstance(item, h5py.Dataset) and item.shape is not None]
        yield mark_coordinates(_field(dataset, path) for dataset in datasets)


def _field(dataset: Any, path: Path) -> Field:
    attributes = {
        name: value.decode(errors="replace") if isinstance(value, bytes) else value
        for name, value in dataset.attrs.items()
    }
    fallback = unnamed_dimensions(dataset.ndim)
    return Field(
        path=path,
        name=variable_name(dataset.name),
        dimensions=tuple(axis.label or name for axis, name in zip(dataset.dims, fallback, strict=True)),
        shape=dataset.shape,
        stored_dtype=dataset.dtype,
        fetch=dataset.__getitem__,
        attributes=attributes,
        chunks=dataset.chunks,
        is_data=not dataset.is_scale,
    )
