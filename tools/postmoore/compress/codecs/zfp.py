"""zfp through zfpy, in its fixed-accuracy mode, or reversible where no error is allowed."""

import zfpy

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Setup, folded, require_floats


def prepare(array: Array, bounds: Bounds) -> Setup:
    # The accuracy mode is not defined for integers.
    is_reversible = bounds.absolute == 0 or array.dtype.name in ("int32", "int64")
    if array.dtype.name not in ("int32", "int64"):
        require_floats(array, "zfp")
    data = folded(array, 4)
    mode = {} if is_reversible else {"tolerance": bounds.absolute}
    return Setup(
        compress=lambda: [zfpy.compress_numpy(data, **mode)],
        decompress=lambda payload: zfpy.decompress_numpy(payload[0]),
        settings="reversible" if is_reversible else f"accuracy {bounds.absolute:.6g}",
        shape=data.shape,
    )
