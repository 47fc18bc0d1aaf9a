"""postmoore's own codecs, through its C library: `pack`, `unpack`, `hdf5`, and the Zarr codec `postmoore`."""

import ctypes
import importlib
from collections.abc import Mapping
from contextlib import suppress
from ctypes import byref, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["PLUGIN_PATH", "hdf5", "pack", "unpack"]

PLUGIN_PATH = str(Path(__file__).parent / "plugin")

_FILTER = 50512
_KINDS = "iuf"
_library = ctypes.CDLL(f"{PLUGIN_PATH}/libpostmoore.so")
_library.postmoore_message.restype = ctypes.c_char_p
_library.H5PLget_plugin_info.restype = c_void_p


def _check(status: int) -> None:
    if status:
        raise ValueError(_library.postmoore_message().decode())


def _words(options: Mapping[str, Any]) -> bytes:
    listed = {name: np.ravel(value).tolist() for name, value in options.items() if value is not None}
    return " ".join(f"{name}={value}" for name, values in listed.items() for value in values).encode()


def _start(array: NDArray[Any]) -> c_void_p:
    return c_void_p(array.ctypes.data)


def pack(array: ArrayLike, **options: Any) -> bytes:
    """Compresses an array so that every value keeps the stated quality: `pack(a, abs_tol=0.01)`."""
    values = np.asarray(array)
    if np.ma.is_masked(array) or values.dtype.kind not in _KINDS:
        raise ValueError("only plain integers and floats can be packed: fill a masked array first")
    values = np.require(values, values.dtype.newbyteorder("="), "C")
    code = 100 * (_KINDS.index(values.dtype.kind) + 1) + values.itemsize
    shape, packed, size = (c_size_t * values.ndim)(*values.shape), c_void_p(), c_size_t()
    _check(
        _library.postmoore_pack(_start(values), code, values.ndim, shape, _words(options), byref(packed), byref(size))
    )
    try:
        return bytes((ctypes.c_char * size.value).from_address(packed.value or 0))
    finally:
        _library.postmoore_free(packed)


def unpack(data: Any) -> NDArray[Any]:
    """The packed array, in this machine's byte order. Damaged data raises ValueError."""
    packed, code, axes, shape = np.frombuffer(data, np.uint8), c_int(), c_int(), (c_size_t * 64)()
    _check(_library.postmoore_describe(_start(packed), c_size_t(packed.size), byref(code), byref(axes), shape))
    values = np.empty(shape[: axes.value], f"{_KINDS[code.value // 100 - 1]}{code.value % 100}")
    _check(
        _library.postmoore_unpack(_start(packed), c_size_t(packed.size), _start(values), code, c_size_t(values.size))
    )
    return values


def hdf5(**options: Any) -> dict[str, Any]:
    """The keywords for h5py's `create_dataset`. It also lets h5py and netCDF4 read, and without options only that."""
    for name in ("h5py.h5z", "netCDF4._netCDF4"):
        with suppress(ModuleNotFoundError):
            its_hdf5 = ctypes.PyDLL(importlib.import_module(name).__file__)
            if its_hdf5.H5Zregister(c_void_p(_library.H5PLget_plugin_info())) < 0:
                raise OSError(f"the HDF5 of {name} does not take postmoore's filter")
    if not options:
        return {}
    numbers, count = (c_uint * 256)(), c_size_t(256)
    _check(_library.postmoore_filter_numbers(_words(options), numbers, byref(count)))
    return {"compression": _FILTER, "compression_opts": tuple(numbers[: count.value])}
