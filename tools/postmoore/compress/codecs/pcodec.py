"""pcodec, a lossless codec for sequences of numbers."""

import numpy as np
from pcodec import DEFAULT_COMPRESSION_LEVEL, ChunkConfig, standalone

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Setup


def prepare(array: Array, bounds: Bounds) -> Setup:
    config = ChunkConfig(enable_8_bit=True)
    return Setup(
        compress=lambda: [standalone.simple_compress(array.reshape(-1), config)],
        decompress=lambda payload: np.asarray(standalone.simple_decompress(payload[0])),
        settings=f"level {DEFAULT_COMPRESSION_LEVEL}",
    )
