"""Many files seen as one, along a dimension. Nothing is joined that would then mean something else."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from postmoore.compress.archive.listing import shown, some_of
from postmoore.compress.archive.outline import Group, Link, Outline, Variable, open_outline, path_of, plain
from postmoore.compress.arrays.actual_range import ACTUAL_RANGE
from postmoore.compress.arrays.field import Field
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers import detect_format, open_fields
from postmoore.core.errors import InputError, did_you_mean

SOURCES_ATTRIBUTE = "postmoore_sources"
_FIX = "Make the files alike, or copy them one by one, without --concat."


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with open_outline(detect_format(path, ReadOptions()), path, {}) as outline:
        yield outline


@dataclass(frozen=True)
class _Values:
    """Opens each file only while it is read, as there may be thousands."""

    name: str
    shape: tuple[int, ...]
    axis: int | None
    parts: Sequence[tuple[Path, int]]  # each file, and its length along the axis

    def __getitem__(self, index: Any) -> Any:
        given = [] if index is ... else list(index) if isinstance(index, tuple) else [index]
        slices = given + [slice(None)] * (len(self.shape) - len(given))
        if self.axis is None:
            return self._read(self.parts[0][0], slices)
        (start, stop, _), pieces = slices[self.axis].indices(self.shape[self.axis]), []
        for path, length in self.parts:
            if max(start, 0) < min(stop, length):
                slices[self.axis] = slice(max(start, 0), min(stop, length))
                pieces.append(self._read(path, slices))
            start, stop = start - length, stop - length
        return np.concatenate(pieces, self.axis)

    def _read(self, path: Path, slices: Sequence[slice]) -> Any:
        with _opened(path) as outline:
            return np.asarray(outline[self.name].values[tuple(slices)])


@dataclass(frozen=True)
class _Part:
    path: Path
    outline: Outline  # with the values of the coordinate, and of what lacks the dimension
    length: int


def _is_coordinate(name: str, item: Group | Variable | Link, dimension: str) -> bool:
    """In any group."""
    return isinstance(item, Variable) and item.dimensions == (dimension,) == (name.rpartition("/")[2],)


def _part(path: Path, dimension: str) -> _Part:
    with _opened(path) as outline:
        variables = {name: item for name, item in outline.items() if isinstance(item, Variable)}
        lengths = {
            n
            for item in variables.values()
            for axis, n in zip(item.dimensions, item.shape, strict=True)
            if axis == dimension
        }
        if len(lengths) != 1:
            known = sorted({axis for item in variables.values() for axis in item.dimensions})
            raise InputError(f"has no one dimension '{dimension}'", file=path, fix=did_you_mean(dimension, known))
        for name, item in variables.items():
            values = (
                np.asarray(item.values[...])
                if dimension not in item.dimensions or item.dimensions == (dimension,)
                else None
            )
            is_coordinate = _is_coordinate(name, item, dimension)
            outline[name] = replace(
                item, values=values if is_coordinate else None if dimension in item.dimensions else _digest(values)
            )
        return _Part(path, outline, lengths.pop())


def _digest(values: Any) -> int:
    return hash(
        repr(plain(values)) if values.dtype.hasobject else values.astype(values.dtype.newbyteorder("=")).tobytes()
    )


def _traits(item: Group | Variable | Link, dimension: str) -> dict[str, Any]:
    """What must be the same in every file."""
    if not isinstance(item, Variable):
        return {"kind": type(item).__name__}
    attributes = {
        f"attribute '{key}'": repr(plain(value)) for key, value in item.attributes.items() if key != ACTUAL_RANGE
    }
    shape = [(axis, None if axis == dimension else n) for axis, n in zip(item.dimensions, item.shape, strict=True)]
    values = None if dimension in item.dimensions else item.values
    return {"type": item.dtype.newbyteorder("="), "dimensions": shape, "values": values} | attributes


def _require_alike(first: _Part, other: _Part, dimension: str) -> None:
    if names := sorted(first.outline.keys() ^ other.outline.keys()):
        raise InputError(f"and {shown(first.path.name)} do not both have {some_of(names)}", file=other.path, fix=_FIX)
    for name, item in first.outline.items():
        ours, theirs = _traits(item, dimension), _traits(other.outline[name], dimension)
        if trait := next((key for key in ours | theirs if ours.get(key) != theirs.get(key)), None):
            cause = f"differs from {shown(first.path.name)} in the {trait} of '{name[1:]}'"
            raise InputError(cause, file=other.path, fix=_FIX)


def _in_order(parts: list[_Part], dimension: str) -> list[_Part]:
    """By the dimension's coordinate, or else as they are listed."""
    numeric = (
        item for item in parts[0].outline.items() if isinstance(item[1], Variable) and item[1].dtype.kind in "fiu"
    )
    if not (name := next((name for name, item in numeric if _is_coordinate(name, item, dimension)), None)):
        return parts
    steps: dict[Path, Any] = {part.path: part.outline[name].values for part in parts}  # type: ignore[union-attr]
    sign = -1 if any(values.size > 1 and values[0] > values[-1] for values in steps.values()) else 1
    filled = sorted((part for part in parts if part.length), key=lambda part: sign * float(steps[part.path][0]))
    for before, after in pairwise(filled):
        if not sign * float(steps[before.path][-1]) < sign * float(steps[after.path][0]):
            cause = f"overlaps {shown(before.path.name)} in '{dimension}'"
            raise InputError(cause, file=after.path, fix="Leave one out, or cut the steps that both have.")
    return filled + [part for part in parts if not part.length]


def join(files: Sequence[Path], root: Path, dimension: str) -> tuple[Outline, dict[str, Field]]:
    """The groups' attributes are the first file's. Where others differ, they are kept in a list of the sources."""
    parts = [_part(path, dimension) for path in files]
    for other in parts[1:]:
        _require_alike(parts[0], other, dimension)
    parts = _in_order(parts, dimension)
    outline, lengths = dict(parts[0].outline), [(part.path, part.length) for part in parts]
    for name, item in outline.items():
        if isinstance(item, Variable):
            axis = item.dimensions.index(dimension) if dimension in item.dimensions else None
            shape = tuple(sum(n for _, n in lengths) if at == axis else n for at, n in enumerate(item.shape))
            attributes = dict(item.attributes)
            if axis is not None and ACTUAL_RANGE in attributes:
                ends = np.concatenate([np.ravel(part.outline[name].attributes.get(ACTUAL_RANGE, [])) for part in parts])
                attributes[ACTUAL_RANGE] = np.array([min(ends), max(ends)])
            outline[name] = replace(
                item, attributes=attributes, shape=shape, values=_Values(name, shape, axis, lengths)
            )
    sources = [
        {"file": shown(part.path.relative_to(root)), "length": part.length} | _own_attributes(part, parts[0])
        for part in parts
    ]
    outline["/"] = Group(outline["/"].attributes | {SOURCES_ATTRIBUTE: json.dumps(sources, default=str)})
    with open_fields(parts[0].path, ReadOptions()) as fields:
        items: dict[str, Any] = {name: outline[path_of(name)] for name in fields}
        return outline, {
            name: replace(field, path=root, shape=items[name].shape, fetch=items[name].values.__getitem__, chunks=None)
            for name, field in fields.items()
        }


def _own_attributes(part: _Part, first: _Part) -> dict[str, Any]:
    """Those that only the first file has are null."""
    groups = (
        (name, dict.fromkeys(first.outline[name].attributes) | item.attributes)
        for name, item in part.outline.items()
        if isinstance(item, Group)
    )
    return {
        f"{name}:{key}".removeprefix("/"): plain(value)
        for name, attributes in groups
        for key, value in attributes.items()
        if repr(plain(value)) != repr(plain(first.outline[name].attributes.get(key)))
    }
