"""What describes a synthetic field. Light: it is a parameter model."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from postmoore.compress.arrays.source import Shape
from postmoore.core.models import AnyCase, Count, Number, Params

SCIL = "Kunkel et al., Towards Decoupling the Selection of Compression Algorithms from Quality Constraints, 2017"
_MOST_POINTS = 2**30

Positive = Annotated[Count, Field(ge=1)]


class GenerateParams(Params):
    pattern: Annotated[Literal["constant", "random", "steps", "poly4", "sin", "simplex"], AnyCase] = "simplex"
    """`steps` climbs along the diagonal, `poly4` is a random polynomial, and `simplex` looks like terrain."""
    shape: Shape = (100, 300, 300)
    """The axes, slowest first."""
    dtype: Annotated[Literal["f32", "f64"], AnyCase] = "f32"
    """The type of the values."""
    min: Number = 0.0
    """The smallest value, which is also that of `constant`."""
    max: Number = 100.0
    """The largest value."""
    frequency: Annotated[Number, Field(gt=0)] = 1.0
    """For sin and simplex: periods along each axis."""
    octaves: Annotated[Count, Field(ge=1, le=20)] = 2
    """For sin and simplex: each further one doubles the frequency and halves the amplitude."""
    steps: Positive = 2
    """For steps: how many different values."""
    poly_degree: Annotated[Count, Field(ge=0, le=100)] = 3
    """For poly4."""
    block: Positive = 1
    """A mutator, the paper's `repeat`: each value fills a cube of this edge."""
    interpolate: Positive = 1
    """A mutator: only every so-manyth value comes from the pattern, and those between are interpolated."""
    seed: Annotated[Count, Field(ge=0)] = 0
    """For random, poly4 and simplex."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max")
        if math.prod(self.shape) > _MOST_POINTS:
            raise ValueError(f"the limit is {_MOST_POINTS:,} points")
        return self
