"""The quality metrics against SciPy and scikit-image, and byte planes against memcpy and the APLOD dissertation."""

import warnings
from functools import partial

import numpy as np
from pairs import print_figures, speedup
from peer_fields import fields_folder, peer_fields
from scipy import signal, stats
from scipy.cluster.vq import kmeans2
from skimage.metrics import structural_similarity

from postmoore._native import planes
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.planes.levels import join_values, split_values, widths_of
from postmoore.compress.readers import open_fields
from postmoore.compress.science.analyses import analyse
from postmoore.compress.science.criteria import TESTS, Thresholds
from postmoore.compress.science.steps import timeline_of
from postmoore.compress.science.verdicts import Steps

warnings.simplefilter("ignore")


def ours(timeline, original, returned):
    steps = Steps(timeline, original, timeline.names(timeline.field.whole))
    steps.scores(returned, TESTS, Thresholds())
    analyse(steps.values, steps.like_original(returned))


def peers(timeline, original, returned):
    """Along an axis wherever the peer can, and with its quicker, asymptotic p-value."""
    x, y = (timeline.as_steps(values).astype(float) for values in (original.values, returned))
    a, b, errors = x.reshape(len(x), -1), y.reshape(len(x), -1), y - x
    stats.pearsonr(a, b, axis=1)
    stats.ks_2samp(a, b, axis=1, method="asymp")
    relative = abs((b - a) / a)
    (relative > 1e-4).mean(axis=1)
    np.median(relative)
    for first, second in zip(x.reshape(-1, *x.shape[-2:]), y.reshape(-1, *x.shape[-2:]), strict=True):
        structural_similarity(first, second, data_range=np.ptp(first))
    stats.pearsonr(errors[..., 1:].ravel(), errors[..., :-1].ravel())
    centres = np.quantile(a, np.arange(0.05, 1, 0.1))
    for values, differenced in ((x, x), (y, errors)):
        signal.periodogram(values, window="hann")
        sum((np.diff(differenced, axis=axis) ** 2).sum() for axis in range(1, x.ndim))
        np.histogram(values, 100, (a.min(), a.max()))
        stats.describe(values, axis=None)
        kmeans2(values.ravel(), centres, iter=20, minit="matrix")


def metrics():
    for file, name in (("a1b_north_america.nc", "air_temperature"), ("theta_colpex.nc", "air_potential_temperature")):
        with open_fields(fields_folder() / file, ReadOptions()) as fields:
            timeline, original = timeline_of(fields[name], fields, None), fields[name].read_all()
        case, shape = (timeline, original, np.round(original.values * 32) / 32), "x".join(map(str, fields[name].shape))
        gain = speedup(partial(ours, *case), partial(peers, *case))
        yield f"All quality metrics on {shape}: times faster than SciPy and scikit-image", gain, "above 1"


def plane_speeds():
    for dtype, split in (("f8", (2, 1, 1, 4)), ("f8", (2, 1, 1, 1, 1, 1, 1)), ("f4", (2, 1, 1))):
        values = np.random.default_rng(0).standard_normal(2**28 // sum(split), dtype)
        words, widths = values.view(f"u{values.itemsize}"), widths_of(split, sum(split))
        cut, back = np.ones(values.nbytes, np.uint8), np.ones_like(words)
        copy = partial(np.copyto, back, words)
        apart = speedup(partial(planes.split_planes, words, widths, cut), copy, pairs=31)
        together = speedup(partial(planes.join_planes, cut, widths, back), copy, pairs=31)
        what = f"{values.dtype} as {','.join(map(str, split))} against memcpy ({2**28 / apart.top / 1e9:.1f} GB/s)"
        yield f"Byte planes, 256 MiB of {what}", f"split {apart}, reassembly {together}", "0.5"


def plane_errors():
    doubles = np.concatenate([values.ravel() for _, values in peer_fields() if values.dtype == "f8"])
    for kept, published in ((2, "1.02% to 1.08%"), (3, "0.00415% to 0.00424%"), (4, "1.62e-5% to 1.66e-5%")):
        widths, back = widths_of([kept], kept), np.empty_like(doubles)
        join_values(split_values(doubles, None, widths)[0], widths, [], back)
        median = np.nanmedian(abs(back / doubles - 1))
        yield (
            f"Median error of {kept} bytes, on the real float64 fields",
            f"{100 * median:.3g}%",
            f"Jenkins: {published}",
        )


print_figures([*metrics(), *plane_speeds(), *plane_errors()])
