"""Random errors as large as a quality allows: a way to learn whether an analysis can bear that quality."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from postmoore._native import codecs as native
from postmoore.compress.field import Array, Field, Index
from postmoore.compress.packed.promise import promise_for
from postmoore.compress.quality import Quality
from postmoore.core.output import tell


def noisy_chunks(field: Field, quality: Quality, random: np.random.Generator) -> Iterator[tuple[Index, Array]]:
    """The noise is uniform within each point's limit. The check of `pack` undoes what rounding pushes past it."""
    field = replace(field, chunks=None, implied_fills=(*field.implied_fills, *(quality.fill or ())))
    promise, finish = promise_for(field, quality)
    if promise.is_exact and not quality.lossless:
        tell(f"Warning: {field.name} gets no noise, as this quality allows its stored values no change.")
    for index in field.slabs():
        stored = field.read_stored(index)
        if promise.is_exact:
            yield index, stored
            continue
        original = stored.reshape(-1) if stored.dtype.kind == "f" else stored.reshape(-1).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            allowed = promise.limits.allowed_errors(original.astype(np.float64))
            noisy = (original + allowed * random.uniform(-1, 1, original.size)).astype(original.dtype)
        native.finish(noisy, finish.range, finish.whole, promise.guard.verify(original, noisy))
        yield index, noisy.astype(stored.dtype).reshape(stored.shape)
