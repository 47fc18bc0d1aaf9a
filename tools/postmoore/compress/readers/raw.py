"""Raw binary, which says nothing about itself."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np

from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.arrays.source import DTYPES, ReadOptions
from postmoore.compress.readers.cf import unnamed_dimensions
from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[tuple[list[Field], Ledger]]:
    name = options.dtype or path.suffix.lower()[1:]
    if options.shape is None or name not in DTYPES:
        # The name only gives a hint: sites differ in whether they list the fastest axis first or last.
        hint = re.search(r"\d+(x\d+)+", path.stem)
        example = f"--shape {hint[0] if hint else '41x128x128'} --dtype {name if name in DTYPES else 'f32'}"
        raise InputError("is raw binary, so it needs its shape and type", file=path, fix=f"Give them like {example}.")
    shape = options.shape
    dtype = np.dtype(DTYPES[name]).newbyteorder(">" if options.byte_order == "big" else "<")
    expected, size = math.prod(shape) * dtype.itemsize, path.stat().st_size
    if size != expected:
        cause = f"has {size:,} bytes, but {'x'.join(map(str, shape))} of {name} takes {expected:,}"
        raise InputError(cause, file=path, fix="Check --shape and --dtype.")
    order: Literal["C", "F"] = "F" if options.order == "f" else "C"
    yield [mapped_field(path, lambda: np.memmap(path, dtype, "r", shape=shape, order=order))], Ledger(path, ())


def mapped_field(path: Path, map_file: Callable[[], Array]) -> Field:
    """Maps the file anew for each slab, so that the pages already read do not count as this process's memory."""
    array = map_file()
    dimensions = unnamed_dimensions(array.ndim)
    return Field(path, "data", dimensions, array.shape, array.dtype, lambda index: np.array(map_file()[index]))
