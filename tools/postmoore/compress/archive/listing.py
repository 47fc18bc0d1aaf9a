"""The files of arrays in an archive."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from postmoore.compress.readers import SUFFIXES, detect_format
from postmoore.compress.source import ReadOptions
from postmoore.core.errors import InputError

_ZARR_MARKS = ("zarr.json", ".zgroup", ".zarray")


def is_tree(path: Path) -> bool:
    """A folder of files, not a Zarr store."""
    return path.is_dir() and not any((path / name).exists() for name in _ZARR_MARKS)


def disk_bytes(path: Path) -> int:
    files = [entry for entry in path.rglob("*") if entry.is_file()] if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files)


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files and Zarr stores in a fixed order, without hidden ones. Links are followed, but not in a circle."""
    for name in sorted(os.listdir(folder)):  # noqa: PTH208 (names sort faster than paths)
        path = folder / name
        if name.startswith("."):
            continue
        if not is_tree(path):
            yield path
        elif path.resolve() not in (*above, folder.resolve()):
            yield from walk(path, (*above, folder.resolve()))


def holds_arrays(path: Path) -> bool:
    """Whether a file in a tree is NetCDF, HDF5 or Zarr. Its suffix spares opening it."""
    if path.is_dir() or path.suffix.lower() in (*SUFFIXES["netcdf"], *SUFFIXES["hdf5"]):
        return path.exists()
    try:
        return path.is_file() and detect_format(path, ReadOptions()) in ("netcdf", "hdf5")
    except InputError:
        return False


def array_files(paths: Sequence[Path]) -> list[Path]:
    """Each named file, in any format that can be read, and the NetCDF, HDF5 and Zarr below each folder."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [file for file in walk(path) if holds_arrays(file)] if is_tree(path) else [path]
        if not inside:
            raise InputError("holds no NetCDF, HDF5 or Zarr file", file=path, fix="Name files of other formats.")
        found |= {file.resolve(): file for file in inside}
    return list(found.values())


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
