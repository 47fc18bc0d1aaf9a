from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def split_planes(words: NDArray[Any], widths: Sequence[int], out: NDArray[Any]) -> bool: ...
def join_planes(bytes: NDArray[Any], widths: Sequence[int], out: NDArray[Any]) -> None: ...
