"""A variable of a file, read lazily and by slab, with the CF conventions for gaps and packing."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from postmoore.core.errors import DamagedInput, InputError

Index = tuple[slice, ...]
Array = NDArray[Any]

SLAB_POINTS = 2**22
MOST_POINTS = 2**46

# The attributes that say what the stored values mean, and how many numbers each has, if that is fixed.
_NUMBER_COUNTS = {
    "_FillValue": None, "missing_value": None, "valid_range": 2, "valid_min": 1, "valid_max": 1,
    "scale_factor": 1, "add_offset": 1,
}  # fmt: skip


def tiles(shape: Sequence[int], steps: Sequence[int]) -> Iterator[Index]:
    """Blocks with these edges that cover the shape, in C order. They are made one by one, however many there are."""
    if not shape:
        yield ()
    elif all(shape):
        for start in range(0, shape[0], steps[0]):
            for rest in tiles(shape[1:], steps[1:]):
                yield (slice(start, min(start + steps[0], shape[0])), *rest)


class Slab(NamedTuple):
    values: Array  # native byte order, C order
    missing: NDArray[np.bool_]  # fill values, values outside the valid range, NaN and infinities


@dataclass(frozen=True)
class Field:
    path: Path
    name: str
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    stored_dtype: np.dtype[Any]
    fetch: Callable[[Index], Any]  # the values as they are stored
    attributes: Mapping[str, Any] = field(default_factory=dict)
    chunks: tuple[int, ...] | None = None
    is_data: bool = True  # false for coordinates, bounds and the like
    implied_fills: tuple[Any, ...] = ()  # from the format or the user, not from an attribute
    packing: str | None = None  # where the library has already unpacked the values
    doubt: str = ""  # the reader's, about what the values mean

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_packed(self) -> bool:
        return bool(self._numbers("scale_factor").size or self._numbers("add_offset").size)

    @property
    def scale(self) -> Any:
        return next(iter(self._numbers("scale_factor")), 1)

    @property
    def offset(self) -> Any:
        return next(iter(self._numbers("add_offset")), 0)

    @cached_property
    def raw_dtype(self) -> np.dtype[Any]:
        """The stored type in native byte order. NetCDF-3 has no unsigned types, and marks them by attribute."""
        native = self.stored_dtype.newbyteorder("=")
        is_unsigned = native.kind == "i" and str(self.attributes.get("_Unsigned", "")).lower() == "true"
        return np.dtype(f"u{native.itemsize}") if is_unsigned else native

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values that `read` gives. CF unpacks to the type of the scale and offset."""
        if not self.is_packed:
            return self.raw_dtype
        factors = [self._numbers(name) for name in ("scale_factor", "add_offset")]
        return np.result_type(np.float32, self.raw_dtype, *(factor.dtype for factor in factors if factor.size))

    def slabs(self, points: int = SLAB_POINTS) -> Iterator[Index]:
        """Pieces of about `points` that cover the field. Each is made of whole chunks, so none is decoded twice."""
        steps = [min(chunk, length) or 1 for chunk, length in zip(self.chunks or self.shape, self.shape, strict=True)]
        steps = steps if self.chunks else [1] * len(self.shape)
        for axis in reversed(range(len(steps))):
            steps[axis] = max(1, min(self.shape[axis], steps[axis] * max(1, points // math.prod(steps))))
        return tiles(self.shape, steps)

    def read_stored(self, index: Index) -> Array:
        try:
            stored = np.asarray(self.fetch(index))
        except (MemoryError, InputError):
            raise
        except Exception as error:  # each library has its own kinds
            raise DamagedInput(f"'{self.name}' cannot be read: {error}", file=self.path) from error
        native = np.require(stored, self.stored_dtype.newbyteorder("="), "C")
        return native.view(self.raw_dtype)

    def read(self, index: Index) -> Slab:
        return self.decode(self.read_stored(index))

    def decode(self, stored: Array) -> Slab:
        """Missing points keep their stored value. Where the field is packed they become NaN."""
        missing = np.asarray(~np.isfinite(stored))
        for fill in self.fill_values:
            missing |= stored == fill
        values = stored
        if self.is_packed:
            values = stored.astype(self.dtype)
            with np.errstate(over="ignore", invalid="ignore"):
                values *= self.scale
                values += self.offset
            missing |= ~np.isfinite(values)
        for limit, is_outside in self._valid_limits():
            # CF wants the limits in the packed type, but float limits on packed integers are common, and unpacked.
            is_unpacked = self._is_unpacked(limit)
            missing |= is_outside(values, limit) if is_unpacked else is_outside(stored, self._as_stored(limit))
        if self.is_packed:
            values[missing] = np.nan
        return Slab(values, missing)

    @property
    def whole(self) -> Index:
        return tuple(slice(0, length) for length in self.shape)

    @property
    def stored_bytes(self) -> int:
        return self.size * self.stored_dtype.itemsize

    def holding(self, stored: Array) -> "Field":
        """A field with the same conventions, and these stored values in memory."""
        as_stored = stored.view(self.stored_dtype.newbyteorder("="))
        return replace(self, shape=stored.shape, fetch=as_stored.__getitem__, chunks=None)

    def read_all(self) -> Slab:
        whole = Slab(np.empty(self.shape, self.dtype), np.empty(self.shape, np.bool_))
        for index in self.slabs():
            whole.values[index], whole.missing[index] = self.read(index)
        return whole

    def with_fills(self, fills: Iterable[Any] | None) -> "Field":
        """The same, with more values that mark missing points."""
        return replace(self, implied_fills=(*self.implied_fills, *(fills or ())))

    def valid_slabs(self) -> Iterator[Array]:
        """The unpacked values that are not missing, in pieces that are not empty."""
        return (valid for values, missing in map(self.read, self.slabs()) if (valid := values[~missing]).size)

    @cached_property
    def fill_values(self) -> list[Any]:
        declared = [*self._numbers("_FillValue"), *self._numbers("missing_value"), *self.implied_fills]
        return [self._as_stored(np.asarray(value)[()]) for value in declared]

    def _as_stored(self, value: Any) -> Any:
        """A float64 attribute of 1e20 means the float32 that is nearest to it."""
        if self.raw_dtype.kind == "f":
            with np.errstate(over="ignore"):
                return self.raw_dtype.type(value)
        is_reread_as_unsigned = self.raw_dtype.kind != self.stored_dtype.kind and value < 0
        return value.astype(self.stored_dtype).astype(self.raw_dtype) if is_reread_as_unsigned else value

    def stored_valid_range(self) -> tuple[float, float]:
        """The stored values that are certainly valid. At the rim, a limit on unpacked values is taken a step inward."""
        ends = [-math.inf, math.inf]
        for limit, is_outside in self._valid_limits():
            side = int(is_outside is np.greater)
            if self._is_unpacked(limit):
                side ^= int(self.scale < 0)
                ends[side] = float((limit - self.offset) / self.scale) + (1, -1)[side]
            else:
                ends[side] = float(self._as_stored(limit))
        return ends[0], ends[1]

    def _is_unpacked(self, limit: Any) -> bool:
        return self.is_packed and self.raw_dtype.kind != "f" and limit.dtype.kind == "f"

    def _valid_limits(self) -> list[tuple[Any, Callable[[Any, Any], Any]]]:
        both = self._numbers("valid_range")
        low, high = (both[:1], both[1:]) if both.size == 2 else (self._numbers("valid_min"), self._numbers("valid_max"))
        return [*((limit, np.less) for limit in low[:1]), *((limit, np.greater) for limit in high[:1])]

    @property
    def doubts(self) -> list[str]:
        """Why the values or their gaps may not be what the file's writer meant."""
        return [self.doubt] * bool(self.doubt) + [
            f"its {name} of {np.ravel(self.attributes[name]).tolist()} is not understood"
            for name, count in _NUMBER_COUNTS.items()
            if name in self.attributes and not 0 < (found := self._numbers(name).size) == (count or found)
        ]

    def _numbers(self, attribute: str) -> Array:
        """Some writers store numbers as text, in the spelling of ncdump or Fortran: `-99.9f`, `1d20`, `0s, 100s`."""
        value = np.ravel(self.attributes.get(attribute, []))
        if value.dtype.kind in "fiu":
            return value
        try:
            words = re.split(r",\s+|\s+", " ".join(value.astype(str)).strip("[] ").lower())
            return np.array(
                [float(re.sub(r"(?<=[\d.])u?(f|d|s|b|ll?)$|(?<=nan)f$", "", w).replace("d", "e")) for w in words]
            )
        except (TypeError, ValueError):
            return np.array([])
