"""Dragonflies of g groups of a routers, each with h links to other groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from postmoore.core.errors import InputError
from postmoore.models.fabric.facet import MAX_NODES
from postmoore.models.fabric.graphs.network import MAX_LINKS, MAX_SWITCHES, Integers, Network, check_size, tier_of


@dataclass(eq=False, kw_only=True)
class Dragonfly(Network):
    a: int
    g: int
    h: int

    @property
    def is_symmetric(self) -> bool:
        """Whether every group is wired alike. With an odd number of global ports in all, one is left over."""
        return self.g == 1 or self.g * self.a * self.h % 2 == 0

    @cached_property
    def mean_hops(self) -> float:
        sources = np.arange(self.a if self.is_symmetric else self.switches)
        return float(self.hops(sources[:, None], np.arange(self.switches)).mean()) / (1 - 1 / self.switches)

    @property
    def router_ports(self) -> int:
        return self.a - 1 + self.h * (self.g > 1)

    @property
    def most_terminals(self) -> int:
        """On a router, if uniform traffic is to fit the links: equation 7 of Teh et al."""
        return int(self.router_ports / self.mean_hops + 1e-9)


def dragonfly(a: int, g: int, h: int, p: int | None = None, radix: int | None = None) -> Dragonfly:
    if a * g < 2:
        raise InputError("a dragonfly needs at least two routers", fix="One is `topology: switch`.")
    if a * h == 1 and g > 2:
        raise InputError(f"{g} groups with one global link each cannot be joined", fix="Raise `global_links`.")
    check_size("switches", a * g, MAX_SWITCHES)
    check_size("cables", g * a * (a - 1 + h) // 2, MAX_LINKS)
    routers = np.arange(a * g)
    local = (np.column_stack(np.triu_indices(a, 1)) + routers[::a, None, None]).reshape(-1, 2)
    links = np.concatenate([local, _global_links(a, g, h)]) if g > 1 else local
    network = Dragonfly(
        a=a,
        g=g,
        h=h,
        shape="",
        switches=a * g,
        links=links,
        is_optical=np.arange(len(links)) >= len(local),
        switch_of_node=routers,
        tiers=[tier_of(routers, links), tier_of(routers // a, links)],
    )
    p = p or max(1, min(network.most_terminals, (radix or MAX_NODES) - network.router_ports))
    ports = network.router_ports + p
    if radix and ports > radix:
        raise InputError(f"this dragonfly's routers need {ports} ports, not {radix}", fix="Raise `radix`.")
    check_size("nodes", a * g * p, MAX_NODES)
    network.shape = f"dragonfly a={a} g={g} h={h} p={p}"
    network.switch_of_node, network.radix = np.repeat(routers, p), np.full(a * g, radix or ports)
    return network


def _global_links(a: int, g: int, h: int) -> Integers:
    """A group's ports lead in turn to the groups 1, 2, ... places on, so the pairs differ by at most two cables."""
    sweeps, left = divmod(a * h, g - 1)
    # A partial sweep takes the next group, which joins them all, and scattered others, which keep paths short.
    further = np.random.default_rng(0).permutation(np.arange(2, (g + 1) // 2)).tolist()
    near = sorted([1, *further][: left // 2])
    rounds = [list(range(1, g))] * sweeps + [[*near, *[g // 2] * (left % 2), *(g - o for o in reversed(near))]]
    offsets, ends = np.concatenate(rounds).astype(np.int64), np.cumsum([len(each) for each in rounds])
    # Offset o is answered by g - o, which stands as far from the other end of the same sweep.
    mates = np.concatenate([np.arange(end - len(each), end)[::-1] for each, end in zip(rounds, ends, strict=True)])
    group, port = np.divmod(np.arange(g * a * h), a * h)
    once = (port < mates[port]) | ((port == mates[port]) & (group < g // 2))
    group, port = group[once], port[once]
    return np.column_stack([group * a + port // h, (group + offsets[port]) % g * a + mates[port] // h])
