"""`postmoore.encoding`: a plan as the `encoding` of xarray's `to_netcdf` and `to_zarr`."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from postmoore.compress.archive.layout import is_already_lossy, why_exact
from postmoore.compress.archive.plan import LEVELS, OUR_CODECS, Entry, Plan, is_pattern, read_plan
from postmoore.compress.arrays.field import Field
from postmoore.compress.library.hdf5 import hdf5
from postmoore.compress.readers.cf import mark_coordinates
from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger

_MARKS, _PACKING = ("_FillValue", "missing_value"), ("scale_factor", "add_offset", "_Unsigned")
_MEANING = ("units", "calendar", "bounds", "grid_mapping", "formula_terms", "cell_measures")


def encoding(plan: str | os.PathLike[str], dataset: Any = None, *, to: str | None = None) -> dict[str, dict[str, Any]]:
    """For `to_netcdf(encoding=...)`, or with `to="zarr"` for `to_zarr` in format 3. Without `to`, the plan's format.

    Only with the dataset can it follow the plan's patterns and chunks. xarray runs none of the plan's tests.
    """
    found = read_plan(path := Path(plan))
    if (kind := to or found.to or "netcdf") not in ("netcdf", "hdf5", "zarr"):
        raise InputError(f"'{to}' is no format", fix="Give netcdf or zarr.")
    if dataset is None:
        if found.chunks or any(is_pattern(key) or entry.chunks for key, entry in found.variables.items()):
            raise InputError("has patterns or chunks", file=path, fix="Give the dataset too: encoding(plan, dataset).")
        entries = {name.lstrip("/"): entry for name, entry in found.variables.items()}
    else:
        entries = _entries(found, dataset, path)
    # One engine writes the whole file. Only h5netcdf sets our filter, and it cannot round.
    is_h5netcdf = kind != "zarr" and any(entry.codec in OUR_CODECS for entry in entries.values())
    result = {}
    for name, entry in entries.items():
        is_ours = entry.codec in OUR_CODECS or (is_h5netcdf and entry.is_lossy)
        kept = {} if dataset is None else _kept(dataset.variables[name], entry.is_lossy, is_ours)
        if is_ours:
            options = _ours(entry, kept)
            serializer = {"name": "postmoore", "configuration": options}
            storage = {"serializer": serializer, "compressors": None} if kind == "zarr" else hdf5(**options)
        elif is_h5netcdf:
            storage = {"compression": "gzip", "compression_opts": min(entry.usual_level, 9), "shuffle": entry.shuffle}
        else:
            storage = (_for_zarr if kind == "zarr" else _for_netcdf)(entry, _rounding(name, entry, path))
        result[name] = kept | storage
        if lengths := found.chunks | entry.chunks:
            chunks = tuple(min(lengths.get(axis, length), length) for axis, length in dataset[name].sizes.items())
            result[name]["chunks" if kind == "zarr" else "chunksizes"] = chunks
    return result


def _entries(plan: Plan, dataset: Any, path: Path) -> dict[str, Entry]:
    """As in `apply`, a pattern changes only ordinary data, and nothing takes a second loss."""
    variables = {name: item for name, item in dataset.variables.items() if item.ndim}
    keys = {name: key for name in variables if (key := plan.key_for(name))}
    if plan.variables and not keys:
        fix = "For a dataset that is one group of a file, write the plan's names without the group."
        raise InputError("names no variable of this dataset", file=path, fix=fix)
    fields = {name: _field(name, item, name in dataset.data_vars, path) for name, item in variables.items()}
    numeric = mark_coordinates(fields.values(), Ledger(path, fields, "variable"))
    reasons, entries = why_exact({field.name: field for field in numeric}), {}
    for name, key in keys.items():
        entry, variable = plan.variables[key], variables[name]
        if is_already_lossy(fields[name]):
            entry = entry.exact()
        elif is_pattern(key) and (variable.dtype.kind != "f" or reasons.get(name) != ""):
            continue
        if entry.is_lossy and (raw := [key for key in (*_MARKS, *_PACKING) if key in variable.attrs]):
            cause = f"'{name}' still has its {raw[0]} as an attribute, and a loss would not heed it"
            raise InputError(cause, fix="Open the dataset with mask_and_scale=True, or use `compress apply`.")
        entries[name] = entry
    return entries


def _field(name: str, variable: Any, is_data: bool, path: Path) -> Field:
    dtype, attributes = np.dtype(variable.encoding.get("dtype", variable.dtype)), variable.encoding | variable.attrs
    return Field(path, name, variable.dims, variable.shape, dtype, variable.__getitem__, attributes, is_data=is_data)


def _kept(variable: Any, is_lossy: bool, is_ours: bool) -> dict[str, Any]:
    """xarray forgets a variable's own encoding when it is given another.

    Without its type and marks, a variable is written as floats with NaN. Only that is safe for a library's rounding,
    which would move a mark, and for packed values, as the limits are for the unpacked ones.
    """
    own = variable.encoding
    is_as_stored = not is_lossy or (is_ours and not own.keys() & set(_PACKING))
    return {key: own[key] for key in (*_MEANING, *("dtype", *_MARKS, *_PACKING) * is_as_stored) if key in own}


def _rounding(name: str, entry: Entry, path: Path) -> dict[str, int]:
    """The nearest that xarray's libraries have and that is no coarser: kept bits, or decimal places."""
    limits = {key: value for key, value in entry.limits.items() if key not in ("keep_zeros", "rel_finest")}
    if not limits:
        return {}
    if entry.codec in LEVELS and not entry.fill:
        if set(limits) == {"abs_tol"}:
            # So many places are rounded to the power of two just below their unit.
            places = range(-30, 31)
            return next(
                ({"digits": n} for n in places if 0.5 ** (math.ceil(n * math.log2(10)) + 1) <= limits["abs_tol"]), {}
            )
        if set(limits) <= {"bits", "digits", "rel_tol"}:
            of_share = math.ceil(-math.log2(limits.get("rel_tol", 1))) - 1
            bits = max(1, limits.get("bits", 0), math.ceil(limits.get("digits", 0) * math.log2(10)), of_share)
            return {"keepbits": bits} if bits < 23 else {}
    cause = f"xarray has no way to keep '{name}' at {entry.setting} with {entry.codec}"
    raise InputError(cause, file=path, fix="Use `compress apply`, or the codec predictive.")


def _ours(entry: Entry, kept: dict[str, Any]) -> dict[str, Any]:
    marks = [float(mark) for key in _MARKS if kept.get(key) is not None for mark in np.ravel(kept[key])]
    fills = [*(entry.fill or ()), *filter(math.isfinite, marks)]
    codec = entry.codec if entry.codec in OUR_CODECS else "ours"
    return {"codec": codec} | entry.limits | ({"fill": fills} if fills else {})


def _for_netcdf(entry: Entry, rounding: dict[str, int]) -> dict[str, Any]:
    codec = "zlib" if entry.codec == "deflate" else entry.codec
    options: dict[str, Any] = {"compression": codec, "complevel": entry.usual_level, "shuffle": entry.shuffle}
    if "keepbits" in rounding:
        return options | {"significant_digits": rounding["keepbits"], "quantize_mode": "BitRound"}
    return options | ({"least_significant_digit": rounding["digits"]} if rounding else {})


def _for_zarr(entry: Entry, rounding: dict[str, int]) -> dict[str, Any]:
    name = "numcodecs.bitround" if "keepbits" in rounding else "numcodecs.quantize"
    return {
        "compressors": [zarr3_compressor(entry)],
        "filters": [{"name": name, "configuration": rounding}] * bool(rounding),
    }


def zarr3_compressor(entry: Entry, item_bytes: int = 4) -> dict[str, Any]:
    """Zarr 3 has a shuffle only inside Blosc, and no bzip2."""
    if entry.codec == "bzip2":
        return {"name": "numcodecs.bz2", "configuration": {"level": entry.usual_level}}
    codec = "zlib" if entry.codec == "deflate" else "zstd"
    options = {"cname": codec, "clevel": min(entry.usual_level, 9), "typesize": item_bytes, "blocksize": 0}
    return {"name": "blosc", "configuration": options | {"shuffle": "shuffle" if entry.shuffle else "noshuffle"}}
