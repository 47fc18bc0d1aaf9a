"""The SHARP paper's two tables of latency."""

from collections.abc import Iterator
from typing import Any

from postmoore.core.records import Result, timing

_QUARTILES = {"min": "Minimum", "q1": "Lower quartile", "median": "Median", "q3": "Upper quartile", "max": "Maximum"}
SPREADS = {
    f"{over}_{name}_s": timing(f"{label} over {over}s")
    for over in ("call", "rank")
    for name, label in _QUARTILES.items()
}

# 127 nodes of one rank. By path and size, in microseconds: the mean, and then `SPREADS`.
_TABLE_1 = {
    ("sharp", 4): (2.39, 2.38, 2.39, 2.39, 2.40, 2.41, 2.16, 2.35, 2.37, 2.41, 13.49),
    ("sharp", 8): (2.39, 2.37, 2.38, 2.39, 2.39, 2.40, 2.14, 2.35, 2.37, 2.41, 2.78),
    ("sharp", 16): (2.41, 2.40, 2.40, 2.41, 2.41, 2.42, 2.20, 2.37, 2.39, 2.43, 2.90),
    ("sharp", 32): (2.47, 2.47, 2.48, 2.48, 2.48, 2.49, 2.26, 2.45, 2.47, 2.50, 3.02),
    ("sharp", 64): (2.55, 2.55, 2.55, 2.56, 2.56, 2.57, 2.26, 2.52, 2.55, 2.57, 3.00),
    ("sharp", 128): (2.76, 2.75, 2.76, 2.76, 2.76, 2.77, 2.44, 2.72, 2.74, 2.77, 10.30),
    ("sharp", 256): (3.52, 3.51, 3.51, 3.52, 3.52, 3.53, 3.04, 3.48, 3.51, 3.54, 7.37),
    ("sharp", 512): (4.10, 4.07, 4.07, 4.07, 4.10, 4.25, 3.63, 4.05, 4.08, 4.14, 10.70),
    ("sharp", 1024): (5.19, 5.11, 5.15, 5.18, 5.21, 5.32, 4.68, 5.07, 5.15, 5.28, 7.70),
    ("sharp", 2048): (7.55, 7.52, 7.54, 7.55, 7.56, 7.58, 5.61, 7.22, 7.51, 7.80, 16.65),
    ("sharp", 4096): (12.34, 12.30, 12.33, 12.34, 12.35, 12.39, 10.38, 11.54, 11.99, 13.06, 17.27),
    ("host", 4): (5.09, 4.99, 5.07, 5.09, 5.10, 5.13, 2.34, 4.74, 4.88, 5.13, 12.69),
    ("host", 8): (5.18, 5.11, 5.18, 5.18, 5.19, 5.21, 2.51, 4.83, 4.98, 5.20, 15.49),
    ("host", 16): (5.26, 5.20, 5.25, 5.26, 5.28, 5.31, 2.48, 4.91, 5.05, 5.27, 16.15),
    ("host", 32): (5.32, 5.26, 5.31, 5.32, 5.33, 5.38, 2.48, 4.97, 5.11, 5.36, 13.64),
    ("host", 64): (5.98, 5.72, 5.98, 6.00, 6.00, 6.04, 2.70, 5.65, 5.80, 6.01, 18.38),
    ("host", 128): (6.43, 6.17, 6.43, 6.44, 6.45, 6.51, 3.23, 6.10, 6.27, 6.50, 13.66),
    ("host", 256): (7.55, 7.38, 7.54, 7.57, 7.58, 7.62, 4.19, 7.29, 7.42, 7.63, 16.36),
    ("host", 512): (9.16, 8.96, 9.14, 9.17, 9.19, 9.22, 4.05, 8.93, 9.04, 9.21, 24.66),
    ("host", 1024): (18.49, 16.24, 17.36, 18.27, 19.60, 20.52, 11.38, 17.33, 18.67, 19.52, 31.69),
    ("host", 2048): (33.47, 31.33, 32.56, 33.60, 34.27, 36.89, 28.83, 32.48, 33.49, 34.25, 50.40),
    ("host", 4096): (45.99, 42.60, 45.10, 46.06, 46.80, 49.49, 39.15, 44.99, 45.95, 46.89, 58.68),
}
# Communicators of 8 ranks. By size and outstanding operations in all and for each: the mean for 1, 2, 4 and 8 at once.
_TABLE_2: dict[tuple[int, int, int], tuple[float | None, ...]] = {
    (8, 8, 1): (2.24, 2.263, 2.260, None),
    (8, 16, 1): (2.210, 2.253, 2.260, 2.238),
    (8, 32, 2): (2.210, 2.245, 2.250, 2.236),
    (2048, 32, 2): (11.890, 11.990, 12.154, 14.991),
    (2048, 64, 4): (7.695, 7.783, 8.374, 12.229),
    (2048, 128, 8): (5.495, 5.533, 6.710, 10.351),
}
_ASKED = {"collective": "allreduce", "datatype": "float32", "op": "sum", "buffer": "host", "statistic": "mean"}


def published() -> Iterator[Result]:
    for (path, size), figures in _TABLE_1.items():
        params: dict[str, Any] = _ASKED | {"ranks": 127, "nodes": 127, "message_bytes": size, "offload": path}
        metrics = dict(zip(["latency_s", *SPREADS], map(_seconds, figures), strict=True))
        yield Result(params=params, labels={"table": 1, "ran_on": path}, metrics=metrics)
    for (size, total, osts), means in _TABLE_2.items():
        for count, mean in zip((1, 2, 4, 8), means, strict=True):
            params = _ASKED | {"ranks": 8 * count, "nodes": 8, "message_bytes": size, "offload": "sharp"}
            params |= {"communicators": count if count > 1 else None, "osts": osts, "total_osts": total}
            if mean is None:
                yield Result(status="skipped", message="the paper's run lacked resources", params=params)
            else:
                yield Result(
                    params=params, labels={"table": 2, "ran_on": "sharp"}, metrics={"latency_s": _seconds(mean)}
                )


def _seconds(microseconds: float) -> float:
    return float(f"{microseconds}e-6")
