"""The synthetic patterns and mutators of SCIL (Kunkel, Novikova and Betke, 2017), from the paper's description."""

import functools
import math

import numpy as np

from postmoore._native import codecs as native
from postmoore.compress.arrays.field import Array
from postmoore.compress.arrays.source import DTYPES
from postmoore.compress.codecs.contract import folded
from postmoore.compress.synthetic.params import GenerateParams


def generate(params: GenerateParams, seed: int) -> Array:
    # A mutator makes a coarser grid, and blows each of its values up.
    coarse = tuple(math.ceil(length / params.block) for length in params.shape)
    knots = tuple(math.ceil((length - 1) / params.interpolate) + 1 for length in coarse)
    values = _pattern(params, knots, seed)
    low, high = float(values.min()), float(values.max())
    values -= low
    values *= (params.max - params.min) / (high - low) if high > low else 0
    values += params.min
    for axis, length in enumerate(coarse) if params.interpolate > 1 else ():
        left, part = np.divmod(np.arange(length), params.interpolate)
        share = (part / params.interpolate).reshape(-1, *[1] * (len(coarse) - axis - 1))
        before, after = (values.take(left + step, axis, mode="clip") for step in (0, 1))
        values = before + share * (after - before)
    values = np.clip(values, params.min, params.max, out=values).astype(DTYPES[params.dtype])
    for axis, length in enumerate(params.shape) if params.block > 1 else ():
        values = values.take(np.arange(length) // params.block, axis)
    return values


def _pattern(params: GenerateParams, shape: tuple[int, ...], seed: int) -> Array:
    """On any scale."""
    random = np.random.default_rng(seed)
    axes = np.ix_(*(np.arange(length) / length for length in shape))
    if params.pattern == "random":
        return random.random(shape)
    values = np.zeros(shape)
    if params.pattern == "simplex":
        padded = (1, 1, *folded(values, 3).shape)[-3:]
        native.simplex_noise(values.reshape(-1), padded, params.frequency, params.octaves, seed % 2**31)
    elif params.pattern == "steps":
        values += functools.reduce(np.add, np.ix_(*map(np.arange, shape))) % params.steps
    elif params.pattern == "sin":
        for axis in axes:
            values += sum(
                np.sin(2 * np.pi * params.frequency * 2**octave * axis) / 2**octave for octave in range(params.octaves)
            )
    elif params.pattern == "poly4":
        for axis in axes:
            values += np.polynomial.chebyshev.chebval(2 * axis - 1, random.uniform(-1, 1, params.poly_degree + 1))
    return values
