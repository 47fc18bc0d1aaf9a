"""A small cut through a field and through its error, kept as data for the report to draw."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from postmoore.compress.arrays.compare import errors_of
from postmoore.compress.arrays.field import Array, Slab

_LONGEST_EDGE = 128
_LONGEST_LINE = 500


@dataclass(frozen=True)
class Cut:
    values: Array  # one or two axes, with NaN where a point is missing
    errors: Array
    place: str
    step: int


def save_cut(path: Path, original: Slab, returned: Array, dimensions: tuple[str, ...]) -> None:
    """Takes the last two real axes, in the middle of the others or as near to it as there are valid points."""
    shape = returned.shape
    drawn = [axis for axis, length in enumerate(shape) if length > 1][-2:] or [len(shape) - 1]
    others = [axis for axis in range(len(shape)) if axis not in drawn]
    filled = np.argwhere(~original.missing.all(axis=tuple(drawn))) if others else np.zeros((1, 0), int)
    chosen = dict(zip(others, filled[len(filled) // 2].tolist(), strict=True))
    longest = _LONGEST_EDGE if len(drawn) == 2 else _LONGEST_LINE
    steps = {axis: math.ceil(shape[axis] / longest) for axis in drawn}
    index = tuple(chosen.get(axis, slice(None, None, steps.get(axis))) for axis in range(len(shape)))
    values, missing = original.values[index], original.missing[index]
    place = [f"{dimensions[axis]} {position}" for axis, position in chosen.items() if shape[axis] > 1]
    place.append(" up, ".join(dimensions[axis] for axis in drawn) + " across")
    if max(steps.values()) > 1:
        place.append(f"thinned {' by '.join(map(str, steps.values()))}")
    with np.errstate(invalid="ignore"):
        np.savez_compressed(
            path,
            values=np.where(missing, np.nan, values),
            errors=np.where(missing, np.nan, errors_of(values, returned[index])),
            place=", ".join(place),
            step=steps[drawn[-1]],
        )


def load_cut(data: bytes) -> Cut:
    with np.load(io.BytesIO(data), allow_pickle=False) as saved:
        return Cut(saved["values"].astype(np.float64), saved["errors"], str(saved["place"]), int(saved["step"]))
