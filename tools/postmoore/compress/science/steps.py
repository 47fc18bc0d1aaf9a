"""Cuts a variable into time steps. Over a whole series, Kolmogorov-Smirnov fails by sample size alone."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from postmoore.compress.arrays.field import Array, Field, Index

_TIME = re.compile(r"(.*_)?time(s|_?steps?|_.*|\d+)?|t|steps?|date|months?|years?|days?", re.IGNORECASE)
_MEMBER = re.compile(r"number|members?(_id)?|realization|ens(emble)?", re.IGNORECASE)

# A time step with fewer points says nothing, so such a series is tested whole.
_FEWEST_POINTS = 16
# A larger one is tested in parts, to bound the memory.
_MOST_POINTS = 2**25


@dataclass(frozen=True)
class Timeline:
    field: Field
    axes: tuple[int, ...]  # of time, and of an ensemble's members

    def as_steps(self, block: Array) -> Array:
        """The axes become step, then those of a step: at least two, and none of length one unless it must be."""
        moved = np.moveaxis(block, self.axes, range(len(self.axes)))
        inner = [length for length in moved.shape[len(self.axes) :] if length > 1]
        return moved.reshape(-1, *[1] * (2 - len(inner)), *inner)

    def names(self, index: Index) -> list[str]:
        """Like `time 17`, for each step of a block."""
        labels = [
            [f"{self.field.dimensions[axis]} {at}" for at in range(index[axis].start, index[axis].stop)]
            for axis in self.axes
        ]
        return [", ".join(parts) or "the whole variable" for parts in itertools.product(*labels)]

    def blocks(self, points: int, chunks: tuple[int, ...] | None = None) -> Iterator[Index]:
        """Pieces of whole steps and whole chunks that cover the variable, of about `points` if that can be."""
        shape = self.field.shape
        unit = [(chunks[axis] if chunks else 1) if axis in self.axes else shape[axis] for axis in range(len(shape))]
        if math.prod(length for axis, length in enumerate(shape) if axis not in self.axes) > _MOST_POINTS:
            return replace(self.field, chunks=chunks).slabs(_MOST_POINTS)
        return replace(self.field, chunks=tuple(unit)).slabs(points)


def timeline_of(field: Field, fields: Mapping[str, Field], time_dimension: str | None) -> Timeline:
    def is_time(name: str) -> bool:
        if time_dimension in field.dimensions:
            return name == time_dimension
        group = field.name.rpartition("/")[0]
        coordinate = fields.get(f"{group}/{name}") or fields.get(name)
        about = coordinate.attributes if coordinate else {}
        return bool(_TIME.fullmatch(name)) or str(about.get("axis")) == "T" or " since " in str(about.get("units"))

    axes = tuple(axis for axis, name in enumerate(field.dimensions) if is_time(name) or _MEMBER.fullmatch(name))
    points = math.prod(length for axis, length in enumerate(field.shape) if axis not in axes)
    return Timeline(field, axes if points >= _FEWEST_POINTS else ())


def with_gaps(values: Array, missing: Array) -> Array:
    """In float64, with NaN at the original's missing points."""
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float64)
    wide[missing] = np.nan
    return wide
