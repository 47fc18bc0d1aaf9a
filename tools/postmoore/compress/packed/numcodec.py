"""The packed format as the numcodecs codec `postmoore`, which Zarr 2 arrays take as their compressor."""

from typing import Any

from numcodecs.abc import Codec
from numcodecs.compat import ensure_ndarray, ndarray_copy

from postmoore.compress.packed.api import PackOptions, pack, unpack
from postmoore.compress.packed.grid import pack_on_grid
from postmoore.core.models import validate


class PackedCodec(Codec):  # type: ignore[misc]
    codec_id = "postmoore"

    def __init__(self, **options: Any) -> None:
        validate(PackOptions, options)
        self.__dict__.update(options)  # where numcodecs looks for the configuration

    def encode(self, buf: Any) -> bytes:
        array = ensure_ndarray(buf)
        if array.dtype == "u1" and array.ndim == 1 and not hasattr(buf, "dtype"):
            return pack(array, lossless=True)  # plain bytes are not numbers that may be rounded
        # The caller reads what comes back in the order of its memory.
        return pack_on_grid(
            array.T if array.flags.f_contiguous and not array.flags.c_contiguous else array, self.__dict__
        )

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(unpack(buf), out)
