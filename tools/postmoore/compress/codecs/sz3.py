"""SZ3 through pysz, with its default algorithm. The SZ3 in hdf5plugin loses NaN and exits on five axes."""

import numpy as np
from pysz import sz, szConfig, szErrorBoundMode

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Payload, Setup, folded, require_floats


def prepare(array: Array, bounds: Bounds) -> Setup:
    if array.dtype.name not in ("int32", "int64"):
        require_floats(array, "SZ3")
    data = folded(array, 4)

    def compress() -> Payload:
        config = szConfig()
        config.errorBoundMode = szErrorBoundMode.ABS
        config.absErrorBound = bounds.absolute
        return [sz.compress(data, config)[0].tobytes()]

    def decompress(payload: Payload) -> Array:
        values: Array = sz.decompress(np.frombuffer(bytearray(payload[0]), np.uint8), data.dtype, data.shape)[0]
        return values

    return Setup(compress, decompress, f"absolute bound {bounds.absolute:.6g}", data.shape)
