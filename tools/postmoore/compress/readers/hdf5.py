"""HDF5, with the filters that hdf5plugin brings, and ours."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401 (registers the filters)

from postmoore.compress.arrays.field import Field, Index
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.library.register import H5PY, offer_to
from postmoore.compress.readers.cf import mark_coordinates, unnamed_dimensions, variable_name
from postmoore.core.errors import DamagedInput
from postmoore.core.ledger import Ledger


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
def open_fields(path: Path, options: ReadOptions) -> Iterator[tuple[list[Field], Ledger]]:
    offer_to(H5PY)
    with h5py.File(path, "r") as file:
        items: list[Any] = []
        file.visititems(lambda _, item: items.append(item))
        datasets = [item for item in items if isinstance(item, h5py.Dataset)]
        ledger = Ledger(path, (variable_name(dataset.name) for dataset in datasets), "variable")
        for group in [file, *(item for item in items if isinstance(item, h5py.Group))]:
            for name in group:
                if isinstance(link := group.get(name, getlink=True), h5py.ExternalLink):
                    ledger.leave_out(variable_name(f"{group.name}/{name}"), f"a link to {link.filename}")
        for dataset in (dataset for dataset in datasets if dataset.shape is None):
            ledger.leave_out(variable_name(dataset.name), "without values")
        yield mark_coordinates((_field(each, path) for each in datasets if each.shape is not None), ledger), ledger


def _absent_sources(dataset: Any, path: Path) -> list[str]:
    """The library fills in the parts of a virtual dataset whose source it does not find, without a word."""
    prefixes = os.environ.get("HDF5_VDS_PREFIX", "").replace("${ORIGIN}", str(path.parent)).split(":")
    folders = [*map(Path, filter(None, prefixes)), path.parent, Path(), path.resolve().parent]

    def is_there(file_name: str, name: str) -> bool:
        stated = path.absolute() if file_name == "." else Path(file_name.replace("%%", "%"))
        for candidate in [stated] * stated.is_absolute() + [
            f / (stated.name if stated.is_absolute() else stated) for f in folders
        ]:
            with suppress(OSError), h5py.File(candidate, "r") as file:
                return name in file
        return False

    sources = dict.fromkeys((each.file_name, each.dset_name) for each in dataset.virtual_sources())
    # With %b, a name stands for as many numbered sources as there are.
    return [f"'{name}' of {file}" for file, name in sources if "%b" not in file + name and not is_there(file, name)]


def _field(dataset: Any, path: Path) -> Field:
    attributes = {
        name: value.decode(errors="replace") if isinstance(value, bytes) else value
        for name, value in dataset.attrs.items()
    }
    absent = _absent_sources(dataset, path) if dataset.is_virtual else []

    def refuse(index: Index) -> None:
        more = f" and {len(absent) - 3:,} more" if len(absent) > 3 else ""
        cause = f"'{variable_name(dataset.name)}' is virtual, and lacks its source {', '.join(absent[:3])}{more}"
        raise DamagedInput(cause, file=path, fix="Put the sources beside it.")

    fallback = unnamed_dimensions(dataset.ndim)
    return Field(
        path=path,
        name=variable_name(dataset.name),
        dimensions=tuple(axis.label or name for axis, name in zip(dataset.dims, fallback, strict=True)),
        shape=dataset.shape,
        stored_dtype=dataset.dtype,
        fetch=refuse if absent else dataset.__getitem__,
        attributes=attributes,
        chunks=dataset.chunks,
        is_data=not dataset.is_scale,
    )
