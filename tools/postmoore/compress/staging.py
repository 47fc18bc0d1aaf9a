"""Writes a file or a Zarr store beside its place, in a process of its own, and puts it there only when it is whole."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from postmoore.compress.isolation import Crashed, isolated
from postmoore.core.errors import InputError, RunError
from postmoore.core.files import hash_of

T = TypeVar("T")

_PROBE_BYTES = 2**23


def write_whole(output: Path, write: Callable[[Path], T], time_limit_s: float | None = None) -> T:
    """`write` gets a path in a scratch folder. NetCDF and HDF5 crash after a failed write, and do not say why.

    It opens its source itself: a NetCDF-3 file that two processes share is misread.
    """
    if not output.absolute().parent.is_dir():
        raise InputError("cannot be written, as its folder does not exist", file=output)
    # The name follows from the output's, so that a later run clears what a killed one left.
    scratch = output.with_name(f".{hash_of(output.name)[:12]}.part")
    path = scratch / str(os.getpid())

    def quietly() -> T:
        # h5py repeats the error as each of its objects goes.
        sys.excepthook, sys.unraisablehook = lambda *_: None, lambda _: None
        return write(path)

    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir()
        try:
            result = isolated(quietly, time_limit_s, expected=(InputError, RunError))
        except Crashed as error:
            _probe(scratch / "probe")
            raise RunError(f"writing {output} {error}") from error
        _put_in_place(path, output)
        return result
    except OSError as error:
        error.filename = str(output)
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _probe(path: Path) -> None:
    """Raises the system's own error if the disk or the quota is full."""
    with path.open("wb") as file:
        file.write(os.urandom(_PROBE_BYTES))
        os.fsync(file.fileno())


def _put_in_place(path: Path, output: Path) -> None:
    for file in [entry for entry in path.rglob("*") if entry.is_file()] if path.is_dir() else [path]:
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
    if output.is_dir() or (path.is_dir() and output.exists()):
        output.replace(path.with_name("replaced"))
    path.replace(output)
