"""In a variable without `_FillValue`, NetCDF's readers take a default for missing. Other formats have no such rule."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.readers.netcdf import default_fills
from postmoore.core.errors import InputError

_MOST_TRIED = 2**16


def stated_fill(field: Field) -> dict[str, Any]:
    """For leaving NetCDF: the attribute that marks the points which were never written."""
    fills = field.implied_fills if field.shape else ()  # such a scalar only carries attributes
    return next(({"_FillValue": fill} for fill in fills if _holds(field, fill)), {})


def for_netcdf(field: Field, missing: Sequence[float]) -> Field:
    """For entering NetCDF: no loss may lead to the default, and where it is a real value another takes its part."""
    defaults = default_fills(field.stored_dtype, field.attributes)
    if not defaults or defaults[0] in [*field.fill_values, *missing]:
        return field
    if _holds(field, defaults[0]):
        return replace(field, attributes={**field.attributes, "_FillValue": _unused(field)})
    return field.with_fills(defaults)


def _slabs(field: Field) -> Iterator[Array]:
    return (field.read_stored(index).view(field.stored_dtype.newbyteorder("=")) for index in field.slabs())


def _holds(field: Field, value: Any) -> bool:
    return any((slab == value).any() for slab in _slabs(field))


def _unused(field: Field) -> Any:
    kind = field.stored_dtype.type
    if field.stored_dtype.kind == "f":
        return kind(np.nan)
    free = kind(np.iinfo(kind).max) - np.arange(_MOST_TRIED).astype(kind)
    for slab in _slabs(field):
        free = free[~np.isin(free, slab)]
    if not free.size:
        cause = f"'{field.name}' leaves no value free for NetCDF to mark missing points with"
        raise InputError(cause, file=field.path, fix="Write it as Zarr.")
    return free[0]
