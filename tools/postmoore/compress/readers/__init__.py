"""Opens a file of arrays, whatever its format. Each reader's `open_fields` gives fields and a ledger."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from postmoore.compress.arrays.field import MOST_POINTS, Field
from postmoore.compress.arrays.source import DTYPES, ReadOptions
from postmoore.core.errors import DamagedInput, InputError, did_you_mean
from postmoore.core.ledger import Ledger

_MAGIC = {
    b"CDF\x01": "netcdf",
    b"CDF\x02": "netcdf",
    b"CDF\x05": "netcdf",
    b"\x93NUMPY": "npy",
    b"GRIB": "grib",
}
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
SUFFIXES = {
    "netcdf": (".nc", ".nc3", ".nc4", ".cdf", ".netcdf"),
    "hdf5": (".h5", ".hdf5", ".he5", ".hdf"),
    "grib": (".grib", ".grb", ".grib1", ".grib2", ".grb2"),
    "npy": (".npy",),
    "table": (".csv", ".tsv", ".txt"),
}
_NAMES = {"netcdf": "NetCDF", "hdf5": "HDF5", "grib": "GRIB", "npy": "NumPy", "zarr": "Zarr", "table": "CSV"}


class Fields(dict[str, Field]):
    """Every numeric variable of a file by name. The ledger names what else the file holds."""

    ledger: Ledger


def _has_user_block(path: Path) -> bool:
    """HDF5 may start at 512 bytes or any doubling of that, as it does in MATLAB's files."""
    with path.open("rb") as file:
        if file.read(262).endswith(b"ustar"):  # the first file in a tar archive starts there too
            return False
        starts = (2**power for power in range(9, path.stat().st_size.bit_length()))
        return any(file.seek(start) and file.read(len(_HDF5_MAGIC)) == _HDF5_MAGIC for start in starts)


def detect_format(path: Path, options: ReadOptions) -> str:
    """By content where the format has a signature, since suffixes vary from site to site."""
    if path.is_dir():
        return "zarr"
    with path.open("rb") as file:
        head = file.read(len(_HDF5_MAGIC))
    by_suffix = next((name for name, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes), None)
    is_unmarked = not head.startswith(tuple(_MAGIC)) and options.shape is None and path.is_file()
    if head == _HDF5_MAGIC or (is_unmarked and _has_user_block(path)):
        return "netcdf" if import_module(f"{__name__}.hdf5").is_netcdf(path) else "hdf5"
    found = next((name for magic, name in _MAGIC.items() if head.startswith(magic)), by_suffix)
    if found is None and options.shape is None and path.suffix.lower()[1:] not in DTYPES:
        fix = f"The formats are {', '.join(_NAMES.values())}. For raw binary, give --shape and --dtype."
        raise InputError("is in no known format", file=path, fix=fix)
    return found or "raw"


@contextmanager
def open_fields(path: Path, options: ReadOptions, fills: Sequence[float] = ()) -> Iterator[Fields]:
    """The variables can be read until the block ends."""
    name = detect_format(path, options)
    with ExitStack() as cleanup:
        try:
            fields, ledger = cleanup.enter_context(import_module(f"{__name__}.{name}").open_fields(path, options))
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library has its own kinds
            detail = error.strerror if isinstance(error, OSError) and error.strerror else error
            cause = f"cannot be read as {_NAMES.get(name, name)}: {detail}"
            raise DamagedInput(cause, file=path, fix="Was it copied whole?") from error
        if huge := next((field for field in fields if field.size > MOST_POINTS), None):
            raise InputError(f"'{huge.name}' has {huge.size:,} points, and the limit is 2^46", file=path)
        opened = Fields({f.name: dataclasses.replace(f, implied_fills=(*f.implied_fills, *fills)) for f in fields})
        opened.ledger = ledger
        yield opened


def select(fields: Fields, name: str | None, path: Path) -> list[Field]:
    """The named variable, or else every data variable. A name needs its group only where it is ambiguous."""
    if name is None:
        if chosen := [field for field in fields.values() if field.is_data]:
            return chosen
        fix = did_you_mean("", fields) if fields else fields.ledger.summary()
        raise InputError("holds no numeric data variable", file=path, fix=fix)
    exact = [field for field in fields.values() if field.name.lstrip("/") == name.lstrip("/")]
    chosen = exact or [field for field in fields.values() if field.name.endswith(f"/{name}")]
    if len(chosen) > 1:
        raise InputError(f"has '{name}' in several groups", file=path, fix=did_you_mean("", (f.name for f in chosen)))
    if not chosen:
        raise InputError(f"has no numeric variable '{name}'", file=path, fix=did_you_mean(name, fields))
    return chosen
