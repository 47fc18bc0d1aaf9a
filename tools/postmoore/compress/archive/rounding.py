"""The loss that needs no special reader: each value moves to a number with many trailing zero bits."""

from collections.abc import Callable

import numpy as np

from postmoore.compress.archive.plan import LEVELS, Entry
from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.packed.promise import moved, promise_for


def to_coarsest_grid(values: Array, allowed: Array) -> Array:
    """The step is the largest power of two whose half is allowed. For `bits` this is BitRound, with ties to even."""
    exponents = np.frexp(allowed)[1]
    rounded: Array = np.ldexp(np.rint(np.ldexp(values, -exponents)), exponents)
    return rounded + 0.0  # makes every zero positive, as their signs would only be noise to store


def rounder(field: Field, entry: Entry) -> Callable[[Array], Array]:
    """From stored values to those that the entry's codec is given."""
    if not entry.is_lossy or entry.codec not in LEVELS:
        return lambda stored: stored
    promise, finish = promise_for(field, entry)
    return lambda stored: moved(stored, promise, finish, to_coarsest_grid)
