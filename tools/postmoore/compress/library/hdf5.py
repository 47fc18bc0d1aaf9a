"""`postmoore.hdf5`, and the filter's numbers."""

from typing import Any

from postmoore._native import packed as native
from postmoore.compress.library.register import H5PY, NETCDF4, register_with
from postmoore.compress.packed.api import PackOptions
from postmoore.compress.packed.promise import words_of
from postmoore.core.errors import InputError
from postmoore.core.models import validate


def filter_numbers(asked: PackOptions) -> tuple[int, ...]:
    if asked.min_speed is not None or asked.threads != 1:
        raise InputError("the filter takes neither min_speed nor threads", fix="Name a codec: predictive-fast.")
    try:
        return tuple(native.filter_numbers(f"{words_of(asked)} codec={asked.codec}"))
    except ValueError as error:
        raise InputError(str(error), fix="The filter runs only our own codecs.") from error


def hdf5(**options: Any) -> dict[str, Any]:
    """The keywords for h5py's `create_dataset` that pack its chunks: `**postmoore.hdf5(abs_tol=0.01)`.

    It also lets h5py, netCDF4 and xarray in this process read such datasets. Without options, it does only that.
    """
    register_with(H5PY)
    register_with(NETCDF4)
    if not options:
        return {}
    return {"compression": native.FILTER, "compression_opts": filter_numbers(validate(PackOptions, options))}
