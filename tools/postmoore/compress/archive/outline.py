"""All that a file holds, in one form for every format: to convert it, and to see that a copy has lost nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from postmoore.compress.arrays.field import Field
from postmoore.compress.readers.netcdf import attributes_of, open_whole
from postmoore.core.errors import InputError

_SCALE_ATTRIBUTES = ("DIMENSION_LIST", "REFERENCE_LIST", "DIMENSION_LABELS")


@dataclass(frozen=True)
class Group:
    attributes: dict[str, Any]
    dimensions: dict[str, tuple[int, bool]] = field(default_factory=dict)  # length, and whether it is unlimited


@dataclass(frozen=True)
class Variable:
    attributes: dict[str, Any]
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    values: Any  # takes an index
    is_portable: bool = True  # false for the types that only its own format has


@dataclass(frozen=True)
class Link:
    attributes: dict[str, Any]  # where it leads


# By path, such as `/`, `/t` and `/group/t`. A group comes before what it holds.
Outline = dict[str, Group | Variable | Link]


def path_of(name: str) -> str:
    return "/" + name.strip("/")


@contextmanager
def open_outline(kind: str, path: Path, fields: Mapping[str, Field]) -> Iterator[Outline]:
    if kind == "netcdf":
        with open_whole(path) as dataset:
            yield dict(_netcdf(dataset))
    elif kind == "hdf5":
        with h5py.File(path, "r") as file:
            yield dict(_hdf5(file, "/", {}))
    elif kind == "zarr":
        yield dict(_zarr(path))
    elif nested := next((name for name in fields if "/" in name), None):
        raise InputError(
            f"'{nested}' cannot be a variable's name, as '/' separates groups", file=path, fix="Rename it."
        )
    else:
        variables = {
            path_of(f.name): Variable(dict(f.attributes), _named(f.dimensions, f.shape), f.shape, f.raw_dtype, _Of(f))
            for f in fields.values()
        }
        yield {"/": Group({}), **variables}


@dataclass(frozen=True)
class _Of:
    source: Field

    def __getitem__(self, index: Any) -> Any:
        return self.source.read_stored(self.source.whole)[index]


def _named(names: Any, shape: tuple[int, ...]) -> tuple[str, ...]:
    """A dimension has one length, so an axis without a name is named after both its place and its length."""
    pairs = enumerate(zip(names or [None] * len(shape), shape, strict=True))
    return tuple(name if name not in (None, "", f"axis{n}") else f"axis{n}_{length}" for n, (name, length) in pairs)


def _netcdf(group: Any) -> Iterator[tuple[str, Group | Variable]]:
    dimensions = {name: (len(axis), axis.isunlimited()) for name, axis in group.dimensions.items()}
    yield group.path, Group(attributes_of(group), dimensions)
    for name, each in group.variables.items():
        is_portable = isinstance(each.datatype, np.dtype) or each.dtype is str
        dtype = np.dtype(object if each.dtype is str else each.dtype)
        yield (
            path_of(f"{group.path}/{name}"),
            Variable(attributes_of(each), each.dimensions, each.shape, dtype, each, is_portable),
        )
    for child in group.groups.values():
        yield from _netcdf(child)


def _hdf5(item: Any, path: str, seen: dict[Any, str]) -> Iterator[tuple[str, Group | Variable | Link]]:
    if seen.setdefault(item, path) != path:
        yield path, Link({"to": seen[item]})
        return
    hidden = (*_SCALE_ATTRIBUTES, *(("CLASS", "NAME") if getattr(item, "is_scale", False) else ()))
    attributes = {name: value for name, value in item.attrs.items() if name not in hidden}
    if isinstance(item, h5py.Dataset):
        names = (
            [axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else None) for axis in item.dims]
            if item.shape
            else []
        )
        names = [path.rpartition("/")[2]] if item.is_scale and item.ndim == 1 else names
        is_text = h5py.check_string_dtype(item.dtype) is not None
        is_portable = item.shape is not None and (is_text or (item.dtype.kind in "fiu" and not item.dtype.metadata))
        values, dtype = (item.asstr(errors="backslashreplace"), np.dtype(object)) if is_text else (item, item.dtype)
        yield path, Variable(attributes, _named(names, item.shape or ()), item.shape or (), dtype, values, is_portable)
    elif not isinstance(item, h5py.Group):
        yield path, Link({"to": "a named type"})
    else:
        yield path, Group(attributes)
        for name in sorted(item):
            link, below = item.get(name, getlink=True), path_of(f"{path}/{name}")
            if isinstance(link, h5py.HardLink):
                yield from _hdf5(item[name], below, seen)
            else:
                yield below, Link({"to": link.path, "file": getattr(link, "filename", "")})


def _zarr(path: Path) -> Iterator[tuple[str, Group | Variable]]:
    import zarr  # slow to import

    from postmoore.compress.readers.zarr import field_of_array, members_of

    yield "/", Group({})  # for an array by itself
    for name, item in members_of(path).items():
        if not isinstance(item, zarr.Array):
            yield path_of(name), Group(dict(item.attrs))
            continue
        variable = field_of_array(name, item, path)
        dtype = np.dtype(object) if item.dtype.kind in "OTU" else item.dtype
        names = _named(variable.dimensions, variable.shape)
        yield (
            path_of(name),
            Variable(dict(variable.attributes), names, variable.shape, dtype, item, dtype.kind in "fiuOS"),
        )


def plain(value: Any) -> Any:
    """As JSON holds it: text, numbers and lists of them."""
    if isinstance(value, h5py.Empty):
        return []
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return str(value)  # wider than any number that Python has
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
