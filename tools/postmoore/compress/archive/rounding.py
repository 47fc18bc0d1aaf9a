"""The loss that needs no special reader: each value moves to a number with many trailing zero bits."""

from collections.abc import Callable

from postmoore.compress.archive.plan import LEVELS, Entry
from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.packed.promise import moved, promise_for


def rounder(field: Field, entry: Entry) -> Callable[[Array], Array]:
    """From stored values to those that the entry's codec is given."""
    if not entry.is_lossy or entry.codec not in LEVELS:
        return lambda stored: stored
    promise = promise_for(field, entry)
    return lambda stored: moved(stored, promise)
