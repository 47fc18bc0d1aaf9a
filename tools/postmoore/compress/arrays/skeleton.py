"""A skeleton is a copy of a file with all but the values of some variables. Filling those in gives the file back."""

import ctypes
import json
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np

from postmoore.compress.arrays.field import Field
from postmoore.compress.readers.cf import variable_name
from postmoore.compress.readers.netcdf import dataset_at, open_whole, variables_in
from postmoore.core.errors import InputError, RunError

_ZARR_METADATA = ("zarr.json", ".zarray", ".zattrs")
_SCALE_LINKS = ("DIMENSION_LIST", "REFERENCE_LIST")

# The libraries round all that is written to a variable with one of these attributes.
QUANTIZING = ("least_significant_digit", "_Quantize")

_EXACT_ZARR_CODECS = {"bytes", "transpose", "sharding_indexed", "shuffle", "crc32c", "crc32", "adler32", "fletcher32"}
_EXACT_ZARR_CODECS |= {"blosc", "zstd", "gzip", "zlib", "bz2", "lzma", "lz4", "pcodec"}

# By variable, the options with which netCDF4 or h5py creates it.
Storage = Mapping[str, Mapping[str, Any]]


def write_skeleton(
    kind: str,
    source: Path,
    fields: Mapping[str, Field],
    empty: Collection[str],
    path: Path,
    storage: Storage | None = None,
) -> str:
    """Returns the skeleton's kind. Formats that cannot be written, such as GRIB, become NetCDF.

    `storage` replaces the chunks and filters of variables of NetCDF and HDF5, and makes NetCDF-3 into NetCDF-4.
    """
    if kind == "netcdf":
        with open_whole(source) as old:
            model: Any = old.data_model if storage is None or old.data_model == "NETCDF4_CLASSIC" else "NETCDF4"
            with dataset_at(path, "w", format=model) as new:
                _copy_netcdf_group(old, new, fields, empty, {}, storage or {})
    elif kind == "hdf5":
        _copy_hdf5(source, path, empty, storage or {})
    elif kind == "zarr":
        _copy_zarr(source, path, empty)
    else:
        _netcdf_of(fields, empty, path)
    return kind if kind in ("hdf5", "zarr") else "netcdf"


@contextmanager
def variables_to_fill(kind: str, path: Path) -> Iterator[Any]:
    """A function from a variable's name to something that takes `variable[index] = stored values`."""
    if kind == "zarr":
        import zarr  # slow to import

        from postmoore.compress.readers.zarr import open_store

        root = open_store(path, "r+")
        yield lambda name: root if isinstance(root, zarr.Array) else root[name.lstrip("/")]
    elif kind == "hdf5":
        with h5py.File(path, "r+") as file:
            yield file.__getitem__
    else:
        with _without_quantizing(path), dataset_at(path, "r+") as dataset:
            dataset.set_auto_maskandscale(False)
            yield dataset.__getitem__


@contextmanager
def _without_quantizing(path: Path) -> Iterator[None]:
    """Hides those attributes under other names meanwhile, as a second rounding would break the bound."""
    with dataset_at(path, "r+") as dataset:
        variables = dict(variables_in(dataset))
        hidden = [(name, key) for name in variables for key in variables[name].ncattrs() if key.startswith(QUANTIZING)]
        for name, key in hidden:
            variables[name].renameAttribute(key, key.swapcase())
    yield
    if hidden:
        with dataset_at(path, "r+") as dataset:
            for name, key in hidden:
                dataset[name].renameAttribute(key.swapcase(), key)


@cache
def _netcdf_library() -> ctypes.CDLL:
    return ctypes.CDLL(sys.modules[netCDF4.Dataset.__module__].__file__)  # with the C library that it is linked to


def _copy_attributes(old: Any, new: Any) -> None:
    """By the C library: Python's would swap the types char and string, and lose text that is not UTF-8."""
    library, is_variable = _netcdf_library(), isinstance(old, netCDF4.Variable)
    group = new.group() if is_variable else new
    places = [(owner._grpid, owner._varid if is_variable else -1) for owner in (old, new)]
    names = [name for name in old.ncattrs() if not (is_variable and name == "_FillValue")]
    if is_classic := bool(names) and group.data_model != "NETCDF4":
        library.nc_redef(group._grpid)
    for name in names:
        if status := library.nc_copy_att(*places[0], name.encode(), *places[1]):
            raise RunError(f"the attribute '{name}' of '{old.name}' cannot be copied (NetCDF error {status})")
    if is_classic:
        library.nc_enddef(group._grpid)


def _copy_netcdf_group(
    old: Any, new: Any, fields: Mapping[str, Field], empty: Collection[str], types: dict[str, Any], storage: Storage
) -> None:
    for name, dimension in old.dimensions.items():
        new.createDimension(name, None if dimension.isunlimited() else len(dimension))
    types = types | {name: new.createCompoundType(each.dtype, name) for name, each in old.cmptypes.items()}
    types |= {name: new.createVLType(each.dtype, name) for name, each in old.vltypes.items()}
    types |= {name: new.createEnumType(each.dtype, name, each.enum_dict) for name, each in old.enumtypes.items()}
    _copy_attributes(old, new)
    copies = {}
    for name, variable in old.variables.items():
        filters, chunks = variable.filters() or {}, variable.chunking()
        is_user_defined = not isinstance(variable.datatype, np.dtype) and variable.dtype is not str
        layout = {key: filters[key] for key in ("zlib", "complevel", "shuffle", "fletcher32") if key in filters}
        layout |= {"chunksizes": chunks if isinstance(chunks, list) else None}
        copies[name] = new.createVariable(
            name,
            types[variable.datatype.name] if is_user_defined else variable.dtype,
            variable.dimensions,
            fill_value=variable.__dict__.get("_FillValue"),
            endian=variable.endian(),
            **layout | dict(storage.get(variable_name(f"{old.path}/{name}"), {})),
        )
        _copy_attributes(variable, copies[name])
    # Values come after all definitions, or a NetCDF-3 file would be moved for each new one.
    for name, variable in old.variables.items():
        for side in (variable, copies[name]):
            side.set_auto_maskandscale(False)
            side.set_auto_chartostring(False)
        full_name = variable_name(f"{old.path}/{name}")
        if full_name not in empty and variable.size:
            for index in fields[full_name].slabs() if full_name in fields else [...]:
                copies[name][index] = variable[index]
    for name, child in old.groups.items():
        _copy_netcdf_group(child, new.createGroup(name), fields, empty, types, storage)


def _copy_zarr(source: Path, path: Path, empty: Collection[str]) -> None:
    import zarr  # slow to import

    places = ["" if name == "data" and not (source / name).exists() else name.lstrip("/") for name in empty]
    left_out = {source / place for place in places}
    shutil.copytree(
        source, path, ignore=lambda folder, names: set(names) - set(_ZARR_METADATA) if Path(folder) in left_out else ()
    )
    # Other codecs may be lossy, and would add their error to ours.
    doubtful = [place for place in places if _zarr_codecs(path / place) - _EXACT_ZARR_CODECS]
    for place in doubtful:
        old: Any = zarr.open_array(source / place, mode="r")
        about = {name: getattr(old, name) for name in ("shape", "dtype", "chunks", "shards", "fill_value")}
        about |= {"attributes": dict(old.attrs), "dimension_names": getattr(old.metadata, "dimension_names", None)}
        zarr.create_array(path / place, zarr_format=old.metadata.zarr_format, overwrite=True, **about)
    if any(doubtful) and zarr.open_group(path, mode="r").metadata.consolidated_metadata:
        zarr.consolidate_metadata(path)


def _zarr_codecs(array: Path) -> set[str]:
    about = json.loads(next(file for name in _ZARR_METADATA if (file := array / name).exists()).read_bytes())
    codecs = json.dumps([about.get(key) for key in ("filters", "compressor", "codecs")])
    return set(re.findall(r'"(?:id|name)": "(?:numcodecs\.)?([^"]+)"', codecs))


def _copy_hdf5(source: Path, path: Path, empty: Collection[str], storage: Storage) -> None:
    with h5py.File(source, "r") as old, h5py.File(path, "w", userblock_size=old.userblock_size) as new:
        user_block_bytes = old.userblock_size
        copied: dict[Any, Any] = {old["/"]: new["/"]}
        _copy_hdf5_group(old["/"], new["/"], empty, copied, storage)
        for item, copy in copied.items():
            if isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype):
                raise InputError(f"'{item.name}' holds references, which a copy would break", file=source)
            for name in (name for name in item.attrs if name not in _SCALE_LINKS):
                dtype = item.attrs.get_id(name).dtype
                if h5py.check_ref_dtype(dtype):
                    raise InputError(
                        f"the attribute '{name}' of '{item.name}' is a reference, which a copy would break", file=source
                    )
                copy.attrs.create(name, item.attrs[name], dtype=dtype)
        for item, copy in copied.items():
            for axis in range(item.ndim) if "DIMENSION_LIST" in item.attrs else ():
                for scale in item.dims[axis].values():
                    copy.dims[axis].attach_scale(copied[scale])
    with source.open("rb") as before, path.open("r+b") as after:
        after.write(before.read(user_block_bytes))


def _copy_hdf5_group(old: Any, new: Any, empty: Collection[str], copied: dict[Any, Any], storage: Storage) -> None:
    for name in old:
        link = old.get(name, getlink=True)
        if not isinstance(link, h5py.HardLink):
            new[name] = link
        elif (item := old[name]) in copied:
            new[name] = copied[item]
        elif isinstance(item, h5py.Group):
            copied[item] = new.create_group(name)
            _copy_hdf5_group(item, copied[item], empty, copied, storage)
        elif variable_name(item.name) in empty:
            # Other filters may be lossy, and would add their error to ours.
            is_plain = item.compression in ("gzip", "lzf")
            filters = {
                "compression": item.compression,
                "compression_opts": item.compression_opts,
                "shuffle": item.shuffle,
            }
            layout = {
                "chunks": item.chunks,
                "maxshape": item.maxshape if item.chunks else None,
                "fillvalue": item.fillvalue,
            }
            layout |= storage.get(variable_name(item.name), filters if is_plain else {})
            copied[item] = new.create_dataset(name, item.shape, item.dtype, **layout)
        else:
            old.copy(item, new, name, without_attrs=True)
            copied[item] = new[name]


def _netcdf_of(fields: Mapping[str, Field], empty: Collection[str], path: Path) -> None:
    with dataset_at(path, "w") as dataset:
        for name, field in fields.items():
            axes = []
            for axis, length in zip(field.dimensions, field.shape, strict=True):
                axes.append(axis if len(dataset.dimensions.get(axis, range(length))) == length else f"{axis}_{length}")
                if axes[-1] not in dataset.dimensions:
                    dataset.createDimension(axes[-1], length)
            variable = dataset.createVariable(name, field.raw_dtype, axes)
            variable.setncatts(field.attributes)
            for index in field.slabs() if name not in empty else ():
                variable[index] = field.read_stored(index)
