"""The time model of Huebl et al., in plain units. A plain write copies the data once, and compressing replaces that."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    """One direction between a target's nodes and its file system. Rates are in bytes a second."""

    shared: float = math.inf  # of the whole file system
    per_node: float = math.inf
    memcpy: float = math.inf

    def rate(self, nodes: int) -> float:
        """What each node gets while that many move data at once."""
        return min(self.per_node, self.shared / nodes)

    def plain_s(self, size: float, nodes: int) -> float:
        return size / self.memcpy + size / self.rate(nodes)

    def compressed_s(self, size: float, nodes: int, fraction: float, speed: float) -> float:
        """No codec is taken to be faster than a copy."""
        return size / min(speed, self.memcpy) + fraction * size / self.rate(nodes)

    def break_even(self, nodes: int, fraction: float) -> float | None:
        """The codec speed of a node above which it pays. None where nothing is saved."""
        rate = self.rate(nodes)
        return rate / (1 - fraction + rate / self.memcpy) if fraction < 1 else None

    def fewest_nodes(self, fraction: float, speed: float) -> int | None:
        """The more nodes share the file system, the less each gets. None where no number of them is enough."""
        if fraction >= 1:
            return None
        extra_s = 1 / speed - 1 / self.memcpy
        fastest = (1 - fraction) / extra_s if extra_s > 0 else math.inf  # the storage on which it only ties
        if self.rate(1) < fastest:
            return 1
        return math.floor(self.shared / fastest) + 1 if math.isfinite(self.shared) else None


def threaded(speed: float, threads: int, efficiency: float) -> float:
    return speed * (1 + efficiency * (threads - 1))


def fewest_threads(needed: float, speed: float, efficiency: float) -> int:
    return max(1, math.floor((needed / speed - 1) / efficiency) + 2)
