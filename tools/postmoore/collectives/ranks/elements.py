"""The elements that a benchmark sends, and the results that must come back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from postmoore.collectives.ranks.job import Benchmark

LOCATING = ("minloc", "maxloc")
STRUCT_BYTES = 32

# A prime, so that data which lands at a wrong offset differs from the right data.
_PERIOD = 61
_UFUNCS: dict[str, np.ufunc] = {"sum": np.add, "min": np.minimum, "max": np.maximum}
_UFUNCS |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def element_type(benchmark: Benchmark) -> np.dtype[Any]:
    if benchmark.op in LOCATING:
        return np.dtype([("value", benchmark.datatype), ("rank", "int32")], align=True)
    return np.dtype(benchmark.datatype)


def smallest_bytes(benchmark: Benchmark) -> int:
    """Every size is a multiple of this."""
    return STRUCT_BYTES if benchmark.layout == "struct" else element_type(benchmark).itemsize


def contributions(benchmark: Benchmark, ranks: int) -> NDArray[Any]:
    """A short row for each rank, to be repeated to any length. Sums of these are exact in any order."""
    random, dtype = np.random.default_rng(0), element_type(benchmark)
    exact_up_to = 127 if benchmark.datatype == "int8" else 2**24
    values = random.integers(1, min(100, max(1, exact_up_to // ranks)) + 1, (ranks, _PERIOD))
    values[exact_up_to:] = 0
    if benchmark.op in ("and", "or"):
        # One rank decides each element. With dense bits, many ranks would give all zeros or all ones.
        decides = random.integers(0, ranks, _PERIOD) == np.arange(ranks)[:, None]
        values = np.where(decides, values, 127 if benchmark.op == "and" else 0)
    if benchmark.op not in LOCATING:
        return values.astype(dtype)
    pairs = np.zeros(values.shape, dtype)
    pairs["value"], pairs["rank"] = values, np.arange(ranks)[:, None]
    return pairs


def reduced(rows: NDArray[Any], op: str) -> NDArray[Any]:
    if op not in LOCATING:
        return np.asarray(_UFUNCS[op].reduce(rows, axis=0), rows.dtype)
    # Of equal values NumPy takes the first, and MPI the lowest rank.
    winners = (np.argmin if op == "minloc" else np.argmax)(rows["value"], axis=0)
    return np.asarray(rows[winners, np.arange(rows.shape[1])])


def repeated(row: NDArray[Any], count: int) -> NDArray[Any]:
    return np.tile(row, -(-count // len(row)))[:count]


def order_sensitive(datatype: str, rank: int, count: int) -> NDArray[Any]:
    """Floats of many magnitudes, whose sum changes with the order of addition."""
    random, length = np.random.default_rng([1, rank]), min(count, 4099)
    return repeated((random.standard_normal(length) * 10 ** random.uniform(-2, 2, length)).astype(datatype), count)
