"""The files of arrays in an archive."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers import SUFFIXES, detect_format
from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger

_ZARR_MARKS = ("zarr.json", ".zgroup", ".zarray")

# From this many files on, sizes are counted in whole blocks, of the size that most file systems have.
MANY_FILES = 32
BLOCK_BYTES = 4096


def is_tree(path: Path) -> bool:
    """A folder of files, not a Zarr store."""
    return path.is_dir() and not any((path / name).exists() for name in _ZARR_MARKS)


def files_of(path: Path) -> list[Path]:
    """The file itself, or those of a Zarr store."""
    return [entry for entry in path.rglob("*") if entry.is_file()] if path.is_dir() else [path]


def disk_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path))


def in_blocks(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


def room_taken(path: Path, is_one_of_many: bool) -> int:
    """Many small files take far more of a disk than the sum of their sizes."""
    sizes = [file.stat().st_size for file in files_of(path)]
    return sum(map(in_blocks, sizes) if is_one_of_many or len(sizes) >= MANY_FILES else sizes)


def shown(name: object) -> str:
    """A file's name as text, with escapes for the bytes that are not UTF-8."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


@dataclass
class Tree:
    """What lies below a folder, by paths from there. Each file is listed once, however many names it has."""

    ledger: Ledger
    files: list[str] = field(default_factory=list)  # NetCDF, HDF5 and Zarr, in a fixed order
    links: dict[str, str] = field(default_factory=dict)  # each symbolic one, with the file or folder that it leads to
    hard_links: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # plain files that the ledger names as left out


def read_tree(root: Path) -> Tree:
    """A link to something that is not listed anyway, such as a file elsewhere, stands for that."""
    tree, waiting = Tree(Ledger(root.resolve(), (), "file")), list[Path]()
    first_names: dict[tuple[int, int], str] = {}

    def visit(path: Path) -> None:
        name, about = str(path.relative_to(root)), path.stat()
        if not (path.is_dir() or holds_arrays(path)):
            tree.ledger.leave_out(shown(name), "not NetCDF, HDF5 or Zarr")
            tree.others += [name] * path.is_file()
        elif (first := first_names.setdefault((about.st_dev, about.st_ino), name)) != name:
            (tree.links if path.is_symlink() or path.is_dir() else tree.hard_links)[name] = first
        elif not is_tree(path):
            tree.files.append(name)
        else:
            for entry in (path / child for child in sorted(os.listdir(path))):  # noqa: PTH208 (names sort faster)
                if entry.name.startswith("."):
                    tree.ledger.leave_out(shown(entry.relative_to(root)), "hidden")
                    tree.others += [str(entry.relative_to(root))] * entry.is_file()
                elif entry.is_symlink():
                    waiting.append(entry)
                else:
                    visit(entry)

    visit(root)
    for link in waiting:  # which grows meanwhile
        if not link.exists():
            tree.ledger.leave_out(shown(link.relative_to(root)), "a link to nothing")
        elif link.resolve() in root.resolve().parents:
            tree.ledger.leave_out(shown(link.relative_to(root)), "a link to a folder above")
        else:
            visit(link)
    tree.files.sort(key=lambda name: name.split(os.sep))  # noqa: PTH206 (names sort faster)
    return tree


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
        inside = [path / name for name in read_tree(path).files] if is_tree(path) else [path]
        if not inside:
            raise InputError("holds no NetCDF, HDF5 or Zarr file", file=path, fix="Name files of other formats.")
        found |= {file.resolve(): file for file in inside}
    return list(found.values())


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
