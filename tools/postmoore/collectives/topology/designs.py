"""The dragonflies that reach a given size, searched by imbalance and density as Teh et al. do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from postmoore.collectives.topology.measures import router_cost
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.dragonfly import Dragonfly, dragonfly
from postmoore.models.fabric.graphs.network import MAX_LINKS, MAX_SWITCHES

_STEPS = 10


@dataclass(frozen=True, order=True)
class _Design:
    cost: float
    a: int
    g: int
    h: int
    p: int
    radix: int


def cheapest_dragonflies(nodes: int, radices: Sequence[int], fabric: Fabric) -> Iterator[Dragonfly]:
    """By rising cost, each (a, g, h) once. Only those whose links carry uniform traffic, by equation 7."""
    seen = set()
    for design in sorted(set(_candidates(nodes, radices, fabric))):
        if (shape := (design.a, design.g, design.h)) not in seen:
            seen.add(shape)  # its fewest terminals come first: if they are too many, so are more
            network = dragonfly(*shape, design.p, design.radix)
            if design.p <= network.most_terminals:
                yield network


def _candidates(nodes: int, radices: Sequence[int], fabric: Fabric) -> Iterator[_Design]:
    for p in range(1, min(max(radices), nodes)):
        for a, g in _sides(math.ceil(nodes / p)):
            for h in {1 + density * (g - 2) // _STEPS if g > 1 else 0 for density in range(_STEPS + 1)}:
                routers, degree = a * g, a - 1 + h
                radix = min((ports for ports in radices if ports >= degree + p), default=None)
                if not radix or routers > MAX_SWITCHES or routers * degree > 2 * MAX_LINKS or (a * h == 1 and g > 2):
                    continue
                if p * _least_mean_hops(a, g, h) <= degree + 1e-9:
                    cables = (a - 1) * fabric.electrical_price + h * fabric.optical_price
                    yield _Design(routers * (router_cost(float(radix)) + cables / 2), a, g, h, p, radix)


def _least_mean_hops(a: int, g: int, h: int) -> float:
    """Of any wiring. It spares building most graphs."""
    others, at_one, at_two = a * g - 1, a - 1 + h, 2 * h * (a - 1) + h * (h - 1)
    return 1 + (max(0, others - at_one) + max(0, others - at_one - at_two)) / others


def _sides(routers: int) -> set[tuple[int, int]]:
    """Equations 4 and 5: from one group, through the canonical g = a + 1, to groups of one router."""
    canonical = (math.sqrt(1 + 4 * routers) - 1) / 2
    groups = {math.ceil(1 + step / _STEPS * canonical) for step in range(_STEPS)}
    sizes = {math.ceil(1 + step / _STEPS * (canonical - 1)) for step in range(_STEPS + 1)}
    return {(math.ceil(routers / g), g) for g in groups} | {(a, math.ceil(routers / a)) for a in sizes}
