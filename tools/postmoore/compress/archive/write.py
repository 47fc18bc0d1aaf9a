"""Writes a file as its layout says: first all but the values that are compressed, then those."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from postmoore import __version__
from postmoore.compress.archive import convert, filters
from postmoore.compress.archive.default_fill import stated_fill
from postmoore.compress.archive.layout import QUALITY_ATTRIBUTE, Stored
from postmoore.compress.archive.listing import some_of
from postmoore.compress.archive.outline import Outline, Variable, open_outline, path_of, plain
from postmoore.compress.archive.plan import LEVELS
from postmoore.compress.archive.rounding import rounder
from postmoore.compress.arrays.actual_range import ACTUAL_RANGE, restate_range, restate_ranges
from postmoore.compress.arrays.field import Field
from postmoore.compress.arrays.skeleton import variables_to_fill, write_skeleton
from postmoore.compress.readers.netcdf import dataset_at

_MOST_DIGITS = {"float32": 7, "float64": 15}


@dataclass(frozen=True)
class Copy:
    source: Path
    source_kind: str
    fields: Mapping[str, Field]
    kind: str
    layout: Mapping[str, Stored]
    joined: Outline | None = None  # of many files, which become one sharded Zarr 3 store

    def open_source(self) -> AbstractContextManager[Outline]:
        if self.joined:
            return nullcontext(
                {name: replace(item, attributes=dict(item.attributes)) for name, item in self.joined.items()}
            )
        return open_outline(self.source_kind, self.source, self.fields)

    @property
    def written_kind(self) -> str:
        """Other formats become HDF5 as NetCDF-4, which is HDF5 with named dimensions."""
        return "netcdf" if self.kind == "hdf5" and self.source_kind != "hdf5" else self.kind

    @property
    def enters_netcdf(self) -> bool:
        return self.written_kind == "netcdf" and self.source_kind != "netcdf"

    @property
    def plugged(self) -> list[str]:
        """The variables of a NetCDF file that only h5py can be relied on to write and read."""
        names = [name for name, stored in self.layout.items() if stored.entry.codec != "deflate"]
        return names if self.written_kind == "netcdf" else []


def _cf_quantization(stored: Stored) -> tuple[str, str, int] | None:
    """The algorithm, attribute and value of CF 1.12, section 8.4. It knows plain floats with bits or digits."""
    field, limits = stored.field, stored.entry.limits
    if stored.entry.codec not in LEVELS or field.is_packed or field.raw_dtype.name not in _MOST_DIGITS:
        return None
    if list(limits) == ["bits"] and 1 <= limits["bits"] <= np.finfo(field.raw_dtype).nmant:
        return "bitround", "quantization_nsb", limits["bits"]
    if list(limits) == ["digits"] and limits["digits"] <= _MOST_DIGITS[field.raw_dtype.name]:
        return "granular_bitround", "quantization_nsd", limits["digits"]
    return None


def _additions(copy: Copy, taken: set[str]) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
    """The attributes that record each lossy variable's quality, and CF's container variables with theirs."""
    added: dict[str, dict[str, Any]] = {}
    containers = {}
    for name, stored in copy.layout.items():
        if not stored.entry.is_lossy:
            continue
        added[name] = {QUALITY_ATTRIBUTE: stored.entry.setting, "postmoore_codec": stored.entry.chain}
        added[name] |= {"postmoore_tests": stored.verdict} if stored.verdict else {}
        if copy.written_kind != "hdf5" and (quantization := _cf_quantization(stored)):
            algorithm, attribute, value = quantization
            container = f"quantization_{algorithm}"
            while path_of(container) in taken:
                container += "_"
            containers[container] = {"algorithm": algorithm, "implementation": f"postmoore version {__version__}"}
            added[name] |= {"quantization": container, attribute: np.int32(value)}
    return added, containers


def history(copy: Copy, attributes: Mapping[str, Any]) -> dict[str, str]:
    """The old history and one more line. It has no date, so that the same input gives the same bytes."""
    changed = [f"{name} at {stored.entry.setting}" for name, stored in copy.layout.items() if stored.entry.is_lossy]
    line = f"postmoore {__version__} compress apply: {some_of(changed) or 'lossless'}"
    old = plain(attributes.get("history", ""))
    # What is not plain text would not be written back as it was.
    if (
        not isinstance(old, str)
        or "\ufffd" in old
        or "\\x" in old
        or not old.replace("\n", "").replace("\t", "").isprintable()
    ):
        earlier = plain(attributes.get("postmoore_history", ""))
        return {"postmoore_history": f"{earlier}\n{line}" if earlier else line}
    return {"history": old + ("\n" if old and not old.endswith("\n") else "") + line}


def write_frame(copy: Copy, path: Path, for_values: bool = True) -> None:
    """All but the values of the layout's variables. Where only its size is wanted, those are not even read."""
    kind, layout = copy.written_kind, copy.layout
    of_zarr = filters.zarr3_options if copy.joined else filters.zarr_options
    options_of = {"zarr": of_zarr, "hdf5": filters.hdf5_options, "netcdf": filters.netcdf_options}[kind]
    options = {name: options_of(stored.field, stored.entry, stored.chunks) for name, stored in layout.items()}
    with copy.open_source() as outline:
        added, containers = _additions(copy, set(outline))
        added["/"] = history(copy, outline["/"].attributes)
        if kind != copy.source_kind or kind == "zarr":
            for name, attributes in added.items():
                outline[path_of(name)].attributes.update(attributes)
            for name, attributes in containers.items():
                outline[path_of(name)] = Variable(attributes, (), (), np.dtype(np.int32), np.zeros((), np.int32))
            for field in copy.fields.values() if for_values else ():
                attributes = outline[path_of(field.name)].attributes
                if kind == "zarr":
                    attributes.update(stated_fill(field))
                elif "_FillValue" in field.attributes:  # which `for_netcdf` may have given it
                    attributes.setdefault("_FillValue", field.attributes["_FillValue"])
            write = partial(convert.write_zarr, is_third=bool(copy.joined)) if kind == "zarr" else convert.write_netcdf
            write(outline, {path_of(name): storage for name, storage in options.items()}, copy.source, path)
        else:
            write_skeleton(kind, copy.source, copy.fields, layout, path, options)
            _annotate(kind, path, added, containers)
    if copy.plugged:
        _set_filters(copy, path)
    if kind == "zarr":
        import zarr  # slow to import

        if not copy.joined:  # Zarr 3 does not define it
            zarr.consolidate_metadata(path)


def _annotate(kind: str, path: Path, added: Mapping[str, Any], containers: Mapping[str, Any]) -> None:
    if kind == "hdf5":
        with h5py.File(path, "r+") as file:
            for name, attributes in added.items():
                # Of fixed length, which every reader of HDF5 takes.
                file[name].attrs.update({key: np.bytes_(text.encode()) for key, text in attributes.items()})
        return
    with dataset_at(path, "r+") as dataset:
        for name, attributes in added.items():
            (dataset if name == "/" else dataset[name]).setncatts(attributes)
        for name, attributes in containers.items():
            dataset.createVariable(name, "i4").setncatts(attributes)


def dataset_of(file: Any, name: str) -> Any:
    """NetCDF renames a variable that has the name of a dimension without being its coordinate."""
    above, _, leaf = path_of(name).rpartition("/")
    return file.get(f"{above}/_nc4_non_coord_{leaf}") or file[name]


def _set_filters(copy: Copy, path: Path) -> None:
    """Makes each empty variable anew with its filter, its attributes and its dimensions."""
    with h5py.File(path, "r+") as file:
        orders = {(group := dataset_of(file, name).parent).name: list(group) for name in copy.plugged}
        for name in copy.plugged:
            old, stored = dataset_of(file, name), copy.layout[name]
            options = {"fillvalue": old.fillvalue} | filters.hdf5_options(stored.field, stored.entry, stored.chunks)
            dtype, place = old.dtype.newbyteorder("="), old.name
            new = old.parent.create_dataset(
                None, stored.field.shape, dtype, maxshape=old.maxshape, track_order=True, **options
            )
            for key in (key for key in old.attrs if key != "DIMENSION_LIST"):
                new.attrs.create(key, old.attrs[key], dtype=old.attrs.get_id(key).dtype)
            scales = [list(axis.values()) for axis in old.dims]
            for axis, of_axis in zip(old.dims, scales, strict=True):
                for scale in of_axis:
                    axis.detach_scale(scale)
            del file[place]
            file[place] = new
            for axis, of_axis in zip(file[place].dims, scales, strict=True):
                for scale in of_axis:
                    axis.attach_scale(scale)
        # NetCDF lists variables in the order in which their links were made.
        for group, names in orders.items():
            for name in names:
                item = file[group][name]
                del file[group][name]
                file[group][name] = item


def write_values(copy: Copy, path: Path) -> None:
    def fill(variable: Any, stored: Stored) -> None:
        field, change = stored.field, rounder(stored.field, stored.entry)
        blocks = filters.shard_shape(field, stored.chunks) if copy.joined else stored.chunks
        for index in replace(field, chunks=blocks).slabs():
            variable[index] = change(field.read_stored(index)).view(field.stored_dtype.newbyteorder("="))

    with variables_to_fill(copy.written_kind, path) as variable_of:
        for name in (name for name in copy.layout if name not in copy.plugged):
            variable = variable_of(name)
            if copy.kind == "zarr":
                variable = variable.with_config({"write_empty_chunks": True})
            fill(variable, copy.layout[name])
    if copy.plugged:
        with h5py.File(path, "r+") as file:
            for name in copy.plugged:
                fill(dataset_of(file, name), copy.layout[name])
    _restate_ranges(copy, path)


def _restate_ranges(copy: Copy, path: Path) -> None:
    stated = [
        stored.field
        for stored in copy.layout.values()
        if stored.entry.is_lossy and ACTUAL_RANGE in stored.field.attributes
    ]
    restate_ranges(copy.written_kind, path, (field for field in stated if field.name not in copy.plugged))
    for field in (field for field in stated if field.name in copy.plugged):
        with h5py.File(path, "r+") as file:
            restate_range(field, dataset_of(file, field.name))
