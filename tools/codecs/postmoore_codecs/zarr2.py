"""The numcodecs codec `postmoore`, which Zarr 2 arrays take as their compressor."""

import json
import struct
from contextlib import suppress
from typing import Any

from numcodecs.abc import Codec
from numcodecs.compat import ensure_bytes, ensure_ndarray, ndarray_copy

from postmoore_codecs import pack, unpack


class PackedCodec(Codec):  # type: ignore[misc]
    codec_id = "postmoore"

    def __init__(self, **options: Any) -> None:
        self.__dict__.update(options)  # where numcodecs looks for the configuration

    def encode(self, buf: Any) -> bytes:
        array = ensure_ndarray(buf)
        if not hasattr(buf, "dtype"):
            return pack(array, lossless=True)  # plain bytes are not numbers that may be rounded
        if not array.dtype.isnative:
            raise ValueError("writing a big-endian Zarr 2 array needs the whole postmoore package")
        # The caller reads what comes back in the order of its memory.
        return pack(array if array.flags.c_contiguous else array.T, **self.__dict__, rewritable=True)

    def decode(self, buf: Any, out: Any = None) -> Any:
        values = unpack(data := ensure_bytes(buf))
        # Zarr takes the bytes as they are, and the header says in which order it gave them.
        header = json.loads(data[9 : 9 + struct.unpack_from("<I", data, 5)[0]])
        return ndarray_copy(values.astype(header["dtype"], copy=False), out)


# Beside the whole package, both names must lead to its class, which also reads other projects' codecs.
with suppress(ModuleNotFoundError):
    from postmoore.compress.packed.numcodec import PackedCodec  # noqa: F401
