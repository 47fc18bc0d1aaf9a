import numpy as np
from numpy.typing import NDArray

class Limits:
    def __init__(
        self,
        *,
        absolute: float | None = None,
        relative: float | None = None,
        relative_finest: float | None = None,
        digits: int | None = None,
        bits: int | None = None,
    ) -> None: ...
    def allowed_error(self, value: float) -> float: ...
    def allowed_errors(self, values: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def tightest(self, values: NDArray[np.float64]) -> tuple[float, float]: ...

class Summary:
    points: int
    violations: int
    lost: int
    worst_position: int | None
    max_abs_error: float
    max_rel_error: float | None
    rmse: float
    bias: float

class Tally:
    def __init__(self, limits: Limits) -> None: ...
    def add(self, values: NDArray[np.float64], errors: NDArray[np.float64], missing: NDArray[np.bool_]) -> None: ...
    def summary(self) -> Summary: ...
