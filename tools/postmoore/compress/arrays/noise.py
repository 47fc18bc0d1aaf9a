"""Random errors as large as a quality allows: a way to learn whether an analysis can bear that quality."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from postmoore.compress.arrays.compare import Survey, survey_field
from postmoore.compress.arrays.field import Array, Field, Index
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.packed.promise import moved, promise_for
from postmoore.core.output import tell


def noisy_chunks(field: Field, quality: Quality, random: np.random.Generator) -> Iterator[tuple[Index, Array]]:
    """The noise is uniform within each point's limit. The check of `pack` undoes what rounding pushes past it."""
    field = replace(field, chunks=None, implied_fills=(*field.implied_fills, *(quality.fill or ())))
    promise, has_changed = promise_for(field, quality), False
    found = survey_field(field, quality) if field.is_packed else None
    for index in field.slabs():
        stored = field.read_stored(index)
        if found:
            noisy = _noisy_packed(field, stored, random.uniform(-1, 1, stored.shape), quality, found)
        else:
            noisy = moved(stored, promise, lambda values, room: values + room * random.uniform(-1, 1, room.size))
        has_changed = has_changed or noisy.tobytes() != stored.tobytes()
        yield index, noisy
    if not has_changed and not quality.lossless:
        tell(f"Warning: {field.name} gets no noise, as this quality allows its stored values no change.")


def _noisy_packed(field: Field, stored: Array, shares: Array, quality: Quality, found: Survey) -> Array:
    """Each limit is that of the unpacked value. A point keeps its stored value where the noisy one would break it."""
    values, missing = field.decode(stored)
    values = np.where(missing, 0, values).astype(np.float64)
    allowed = found.limits.allowed_errors(values.reshape(-1)).reshape(stored.shape)
    with np.errstate(all="ignore"):
        reach = allowed / abs(float(field.scale))
        steps = reach * shares if stored.dtype.kind == "f" else np.rint((np.floor(reach) + 0.5) * shares)
        noisy = np.asarray(stored + steps).astype(stored.dtype)
        back, lost = field.decode(noisy)
        is_sound = ~missing & ~lost & (np.abs(back - values) <= allowed)
    if quality.keep_zeros:
        is_sound &= values != 0
    if quality.keep_range:
        is_sound &= (back >= found.low) & (back <= found.high)
    return np.where(is_sound, noisy, stored)
