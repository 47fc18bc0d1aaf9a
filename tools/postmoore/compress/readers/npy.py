"""NumPy's .npy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from postmoore.compress.arrays.field import Field
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers.cf import NOT_NUMERIC, is_numeric
from postmoore.compress.readers.raw import mapped_field
from postmoore.core.ledger import Ledger


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[tuple[list[Field], Ledger]]:
    field = mapped_field(path, lambda: np.lib.format.open_memmap(path, mode="r"))
    ledger = Ledger(path, [1], "array")
    if is_numeric(field):
        ledger.take(1)
    else:
        ledger.leave_out(1, NOT_NUMERIC)
    # Saving to an open file twice puts one array after the other.
    end = np.lib.format.open_memmap(path, mode="r").offset + field.stored_bytes
    if rest := path.stat().st_size - end:
        ledger.leave_out(f"at byte {end}", f"{rest:,} bytes after the first array")
    yield [field] * is_numeric(field), ledger
