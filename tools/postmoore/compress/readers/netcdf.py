"""NetCDF-3 and NetCDF-4."""

import codecs
import math
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from postmoore.compress.arrays.field import Field
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.library.register import NETCDF4, offer_to
from postmoore.compress.readers.cf import NOT_NUMERIC, mark_coordinates, variable_name
from postmoore.core.errors import DamagedInput, InputError
from postmoore.core.ledger import Ledger

_open: dict[Path, Any] = {}
_skipped: dict[Path, list[str]] = {}  # the variables of a type that the library does not know, such as opaque

# The library encodes a file's name strictly, by a codec of our choice. This one takes names that are not UTF-8.
_FILE_NAMES = codecs.CodecInfo(
    lambda name, errors="": (os.fsencode(name), len(name)), lambda raw, errors="": (os.fsdecode(bytes(raw)), len(raw))
)
codecs.register({"postmoore_file_names": _FILE_NAMES}.get)


def dataset_at(path: Path, mode: Any = "r", **options: Any) -> Any:
    offer_to(NETCDF4)
    return netCDF4.Dataset(path, mode, encoding="postmoore_file_names", **options)


@contextmanager
def open_dataset(path: Path) -> Iterator[Any]:
    """For reading values as they are stored. The library crashes on a file with strings that was open twice at once."""
    if (key := path.resolve()) in _open:
        yield _open[key]
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        dataset = dataset_at(path)
    _skipped[key] = [
        name for each in caught for name in re.findall("variable '(.*)' has unsupported", str(each.message))
    ]
    with dataset:
        dataset.set_auto_maskandscale(False)
        dataset.set_auto_chartostring(False)
        _open[key] = dataset
        try:
            yield dataset
        finally:
            del _open[key], _skipped[key]


@contextmanager
def open_whole(path: Path) -> Iterator[Any]:
    """For making a copy, which must lack nothing."""
    with open_dataset(path) as dataset:
        if skipped := _skipped[path.resolve()]:
            raise InputError(f"'{skipped[0]}' has a type that netCDF4 cannot read, and a copy would lack it", file=path)
        yield dataset


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[tuple[list[Field], Ledger]]:
    with open_dataset(path) as dataset:
        if dataset.data_model.startswith("NETCDF3"):
            _refuse_if_cut_short(dataset, path)
        variables = dict(variables_in(dataset))
        ledger = Ledger(path, variables, "variable")
        # Strings, enumerations and compounds have types of the library's own.
        others = [name for name, variable in variables.items() if not isinstance(variable.datatype, np.dtype)]
        for name in [*others, *_skipped[path.resolve()]]:
            ledger.leave_out(name, NOT_NUMERIC)
        fields = (_field(name, variable, path) for name, variable in variables.items() if name not in others)
        yield mark_coordinates(fields, ledger), ledger


def attributes_of(owner: Any) -> dict[str, Any]:
    """Older files have Latin-1 text, such as the degree sign, which the library would replace by U+FFFD."""
    return {
        name: _as_older_text(owner, name, value) if isinstance(value, str) and "\ufffd" in value else value
        for name, value in owner.__dict__.items()
    }


def _as_older_text(owner: Any, name: str, text: str) -> str:
    older: str = owner.getncattr(name, encoding="latin-1")
    return text if older.encode("latin-1") == text.encode() else older


def variables_in(group: Any) -> Iterator[tuple[str, Any]]:
    for name, variable in group.variables.items():
        yield variable_name(f"{group.path}/{name}"), variable
    for child in group.groups.values():
        yield from variables_in(child)


def default_fills(dtype: np.dtype[Any], attributes: Mapping[str, Any]) -> tuple[Any, ...]:
    """Points that were never written hold the library's default. Bytes have no value to spare for it."""
    default = netCDF4.default_fillvals.get(dtype.str[1:]) if dtype.itemsize > 1 and dtype.kind in "fiu" else None
    return () if default is None or "_FillValue" in attributes else (dtype.type(default),)


def _field(name: str, variable: Any, path: Path) -> Field:
    dtype, attributes, chunks = variable.datatype, attributes_of(variable), variable.chunking()
    return Field(
        path=path,
        name=name,
        dimensions=variable.dimensions,
        shape=variable.shape,
        stored_dtype=dtype,
        fetch=variable.__getitem__,
        attributes=attributes,
        chunks=tuple(chunks) if isinstance(chunks, list) else None,
        implied_fills=default_fills(dtype, attributes),
    )


def _refuse_if_cut_short(dataset: Any, path: Path) -> None:
    """The library reads zeros beyond the end of a NetCDF-3 file, without a word.

    This is the least size that the classic format's specification allows for what the header declares.
    """

    def padded(size: int) -> int:
        return -(-size // 4) * 4

    def attributes(owner: Any) -> int:
        sizes = {k: len(v) if isinstance(v, str) else np.asarray(v).nbytes for k, v in owner.__dict__.items()}
        return 8 + sum(12 + padded(len(name)) + padded(size) for name, size in sizes.items())

    least = 24 + sum(8 + padded(len(name)) for name in dataset.dimensions) + attributes(dataset)
    for name, variable in dataset.variables.items():
        least += 20 + padded(len(name)) + 4 * variable.ndim + attributes(variable)
        least += math.prod(variable.shape) * variable.dtype.itemsize
    if (size := path.stat().st_size) < least:
        cause = f"is cut short: it has {size:,} bytes, and its header describes at least {least:,}"
        raise DamagedInput(cause, file=path, fix="Copy it again.")
