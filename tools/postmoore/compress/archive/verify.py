"""Reads a written file back, and compares it with its source: every value, attribute and dimension."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from postmoore.compress.archive.convert import netcdf_attribute
from postmoore.compress.archive.layout import Stored
from postmoore.compress.archive.outline import Group, Outline, Variable, open_outline, path_of, plain
from postmoore.compress.archive.plan import Plan
from postmoore.compress.archive.write import Copy, dataset_of, history
from postmoore.compress.arrays.actual_range import ACTUAL_RANGE
from postmoore.compress.arrays.compare import Survey, compare, survey_field
from postmoore.compress.arrays.field import SLAB_POINTS, Array, Field
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.science.criteria import named_tests
from postmoore.compress.science.steps import timeline_of
from postmoore.compress.science.verdicts import Steps, Verdicts
from postmoore.core.errors import RunError


@dataclass(frozen=True)
class Checked:
    """Of one lossy variable."""

    broken_points: int
    max_abs_error: float
    verdicts: Verdicts


def check_block(
    field: Field, quality: Quality, found: Survey, stored: Array, back: Array
) -> tuple[int, dict[str, float]]:
    """How many points of a block of stored values break the quality, and the figures of its error."""
    original, returned = field.decode(stored), field.decode(back)
    errors, _ = compare(original, returned.values, found)
    words = f"u{stored.itemsize}"
    broken = errors["bound_violations"] + np.count_nonzero(returned.missing != original.missing)
    broken += np.count_nonzero(stored[original.missing].view(words) != back[original.missing].view(words))
    broken += quality.keep_zeros * errors["zeros_changed"] + quality.keep_range * errors["out_of_range"]
    return int(broken), errors


def verify(copy: Copy, path: Path, plan: Plan) -> dict[str, Checked]:
    """Raises RunError for any difference, except in the lossy variables, whose findings it returns."""
    with ExitStack() as cleanup:
        old = cleanup.enter_context(copy.open_source())
        new = cleanup.enter_context(open_outline(copy.written_kind, path, {}))
        if difference := next(_differences(copy, old, new), None):
            raise RunError(f"the copy of {copy.source} differs from it in {difference}, and was not kept")
        plugged = cleanup.enter_context(h5py.File(path, "r")) if copy.plugged else None
        checked = {}
        for name, stored in copy.layout.items():
            item: Any = new[path_of(name)]
            values = dataset_of(plugged, name) if name in copy.plugged else item.values
            back = replace(stored.field, path=path, fetch=values.__getitem__)
            if stored.entry.is_lossy:
                checked[name] = _check_lossy(copy, stored, back, plan)
                continue
            for index in replace(back, chunks=stored.chunks).slabs():
                if stored.field.read_stored(index).tobytes() != back.read_stored(index).tobytes():
                    raise RunError(f"the copy of {copy.source} differs from it in the values of '{name}'")
        return checked


def _check_lossy(copy: Copy, stored: Stored, back: Field, plan: Plan) -> Checked:
    field, verdicts = stored.field, Verdicts(named_tests(plan.tests), plan)
    timeline, found = timeline_of(field, copy.fields, plan.time_dimension), survey_field(field, stored.entry)
    blocks = replace(field, chunks=stored.chunks).slabs()
    if verdicts.tests:
        # Chunks that run along the whole series would make one block of it all.
        fits = (
            math.prod(stored.chunks[a] if a in timeline.axes else n for a, n in enumerate(field.shape))
            <= 4 * SLAB_POINTS
        )
        blocks = timeline.blocks(SLAB_POINTS, stored.chunks) if fits else timeline.blocks(4 * SLAB_POINTS)
    broken, largest = 0, 0.0
    for index in blocks:
        before, after = field.read_stored(index), back.read_stored(index)
        count, errors = check_block(field, stored.entry, found, before, after)
        broken, largest = broken + count, max(largest, errors.get("max_abs_error", 0.0))
        if verdicts.tests:
            verdicts.add(Steps(timeline, field.decode(before), timeline.names(index)), field.decode(after).values)
    return Checked(broken, largest, verdicts)


def _is_same(first: Any, second: Any) -> bool:
    """NaN equals NaN, and a list of one its item, as formats differ in that."""
    first, second = (value[0] if isinstance(value, list) and len(value) == 1 else value for value in (first, second))
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_is_same, first, second))
    return bool(first == second or (first != first and second != second) or repr(first) == repr(second))


def _differences(copy: Copy, old: Outline, new: Outline) -> Iterator[str]:
    rewritten = set(map(path_of, copy.layout))
    restated = {(path_of(name), ACTUAL_RANGE) for name, stored in copy.layout.items() if stored.entry.is_lossy}
    for name, item in old.items():
        other = new.get(name)
        if other is None or type(other) is not type(item):
            yield f"'{name}', which is missing"
            continue
        for key, value in (item.attributes | (history(copy, item.attributes) if name == "/" else {})).items():
            if (name, key) in restated:
                continue
            expected = plain(netcdf_attribute(value) if copy.enters_netcdf else value)
            if key not in other.attributes or not _is_same(expected, plain(other.attributes[key])):
                yield f"the attribute '{key}' of '{name}'"
        if isinstance(item, Group) and isinstance(other, Group):
            if not copy.joined and copy.source_kind == copy.written_kind and item.dimensions != other.dimensions:
                yield f"the dimensions of '{name}'"
        elif isinstance(item, Variable) and isinstance(other, Variable):
            if (item.dimensions, item.shape) != (other.dimensions, other.shape):
                yield f"the dimensions of '{name}'"
            elif name not in rewritten and all(item.shape) and not _same_values(item, other):
                yield f"the values of '{name}'"


def _same_values(old: Variable, new: Variable) -> bool:
    rows = max(1, SLAB_POINTS // math.prod(old.shape[1:]))
    for index in [slice(start, start + rows) for start in range(0, old.shape[0], rows)] if old.shape else [()]:
        before, after = old.values[index], new.values[index]
        is_plain = (
            isinstance(before, np.ndarray) and not before.dtype.hasobject and before.dtype == np.asarray(after).dtype
        )
        if not (is_plain and before.tobytes() == np.asarray(after).tobytes()) and not _is_same(
            plain(before), plain(after)
        ):
            return False
    return True
