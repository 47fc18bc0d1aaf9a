"""Packs a chunk that may be decoded, changed in part and packed again, as Zarr does."""

from typing import Any

import numpy as np

from postmoore._native import packed as native
from postmoore.compress.arrays.field import Array
from postmoore.compress.packed import outside
from postmoore.compress.packed.api import PackOptions, field_of
from postmoore.compress.packed.frames import bytes_of
from postmoore.compress.packed.promise import words_of
from postmoore.core.models import validate


def pack_on_grid(array: Array, options: dict[str, Any], unwritten: Any = 0) -> bytes:
    """`unwritten` is what the chunk holds where nothing has been written yet.

    `auto` chooses among our own codecs here, so that postmoore-codecs can read the store.
    """
    asked, field = validate(PackOptions, options), field_of(array)
    words = f"{words_of(asked)} codec={asked.codec} rewritable"
    words += f" fill={float(unwritten)}" if unwritten and np.isfinite(unwritten) else ""
    return native.pack(bytes_of(field.read_stored(field.whole)), array.dtype.str, array.shape, words, outside)
