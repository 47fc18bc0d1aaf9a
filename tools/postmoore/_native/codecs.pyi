from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def simplex_noise(out: _Array, shape: tuple[int, ...], frequency: float, octaves: int, seed: int) -> None: ...
def crc32(bytes: _Array, start: int) -> int: ...
