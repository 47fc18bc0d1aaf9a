"""What analyses feel of an error. Both arrays are float64 steps, with NaN at the original's missing points."""

import math

import numpy as np

from postmoore.compress.arrays.field import Array

BINS = 100
CLUSTERS = 10
LLOYD_ROUNDS = 20

# Wavenumbers with less than this share of the strongest one's power hold only the transform's rounding.
_FAINTEST_POWER = 1e-24


def analyse(original: Array, returned: Array) -> dict[str, float]:
    """A figure that is not defined, such as the skewness of a constant, is absent. So are all if a point was lost."""
    valid = ~np.isnan(original)
    gaps = None if valid.all() else ~valid
    before, after = (each.reshape(-1) if gaps is None else each[valid] for each in (original, returned))
    if not before.size or not np.isfinite(after).all():
        return {}
    with np.errstate(all="ignore"):
        errors, sorted_before, sorted_after = returned - original, np.sort(before), np.sort(after)
        found = {
            "median_rel_error": _median_relative(before, after),
            "error_autocorrelation": _autocorrelation(errors, gaps),
            "spectrum_error": _spectrum_error(original, returned, gaps),
            "gradient_error": _gradient_error(original, errors, gaps),
            "histogram_change_percent": 100 * _histogram_change(sorted_before, sorted_after),
            "kmeans_change_percent": 100 * _kmeans_change(before, after, sorted_before, sorted_after),
        }
        old, new = _moments(before), _moments(after)
        found["mean_shift"] = (after - before).mean() / old[0]
        found |= {"deviation_change": new[0] / old[0] - 1, "skewness_change": new[1] - old[1]}
        found["kurtosis_change"] = new[2] - old[2]
    return {name: float(value) for name, value in found.items() if math.isfinite(value)}


def _dot(first: Array, second: Array) -> np.float64:
    """Not BLAS, whose threads would disturb timings nearby."""
    return np.float64(np.einsum("i,i", first.reshape(-1), second.reshape(-1)))


def _median_relative(before: Array, after: Array) -> float:
    shares = np.abs((after - before) / before)[before != 0]
    shares.sort()  # quicker than a partition
    return float(shares[[(shares.size - 1) // 2, shares.size // 2]].mean()) if shares.size else math.nan


def _autocorrelation(errors: Array, gaps: Array | None) -> float:
    """Of neighbours along the fastest axis."""
    left, right = errors[..., :-1], errors[..., 1:]
    if gaps is not None:
        both = ~(gaps[..., :-1] | gaps[..., 1:])
        left, right = left[both], right[both]
    if left.size < 2:
        return math.nan
    left, right = left - left.mean(), right - right.mean()
    return float(_dot(left, right) / np.sqrt(_dot(left, left)) / np.sqrt(_dot(right, right)))


def _power(values: Array, gaps: Array | None) -> Array:
    """Summed over the rows along the fastest axis, each without its mean, zero at its gaps, and Hann-windowed."""
    rows = values.reshape(-1, values.shape[-1])
    if gaps is None:
        anomalies = rows - rows.mean(axis=1, keepdims=True)
    else:
        holes = gaps.reshape(rows.shape)
        anomalies = np.where(holes, 0, rows)
        anomalies -= anomalies.sum(axis=1, keepdims=True) / (~holes).sum(axis=1, keepdims=True)
        anomalies[holes] = 0
    anomalies *= np.hanning(rows.shape[1] + 1)[:-1]
    parts = np.fft.rfft(anomalies).view(np.float64)
    power: Array = np.einsum("ij,ij->j", parts, parts).reshape(-1, 2).sum(axis=1)[1:]
    return power


def _spectrum_error(original: Array, returned: Array, gaps: Array | None) -> float:
    before, after = _power(original, gaps), _power(returned, gaps)
    present = before > _FAINTEST_POWER * before.max(initial=0)
    return float(np.abs(after[present] / before[present] - 1).max()) if present.any() else math.nan


def _gradient_error(original: Array, errors: Array, gaps: Array | None) -> float:
    """Of the differences between valid neighbours, along every axis of a step."""

    def energy(values: Array) -> np.float64:
        total = np.float64(0)
        for axis in range(1, values.ndim):
            differences = np.diff(values, axis=axis)
            if gaps is not None:
                differences[np.isnan(differences)] = 0
            total += _dot(differences, differences)
        return total

    return float(np.sqrt(energy(errors) / energy(original)))


def _histogram_change(before: Array, after: Array) -> float:
    """Total variation over equal bins of the original's range. Values beyond it fall into the outer bins."""
    edges = np.linspace(before[0], before[-1], BINS + 1)[1:-1]
    old, new = (np.diff(np.searchsorted(each, edges), prepend=0, append=each.size) for each in (before, after))
    return float(np.abs(new - old).sum() / 2 / before.size)


def _moments(values: Array) -> tuple[np.float64, np.float64, np.float64]:
    """Standard deviation, skewness and kurtosis."""
    scores = values - values.mean()
    deviation = np.sqrt(_dot(scores, scores) / values.size)
    scores /= deviation
    squares = scores * scores
    return deviation, _dot(squares, scores) / values.size, _dot(squares, squares) / values.size


def first_centres(ordered: Array) -> Array:
    return np.unique(ordered[((np.arange(CLUSTERS) + 0.5) / CLUSTERS * ordered.size).astype(int)])


def _labels(values: Array, ordered: Array, centres: Array) -> Array:
    """Lloyd's rounds. In one dimension a cluster is a run of the sorted values, so a round needs only their sums."""
    sums = np.concatenate([[0], np.cumsum(ordered - ordered[0])])
    for _ in range(LLOYD_ROUNDS):
        borders = (centres[:-1] + centres[1:]) / 2
        ends = np.concatenate([[0], np.searchsorted(ordered, borders, side="right"), [ordered.size]])
        sizes = np.diff(ends)
        centres = np.where(sizes > 0, ordered[0] + np.diff(sums[ends]) / sizes, centres)
    labels = np.zeros(values.size, np.uint8)
    for border in borders:
        labels += (values > border).view(np.uint8)
    return labels


def _kmeans_change(before: Array, after: Array, sorted_before: Array, sorted_after: Array) -> float:
    centres = first_centres(sorted_before)
    changed = _labels(before, sorted_before, centres) != _labels(after, sorted_after, centres)
    return float(np.count_nonzero(changed) / before.size)
