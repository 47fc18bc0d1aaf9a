"""Checks every point that came back against the original, in float64, a piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from postmoore._native import compress as native
from postmoore.compress.arrays.field import Array, Field, Slab
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.codecs.contract import Bounds

_PIECE_POINTS = 2**18


@dataclass(frozen=True)
class Survey:
    """What is known of the original before any codec runs."""

    valid_points: int
    low: float  # of the valid points; zero without any
    high: float
    absolute_bound: float | None
    limits: native.Limits
    bounds: Bounds


def _pieces(*arrays: Array) -> Iterator[list[Array]]:
    for start in range(0, arrays[0].size, _PIECE_POINTS):
        yield [array.reshape(-1)[start : start + _PIECE_POINTS] for array in arrays]


def limits_of(quality: Quality, low: float, high: float) -> native.Limits:
    return native.Limits(
        absolute=quality.absolute_bound(low, high),
        relative=quality.rel_tol,
        relative_finest=quality.rel_finest,
        digits=quality.digits,
        bits=quality.bits,
    )


def survey(original: Slab, quality: Quality) -> Survey:
    count, extremes, has_nan = 0, [], False
    for values, missing in _pieces(*original):
        valid = values[~missing]
        count += valid.size
        extremes += [valid.min().item(), valid.max().item()] if valid.size else []
        has_nan = has_nan or bool(np.isnan(values[missing]).any())
    low, high = min(extremes, default=0), max(extremes, default=0)
    absolute = quality.absolute_bound(low, high)
    limits = limits_of(quality, low, high)
    tightest = [limits.tightest(values[~missing].astype(np.float64)) for values, missing in _pieces(*original)]
    smallest, per_leading_bit = (min(column) for column in zip(*tightest, strict=True))
    bounds = Bounds(smallest if math.isfinite(smallest) else 0.0, per_leading_bit, has_nan)
    return Survey(count, low, high, absolute, limits, bounds)


def survey_field(field: Field, quality: Quality) -> Survey:
    """Only the range and the limits that follow from it, of a field that may not fit in memory."""
    count, extremes = 0, []
    for values, missing in map(field.read, field.slabs()):
        count += (valid := values[~missing]).size
        extremes += [valid.min().item(), valid.max().item()] if valid.size else []
    low, high = min(extremes, default=0), max(extremes, default=0)
    return Survey(count, low, high, quality.absolute_bound(low, high), limits_of(quality, low, high), Bounds(0, 0))


def psnr_db(span: float, rmse: float) -> float:
    return 20 * (math.log10(span) - math.log10(rmse))


def errors_of(values: Array, returned: Array) -> Array:
    """Returned minus original. Integers are subtracted first, as float64 cannot hold all 64-bit ones."""
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore", over="ignore"):
            return np.subtract(returned, values, dtype=np.float64)
    distance = (np.maximum(values, returned) - np.minimum(values, returned)).view(f"u{values.itemsize}")
    return np.where(returned < values, -distance.astype(np.float64), distance)


def compare(original: Slab, returned: Array, found: Survey) -> tuple[dict[str, float], dict[str, str]]:
    """The metrics, and labels that say what went wrong."""
    tally, damaged, zeros, outside = native.Tally(found.limits), 0, 0, 0
    for values, missing, back in _pieces(*original, returned):
        with np.errstate(invalid="ignore"):
            tally.add(values.astype(np.float64), errors_of(values, back), missing)
        zeros += int(np.count_nonzero((values == 0) & (back != 0) & ~missing))
        outside += int(np.count_nonzero(((back < found.low) | (back > found.high)) & ~missing))
        before, after = values[missing], back[missing]
        damaged += int(np.count_nonzero((before != after) & ~(np.isnan(before) & np.isnan(after))))
    summary = tally.summary()
    metrics: dict[str, float | None] = {"zeros_changed": zeros, "out_of_range": outside} | {
        "bound_violations": summary.violations,
        "damaged_special_values": damaged,
    }
    # Where valid points were lost, figures over the rest would flatter the codec.
    if summary.points and not summary.lost:
        metrics |= {name: getattr(summary, name) for name in ("max_abs_error", "max_rel_error", "rmse", "bias")}
        if summary.rmse > 0 and found.high > found.low:
            metrics["psnr_db"] = psnr_db(found.high - found.low, summary.rmse)
    labels = {}
    if summary.worst_position is not None:
        index = np.unravel_index(summary.worst_position, returned.shape)
        value = original.values[index]
        labels["worst_point"] = (
            f"[{', '.join(map(str, index))}]: {value!s} came back as {returned[index]!s}, "
            f"where {found.limits.allowed_error(float(value)):.6g} is allowed"
        )
    return {name: value for name, value in metrics.items() if value is not None and math.isfinite(value)}, labels
