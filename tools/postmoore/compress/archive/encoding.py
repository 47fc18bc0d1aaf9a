"""`postmoore.encoding`: a plan as the `encoding` of xarray's `to_netcdf` and `to_zarr`."""

import math
import os
from pathlib import Path
from typing import Any

from postmoore.compress.archive.plan import LEVELS, OUR_CODECS, Entry, is_pattern, read_plan
from postmoore.compress.library.hdf5 import hdf5
from postmoore.core.errors import InputError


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
        # As in `apply`, a pattern changes only data in floats.
        plain = {name for name, variable in dataset.data_vars.items() if variable.dtype.kind == "f"}
        keys = {name: key for name, item in dataset.variables.items() if item.ndim and (key := found.key_for(name))}
        entries = {name: found.variables[key] for name, key in keys.items() if name in plain or not is_pattern(key)}
    result = {}
    for name, entry in entries.items():
        result[name] = (_for_zarr if kind == "zarr" else _for_netcdf)(entry, _rounding(name, entry, path))
        if lengths := found.chunks | entry.chunks:
            chunks = tuple(min(lengths.get(axis, length), length) for axis, length in dataset[name].sizes.items())
            result[name]["chunks" if kind == "zarr" else "chunksizes"] = chunks
    return result


def _rounding(name: str, entry: Entry, path: Path) -> dict[str, int]:
    """The nearest that xarray's libraries have and that is no coarser: kept bits, or decimal places."""
    limits = {key: value for key, value in entry.limits.items() if key not in ("keep_zeros", "rel_finest")}
    if entry.codec in OUR_CODECS or not limits:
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


def _ours(entry: Entry) -> dict[str, Any]:
    return {"codec": entry.codec} | entry.limits | ({"fill": list(entry.fill)} if entry.fill else {})


def _for_netcdf(entry: Entry, rounding: dict[str, int]) -> dict[str, Any]:
    if entry.codec in OUR_CODECS:
        return hdf5(**_ours(entry))
    codec = "zlib" if entry.codec == "deflate" else entry.codec
    options: dict[str, Any] = {"compression": codec, "complevel": entry.usual_level, "shuffle": entry.shuffle}
    if "keepbits" in rounding:
        return options | {"significant_digits": rounding["keepbits"], "quantize_mode": "BitRound"}
    return options | ({"least_significant_digit": rounding["digits"]} if rounding else {})


def _for_zarr(entry: Entry, rounding: dict[str, int]) -> dict[str, Any]:
    if entry.codec in OUR_CODECS:
        return {"serializer": {"name": "postmoore", "configuration": _ours(entry)}, "compressors": None}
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
