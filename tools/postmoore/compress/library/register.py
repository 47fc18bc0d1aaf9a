"""Gives our filter to the HDF5 inside h5py or netCDF4. Each has its own."""

import ctypes
import os
from contextlib import suppress
from functools import cache
from importlib import import_module

from postmoore._native import packed as native
from postmoore.compress.library.files import LIBRARY

H5PY, NETCDF4 = "h5py.h5z", "netCDF4._netCDF4"
_CLOSE_ON_EXEC = 1


@cache
def _filter_class() -> ctypes.c_void_p:
    """The library is loaded from memory, so that reading a file needs no folder to write to."""
    # Many builds of Python lack os.memfd_create. The file stays open, as the loader knows a library by its path.
    if (memory := ctypes.CDLL(None).memfd_create(b"libpostmoore.so", _CLOSE_ON_EXEC)) < 0:
        raise OSError("this system lets no library be loaded from memory")
    with os.fdopen(memory, "wb", closefd=False) as file:
        file.write(dict(native.c_files())[LIBRARY])
    describe = ctypes.CDLL(f"/proc/self/fd/{memory}").H5PLget_plugin_info
    describe.restype = ctypes.c_void_p
    return ctypes.c_void_p(describe())


@cache
def register_with(module: str) -> None:
    if ctypes.PyDLL(import_module(module).__file__).H5Zregister(_filter_class()) < 0:
        raise OSError(f"the HDF5 of {module} does not take postmoore's filter")


@cache
def offer_to(module: str) -> None:
    """For readers. Most files do not need the filter, and for one that does, HDF5 says what is missing."""
    with suppress(OSError, AttributeError):
        register_with(module)
