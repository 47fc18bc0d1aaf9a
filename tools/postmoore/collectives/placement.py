"""A collective needs two ranks."""

from typing import ClassVar

from postmoore.core import placement


class Placement(placement.Placement):
    fewest_ranks: ClassVar[int] = 2
