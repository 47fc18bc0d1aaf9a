import numpy as np
from numpy.typing import NDArray

class Step:
    @staticmethod
    def call(
        name: str,
        address: int,
        *,
        buffer: int,
        result: int,
        count: int,
        counts: int,
        datatype: int,
        op: int,
        peer: int,
        comm: int,
    ) -> Step: ...
    @staticmethod
    def spin(seconds: float) -> Step: ...
    @staticmethod
    def copy(
        blocks: list[tuple[int, int]], period: int, repeats: int, spread: int, packed: int, unpack: bool
    ) -> Step: ...

def time(clock: int, handle_bytes: int, before: list[Step], timed: list[Step], passes: int) -> NDArray[np.float64]: ...
