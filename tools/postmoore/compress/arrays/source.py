"""The parameters that say how to read a file of arrays. Light: they are part of the parameter models."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.models import AnyCase, Count, Params

_KINDS = {"f": "float", "i": "int", "u": "uint"}
DTYPES = {
    f"{letter}{bits}": f"{name}{bits}"
    for letter, name in _KINDS.items()
    for bits in (8, 16, 32, 64)
    if (letter, bits) != ("f", 8)
}
_OTHER_NAMES = {long: short for short, long in DTYPES.items()} | {
    "float": "f32",
    "single": "f32",
    "double": "f64",
}


def _dtype(value: object) -> str:
    name = str(value).strip().lower()
    name = _OTHER_NAMES.get(name, name)
    if name not in DTYPES:
        raise InputError(f"'{value}' is not a known type", fix=f"Sizes are in bits. {did_you_mean('', DTYPES)}")
    return name


def _shape(value: object) -> object:
    return re.split(r"\s*[xX×,*]\s*|\s+", str(value).strip("() ")) if isinstance(value, str | int) else value


Shape = Annotated[tuple[Annotated[Count, Field(ge=1)], ...], BeforeValidator(_shape)]


class ReadOptions(Params):
    shape: Shape | None = None
    """For raw binary: the axes, slowest first in C order, like 41x128x128."""
    dtype: Annotated[str, BeforeValidator(_dtype)] | None = None
    """For raw binary and CSV: f32, f64, i16, u8 and so on. Without it, the file's suffix, or f64 for CSV."""
    byte_order: Annotated[Literal["little", "big"], AnyCase] | None = None
    """For raw binary. Without it, little."""
    order: Annotated[Literal["c", "f"], AnyCase] | None = None
    """For raw binary: f where the first axis varies fastest, as in Fortran. Without it, c."""
    decimal: Annotated[Literal["point", "comma"], AnyCase] | None = None
    """For CSV: the decimal mark, where the file leaves it open."""
