"""An annealer: its working qubits and couplers, its ranges and its times."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import dwave.graphs
import networkx as nx
import numpy as np

from postmoore.core.errors import InputError
from postmoore.core.models import validate
from postmoore.core.targets import Target
from postmoore.core.text import read_text
from postmoore.quantum.anneal.chip.checks import annealer_of
from postmoore.quantum.anneal.chip.keys import AnnealKeys
from postmoore.quantum.problems.problem import Floats, Indices, sums_by
from postmoore.quantum.problems.readers import json_in

_SIZES = {"chimera": 16, "pegasus": 16, "zephyr": 12}
_RANGE_KEYS = ("h_range", "j_range", "extended_j_range", "per_qubit_coupling_range")
_MOST_INDEX = 2**26

Ends = tuple[float, ...]


@dataclass(frozen=True)
class Ranges:
    h: Ends = (-4.0, 4.0)
    j: Ends = (-1.0, 1.0)
    extended_j: Ends = (-2.0, 1.0)
    per_qubit: Ends | None = None
    per_group: Ends | None = None  # Zephyr solvers limit each half of a qubit's couplers


@dataclass(frozen=True)
class Readout:
    """The time to read one sample, as a line through points of qubits and microseconds, or of their logarithms."""

    qubits: Ends
    times: Ends
    is_logarithmic: bool = False
    settling_s: float = 0.0

    def seconds(self, qubits: int) -> float:
        if self.is_logarithmic:
            return float(10 ** np.interp(np.log10(qubits), self.qubits, self.times)) / 1e6 + self.settling_s
        return float(np.interp(qubits, self.qubits, self.times)) / 1e6 + self.settling_s


@dataclass(frozen=True)
class Chip:
    name: str
    # As the solver lists them, which is the order of its payload.
    listed_qubits: Indices
    listed_couplers: Indices  # a row for each
    family: str | None
    shape: tuple[int, ...]
    ranges: Ranges
    programming_s: float
    readout: Readout
    delay_s: float
    identity: Mapping[str, Any]
    dead: tuple[int, ...]  # listed, but ruled out by the target

    @cached_property
    def qubits(self) -> Indices:
        return np.setdiff1d(self.listed_qubits, np.array(self.dead, np.int64))

    @cached_property
    def span(self) -> int:
        return int(self.listed_qubits.max()) + 1

    @cached_property
    def pairs(self) -> tuple[Indices, Indices]:
        """Each coupler once, the lower qubit first, sorted."""
        lower, upper = np.divmod(self._keys, self.span)
        return lower, upper

    @cached_property
    def _keys(self) -> Indices:
        working = self.listed_couplers[~np.isin(self.listed_couplers, self.dead).any(axis=1)]
        return np.unique(working.min(axis=1) * self.span + working.max(axis=1))

    def has_couplers(self, heads: Indices, tails: Indices) -> bool:
        lower, upper = np.minimum(heads, tails), np.maximum(heads, tails)
        return bool((upper < self.span).all() and (find(self._keys, lower * self.span + upper) >= 0).all())

    def has_qubits(self, qubits: Indices) -> bool:
        return bool(np.isin(qubits, self.qubits).all())

    def limited_sums(self, heads: Indices, tails: Indices, values: Floats) -> list[tuple[str, Floats, Ends]]:
        """The sums of couplings that this chip limits: a name, the sums and their range."""
        limits, twice = [], np.concatenate([values, values])
        if ends := self.ranges.per_qubit:
            limits.append(("the summed coupling at a qubit", sums_by(np.concatenate([heads, tails]), twice, 0), ends))
        if (ends := self.ranges.per_group) and self.family == "zephyr":
            groups = self._groups[:, find(self._keys, np.minimum(heads, tails) * self.span + np.maximum(heads, tails))]
            limits.append(("the summed coupling of a group", sums_by(groups.ravel(), twice, 0), ends))
        return limits

    @cached_property
    def _groups(self) -> Indices:
        """For each of `pairs`, its coupling group at either end."""
        from dwave.system.coupling_groups import coupling_groups  # slow to import

        group_of = {pair: number for number, group in enumerate(coupling_groups(self.graph)) for pair in group}
        pairs = list(zip(*(end.tolist() for end in self.pairs), strict=True))
        return np.array([[group_of[pair] for pair in pairs], [group_of[pair[::-1]] for pair in pairs]], np.int64)

    @cached_property
    def graph(self) -> nx.Graph:
        """With the attributes by which Ocean knows its family."""
        edges = list(zip(*(end.tolist() for end in self.pairs), strict=True))
        graph = nx.Graph()
        graph.add_nodes_from(self.qubits.tolist())
        graph.add_edges_from(edges)
        if self.family:
            graph.graph.update(full_graph(self.family, self.shape).graph)
        return graph


def find(sorted_keys: Indices, keys: Indices) -> Indices:
    """The position of each key, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    position = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[position] == keys, position, -1)


@lru_cache(maxsize=4)
def full_graph(family: str, shape: tuple[int, ...]) -> nx.Graph:
    if family == "pegasus":  # solvers may list the qubits outside the main fabric
        return dwave.graphs.pegasus_graph(shape[0], fabric_only=False)
    return getattr(dwave.graphs, f"{family}_graph")(*shape)


def chip_of(target: Target) -> Chip | None:
    keys = annealer_of(target)
    if keys is None:
        return None
    if keys.solver_file:
        return from_properties(json_in(read_text(keys.solver_file), keys.solver_file), keys, keys.solver_file)
    family = str(keys.topology)
    size = keys.size or _SIZES[family]
    graph = getattr(dwave.graphs, f"{family}_graph")(size)
    properties = {
        "chip_id": f"{family[0].upper()}{size}",
        "qubits": sorted(graph),
        "couplers": sorted(map(sorted, graph.edges)),
    }
    return _chip(properties, {}, keys, family, (size,))


def from_properties(data: Any, keys: AnnealKeys | None = None, path: Path | None = None) -> Chip:
    """From `solver.properties`, or from the solver's whole description, which holds them."""
    try:
        data = data[0] if isinstance(data, list) and len(data) == 1 else data
        properties = data.get("properties", data)
        topology = properties.get("topology") or {}
        family = name if (name := str(topology.get("type")).strip().lower()) in _SIZES else None
        if properties.get("per_group_coupling_range") and family != "zephyr":
            raise InputError("has a `per_group_coupling_range`, which needs a `topology` of type zephyr")
        shape = tuple(map(int, topology["shape"])) if family else ()
        identity = data.get("identity") or ({"name": data["id"]} if "id" in data else {})
        chip = _chip(properties, identity, keys or AnnealKeys(), family, shape)
        tile = shape[2:] if family == "chimera" else shape[1:]
        if max(shape, default=0) > 128 or max(tile, default=0) > 8:
            raise InputError(f"its shape {list(shape)} passes the limits of 128 for the grid and 8 for a tile")
        if family and not (min(shape) > 0 and _fits_family(chip, full_graph(family, shape))):
            raise InputError(f"has qubits or couplers that a {family} graph of shape {list(shape)} lacks")
    except InputError as error:
        raise InputError(error.cause, file=path, fix=error.fix) from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        fix = "Save them with json.dump(sampler.properties, file)."
        raise InputError(f"is not a solver's properties: {cause}", file=path, fix=fix) from error
    return chip


def _fits_family(chip: Chip, full: nx.Graph) -> bool:
    return all(q in full for q in chip.qubits.tolist()) and all(
        full.has_edge(*c) for c in chip.listed_couplers.tolist()
    )


def _chip(
    properties: Mapping[str, Any],
    identity: Mapping[str, Any],
    keys: AnnealKeys,
    family: str | None,
    shape: tuple[int, ...],
) -> Chip:
    qubits = np.array(properties["qubits"], np.int64)
    couplers = np.array(properties["couplers"], np.int64).reshape(len(properties["couplers"]), 2)
    if len(np.unique(qubits)) != len(qubits) or not ((qubits >= 0) & (qubits < _MOST_INDEX)).all():
        raise InputError(f"needs distinct qubits from 0 to {_MOST_INDEX - 1:,}")
    if not np.isin(couplers, qubits).all() or (couplers[:, 0] == couplers[:, 1]).any():
        raise InputError("has a coupler that does not join two of its qubits")
    dead = keys.anneal_dead_qubits or ()
    if unknown := sorted(set(dead) - set(qubits.tolist())):
        raise InputError(f"`anneal_dead_qubits` has {unknown[0]}, which is no qubit of the chip")
    if len(set(dead)) == len(qubits):
        raise InputError("the chip has no working qubit")
    timing = properties.get("problem_timing_data") or {}
    programming_us = timing.get("typical_programming_time")
    if programming_us is not None:
        programming_us = float(programming_us) + float(timing.get("default_programming_thermalization") or 0)
    name = str(identity.get("name") or properties.get("chip_id") or "solver")
    return Chip(
        name=name,
        listed_qubits=qubits,
        listed_couplers=couplers,
        family=family,
        shape=shape,
        ranges=_ranges(properties, keys),
        programming_s=_time(keys.anneal_programming_time, programming_us, 15e-3),
        readout=_readout(keys.anneal_readout_time, timing),
        delay_s=_time(keys.anneal_delay_time, timing.get("qpu_delay_time_per_sample"), 20e-6),
        identity=identity or {"name": name},
        dead=dead,
    )


def _time(stated_s: float | None, saved_us: float | None, assumed_s: float) -> float:
    return stated_s if stated_s is not None else assumed_s if saved_us is None else float(saved_us) / 1e6


def _readout(stated_s: float | None, timing: Mapping[str, Any]) -> Readout:
    """As Ocean's `estimate_qpu_access_time` has it."""
    model = timing.get("readout_time_model")
    if stated_s is not None or model is None:
        return Readout((1,), (_time(stated_s, None, 100e-6) * 1e6,))
    points = tuple(map(float, timing["readout_time_model_parameters"]))
    is_logarithmic, half = model == "pwl_log_log", len(points) // 2
    is_sound = all(abs(point) < (20 if is_logarithmic else 1e20) for point in points) and half and not len(points) % 2
    if model not in ("pwl_log_log", "pwl_linear") or not is_sound or sorted(points[:half]) != list(points[:half]):
        raise ValueError(f"its readout model ({model}) is damaged or unknown, so state `anneal_readout_time`")
    settling_s = float(timing.get("default_readout_thermalization") or 0) / 1e6
    return Readout(points[:half], points[half:], is_logarithmic, settling_s)


def _ranges(properties: Mapping[str, Any], keys: AnnealKeys) -> Ranges:
    given = {name: ends for name in _RANGE_KEYS if (ends := getattr(keys, name) or properties.get(name))}
    stated, typical = validate(AnnealKeys, given), Ranges()
    group = validate(AnnealKeys, {"per_qubit_coupling_range": properties.get("per_group_coupling_range")})
    extended = stated.extended_j_range or stated.j_range or typical.extended_j
    j = stated.j_range or (max(typical.j[0], extended[0]), min(typical.j[1], extended[1]))
    return Ranges(
        stated.h_range or typical.h, j, extended, stated.per_qubit_coupling_range, group.per_qubit_coupling_range
    )
