"""The quality that a user asks for. Light: it is part of the parameter models."""

import math
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from postmoore.core.models import Count, Number, OneOrMore, Params
from postmoore.core.units import parse_quantity

Tolerance = Annotated[Number, Field(gt=0)]
LIMITS = ("abs_tol", "range_tol", "rel_tol", "rel_finest", "digits", "bits", "lossless")
NO_QUALITY = (
    "no quality is stated. Give one of --abs-tol, --range-tol, --rel-tol, --digits, --bits and --lossless "
    "(in a study or in Python: abs_tol and so on)"
)


def _fill_value(value: object) -> float:
    if str(value).lower().lstrip("+-") in ("nan", "inf", "infinity"):
        raise ValueError("NaN and infinities always count as missing, so leave them out")
    return parse_quantity(value)


FillValue = Annotated[float, BeforeValidator(_fill_value), WithJsonSchema({"type": ["number", "string"]})]


class Quality(Params):
    """All limits that are set hold at once."""

    abs_tol: Tolerance | None = None
    """The largest absolute error."""
    range_tol: Tolerance | None = None
    """The largest absolute error, as a share of the range of the valid values: 1e-3 or 0.1%."""
    rel_tol: Tolerance | None = None
    """The largest error as a share of each value: 0.01 or 1%."""
    rel_finest: Tolerance | None = None
    """An absolute error that rel_tol always allows, so that values near zero cost little."""
    digits: Annotated[Count, Field(ge=1, le=17)] | None = None
    """Significant decimal digits: the error is at most half a unit of the last one."""
    bits: Annotated[Count, Field(ge=0, le=52)] | None = None
    """Bits kept after the leading one, as CF's NSB: the error is at most half a unit of the last one."""
    lossless: bool = False
    """No error at all."""
    keep_zeros: bool = False
    """Exact zeros stay zero."""
    keep_range: bool = False
    """No value leaves the range of the input's valid values."""
    fill: Annotated[tuple[FillValue, ...], OneOrMore] | None = None
    """Values that mark missing points, besides those that the file declares."""

    @model_validator(mode="after")
    def _finest_needs_relative(self) -> Self:
        if self.rel_finest is not None and self.rel_tol is None:
            raise ValueError("rel_finest only loosens rel_tol, so give that too")
        return self

    @property
    def is_stated(self) -> bool:
        return self.lossless or any(getattr(self, name) is not None for name in LIMITS if name != "lossless")

    @property
    def is_pointwise(self) -> bool:
        return any(limit is not None for limit in (self.rel_tol, self.digits, self.bits))

    def absolute_bound(self, low: float, high: float) -> float | None:
        """The one absolute limit that holds for valid values from `low` to `high`, if any."""
        if self.lossless or not self.is_stated:
            return 0.0
        bounds = [] if self.abs_tol is None else [self.abs_tol]
        if self.range_tol is not None:
            span = high - low
            bounds.append(
                self.range_tol * span if math.isfinite(span) else self.range_tol * high - self.range_tol * low
            )
        return min(bounds, default=None)
