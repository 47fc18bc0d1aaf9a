"""The outside codecs, as they come. Each module has a `prepare(array, bounds)` that gives a `Setup`."""

from typing import Literal, get_args

CodecName = Literal["sz3", "zfp", "sperr", "bitround", "pcodec", "zstd", "lz4", "blosc"]
NAMES: tuple[str, ...] = get_args(CodecName)
LOSSLESS = ("pcodec", "zstd", "lz4", "blosc")


def reference_of(name: str) -> str:
    """The codec's `prepare`. Codecs are imported one by one, so that a broken one harms no other."""
    return f"{__name__}.general:{name}" if name in ("zstd", "lz4", "blosc") else f"{__name__}.{name}:prepare"
