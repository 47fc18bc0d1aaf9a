"""The bits that hold real information (Klöwer et al., 2021): those that tell something of the same bit next door."""

from collections.abc import Iterable
from statistics import NormalDist

import numpy as np
from scipy.special import entr

from postmoore.compress.arrays.field import Array, Slab

_CONFIDENCE = 0.99
# As in CDO and xbitinfo, what the last bits seem to tell is taken for the level of noise.
_LAST_BITS, _ABOVE_THEM = 4, 1.5
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.int64)


def _words(values: Array) -> Array:
    """With a sign and a size for the exponent. A biased one flips all its bits between 1 and 2."""
    kind, about = np.dtype(f"u{values.itemsize}").type, np.finfo(values.dtype)
    words, field = values.view(kind), kind(2**about.nexp - 1) << kind(about.nmant)
    exponent = ((words & field) >> kind(about.nmant)).astype(np.int32) - (about.maxexp - 1)
    signed = np.abs(exponent) | (exponent < 0) << (about.nexp - 1)
    result: Array = words & ~field | signed.astype(kind) << kind(about.nmant)
    return result


def _ones(words: Array) -> Array:
    """How often each bit is set, the sign first."""
    columns = words.view(np.uint8).reshape(-1, words.itemsize).T[::-1]
    return np.concatenate([np.bincount(column, minlength=256) @ _BITS_OF_BYTE for column in columns])


def _entropy(*shares: Array) -> Array:
    total: Array = sum(map(entr, shares)) / np.log(2)
    return total


def kept_bits(slabs: Iterable[Slab], dtype: np.dtype[np.floating], share: float) -> int:
    """The fewest mantissa bits that hold that share of the information, between neighbours along the last axis."""
    about, counts, pairs = np.finfo(dtype), np.zeros((3, 8 * dtype.itemsize)), 0
    for values, missing in slabs:
        words, missing = (np.atleast_1d(np.squeeze(each)) for each in (_words(values.astype(dtype)), missing))
        are_valid = ~(missing[..., :-1] | missing[..., 1:])
        first, second = words[..., :-1][are_valid], words[..., 1:][are_valid]
        counts, pairs = counts + [_ones(first), _ones(second), _ones(first & second)], pairs + first.size  # noqa: RUF005
    if not pairs:
        return int(about.nmant)
    one, other, both = counts
    joint = _entropy(*(count / pairs for count in (both, one - both, other - both, pairs - one - other + both)))
    information = _entropy(one / pairs, 1 - one / pairs) + _entropy(other / pairs, 1 - other / pairs) - joint
    # So much is found by chance in so many random bits.
    chance = np.array(min(1.0, 0.5 + NormalDist().inv_cdf((1 + _CONFIDENCE) / 2) / (2 * pairs**0.5)))
    information[information <= 1 - _entropy(chance, 1 - chance)] = 0
    information[information <= _ABOVE_THEM * information[-_LAST_BITS:].max()] = 0
    total = information.cumsum()
    if not total[-1]:
        return int(about.nmant)
    return max(1, int(np.argmax(total >= share * total[-1])) - about.nexp)
