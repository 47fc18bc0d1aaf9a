"""Runs one codec on one array in a process of its own, and measures it."""

import ctypes
import mmap
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds
from postmoore.compress.isolation import isolated
from postmoore.core import registry
from postmoore.core.statistics import time_repeatedly


@dataclass(frozen=True)
class Trial:
    settings: str
    shape: tuple[int, ...] | None
    compressed_bytes: int
    compress_s: list[float]
    decompress_s: list[float]
    peak_memory_bytes: int | None


def run_trial(codec: str, array: Array, bounds: Bounds, samples: int, time_limit_s: float) -> tuple[Trial, Array]:
    """`codec` is a `module:function`. Gives its figures and the array as it came back, or raises RunError."""
    registry.function(codec)  # imported once here, not in every child
    returned = np.frombuffer(mmap.mmap(-1, array.nbytes), array.dtype).reshape(array.shape)
    return isolated(lambda: _measure(codec, array, bounds, samples, returned), time_limit_s), returned


def _measure(codec: str, array: Array, bounds: Bounds, samples: int, returned: Array) -> Trial:
    setup = registry.function(codec)(array, bounds)
    before = _reset_peak_memory()
    payload = setup.compress()
    values = setup.decompress(payload)
    after = _memory()
    if values.dtype != array.dtype or values.size != array.size:
        raise ValueError(f"it returned {values.size} values of {values.dtype}")
    returned[...] = values.reshape(array.shape)
    del values
    # Library code that was paged in meanwhile is not memory that the codec took.
    peak = max(0, after["VmHWM"] - before["VmRSS"] - (after["RssFile"] - before["RssFile"])) if before else None
    return Trial(
        settings=setup.settings() if callable(setup.settings) else setup.settings,
        shape=setup.shape,
        compressed_bytes=sum(map(len, payload)),
        compress_s=time_repeatedly(setup.compress, samples),
        decompress_s=time_repeatedly(lambda: setup.decompress(payload), samples),
        peak_memory_bytes=peak,
    )


def _reset_peak_memory() -> dict[str, int]:
    """Empty where the system cannot do it. A child's `ru_maxrss` would start from its parent's size."""
    # Freed memory that the allocator still holds would let the codec grow unseen.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return {}
    return _memory()


def _memory() -> dict[str, int]:
    status = Path("/proc/self/status")
    lines = re.findall(r"(\w+):\s+(\d+) kB", status.read_text()) if status.exists() else []
    return {name: 1024 * int(size) for name, size in lines}
