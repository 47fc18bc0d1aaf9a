"""The codecs' names. Each outside codec has a module with a `prepare(array, bounds)` that gives a `Setup`."""

from typing import Annotated

from pydantic import BeforeValidator

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.models import NAME

OUTSIDE_LOSSY = ("sz3", "zfp", "sperr", "bitround")
LOSSLESS = ("pcodec", "zstd", "lz4", "blosc")
OURS = ("predictive", "abstol", "sigbits")

# What `eval` runs where no codec is named.
NAMES = ("auto", *OURS, *OUTSIDE_LOSSY, *LOSSLESS)

# In `eval`, an outside codec's name means it as it comes, and with this ending under the guarantee.
GUARANTEED = "+guarantee"

# Byte planes: the fewest that keep the quality, or a number of bytes.
PLANES = ("planes", *(f"planes{kept}" for kept in range(2, 9)))

_CHAINS = ["ours"] + [
    name + stage for name in (*NAMES[1:], "predictive-fast", "delta", "none") for stage in ("", "+lz4", "+zstd")
]


def _one_of(names: list[str]) -> BeforeValidator:
    def check(value: object) -> str:
        name = str(value).lower().replace(" ", "")
        if name not in names:
            raise InputError(f"'{value}' is not known", fix=did_you_mean(name, names))
        return name

    return BeforeValidator(check)


Chain = Annotated[str, _one_of(["auto", *_CHAINS]), NAME]
Evaluated = Annotated[str, _one_of(["auto", *_CHAINS, *(name + GUARANTEED for name in OUTSIDE_LOSSY), *PLANES]), NAME]


def planes_kept(name: str | None) -> int | None:
    return int(name[-1]) if name and name in PLANES[1:] else None


def reference_of(name: str) -> str:
    """The codec's `prepare`. Codecs are imported one by one, so that a broken one harms no other."""
    if name in PLANES:
        return f"{__name__}.planes:prepare"
    if name in ("zstd", "lz4", "blosc"):
        return f"{__name__}.general:{name}"
    return f"{__name__}.{name if name in (*OUTSIDE_LOSSY, 'pcodec') else 'packed'}:prepare"
