"""NumPy's .npy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from postmoore.compress.field import Field
from postmoore.compress.readers.cf import is_numeric
from postmoore.compress.readers.raw import mapped_field
from postmoore.compress.source import ReadOptions


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[list[Field]]:
    field = mapped_field(path, lambda: np.lib.format.open_memmap(path, mode="r"))
    yield [field] if is_numeric(field) else []
