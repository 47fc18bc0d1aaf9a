"""Finds a chain of qubits for each variable, and checks what Ocean found."""

import multiprocessing
import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from numbers import Integral
from typing import Self

import minorminer
import numpy as np
from minorminer import busclique
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from postmoore.core.errors import InputError, RunError
from postmoore.core.units import format_quantity
from postmoore.quantum.anneal.chip.graph import Chip
from postmoore.quantum.problems.problem import Indices, Problem, Quadratic

# Up to this size the heuristic is quick, and its chains are shorter than a clique's.
_SMALL = 16


@dataclass(frozen=True)
class Embedding:
    qubits: Indices  # chain after chain, in the order of the variables
    lengths: Indices
    method: str
    was_cut_short: bool = False  # by the time limit, so that another machine may find other chains

    @classmethod
    def of(cls, chains: list[list[int]], method: str) -> Self:
        qubits = np.array([qubit for chain in chains for qubit in sorted(chain)], np.int64)
        return cls(qubits, np.array([len(chain) for chain in chains], np.int64), method)

    @cached_property
    def owners(self) -> Indices:
        """The variable of each of `qubits`."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.lengths) - self.lengths

    def chains(self) -> list[list[int]]:
        qubits = self.qubits.tolist()
        return [qubits[start:end] for start, end in pairwise([*self.starts.tolist(), len(qubits)])]

    def couplers_on(self, chip: Chip) -> tuple[Indices, Indices]:
        """The chip's couplers between qubits in use, as positions in `qubits`."""
        position = np.full(chip.span, -1)
        position[self.qubits] = np.arange(len(self.qubits))
        heads, tails = (position[end] for end in chip.pairs)
        is_used = (heads >= 0) & (tails >= 0)
        return heads[is_used], tails[is_used]


def embed(problem: Problem, chip: Chip | None, method: str, time_limit_s: float, seed: int) -> Embedding:
    model = problem.objective
    if chip is None:
        return Embedding(np.arange(model.size), np.ones(model.size, np.int64), "none: all qubits are connected")
    if method == "auto" and (native := _native(problem, chip)):
        return native
    if reason := _why_impossible(model, chip):
        raise InputError(f"No embedding on {chip.name}: {reason}", fix="Choose a larger target.")
    is_dense = model.size > _SMALL and 4 * len(model.heads) > model.size**2
    clique = _clique(model.size, chip, seed) if method != "heuristic" else None
    if method == "clique" and clique is None:
        raise InputError(f"No embedding on {chip.name}: Ocean finds no clique of {model.size} variables there")
    is_settled = clique and (method == "clique" or is_dense)
    found, is_late = (None, False) if is_settled else _heuristic(model, chip, time_limit_s, seed)
    if not (candidates := [each for each in (found, clique) if each]):
        how = f"within {format_quantity(time_limit_s, 's')}" if is_late else "in 10 tries"
        cause = (
            f"No embedding on {chip.name} was found {how}: {model.size:,} variables with {len(model.heads):,} "
            f"couplings, on {len(chip.qubits):,} qubits. That does not prove that none exists"
        )
        raise InputError(cause, fix="Choose a larger target, another --seed or a longer --embed-time-limit.")
    best = min(candidates, key=lambda embedding: len(embedding.qubits))
    check_chains(best, chip)
    return replace(best, was_cut_short=is_late)


def _native(problem: Problem, chip: Chip) -> Embedding | None:
    """A problem whose variables are named after qubits that have its couplers stays where it is."""
    if not all(isinstance(label, Integral) and 0 <= int(label) < chip.span for label in problem.labels):
        return None
    qubits, model = np.array(problem.labels, np.int64), problem.objective
    if chip.has_qubits(qubits) and chip.has_couplers(qubits[model.heads], qubits[model.tails]):
        return Embedding(qubits, np.ones(model.size, np.int64), "native")
    return None


def _why_impossible(model: Quadratic, chip: Chip) -> str | None:
    """Counting arguments, which are proofs."""
    couplers, degree = len(chip.pairs[0]), int(np.bincount(np.concatenate(chip.pairs), minlength=1).max())
    # A chain of L qubits spends 2 (L - 1) of its coupler ends on itself.
    lengths = np.maximum(1, np.ceil((model.degrees() - 2) / max(degree - 2, 1)))
    if (needed := int(lengths.sum())) > len(chip.qubits):
        return (
            f"{model.size:,} variables need at least {needed:,} qubits with {degree} couplers each, "
            f"and it has {len(chip.qubits):,}"
        )
    if (needed := len(model.heads) + needed - model.size) > couplers:
        return f"the couplings and chains need at least {needed:,} couplers, and it has {couplers:,}"
    return None


def _clique(size: int, chip: Chip, seed: int) -> Embedding | None:
    # No clique of these families has more variables, and Ocean takes long to find that out.
    if not chip.family or size > 16 * max(chip.shape):
        return None
    # minorminer 0.2.22 allocates without end for a clique that fits one cell, so those are cut from a larger one.
    asked = max(size, 2 * (4 if chip.family == "pegasus" else chip.graph.graph["tile"]) + 1)
    try:
        chains = busclique.find_clique_embedding(asked, chip.graph, seed=seed, use_cache=False)
    except (ValueError, NotImplementedError):  # a shape that it does not know
        return None
    return (
        Embedding.of([list(chains[variable]) for variable in range(size)], "clique") if len(chains) == asked else None
    )


def _heuristic(model: Quadratic, chip: Chip, time_limit_s: float, seed: int) -> tuple[Embedding | None, bool]:
    """What it found, and whether the time limit ended the search."""
    # A loop keeps a variable or qubit that has no neighbour in the graph.
    edges = [*zip(model.heads.tolist(), model.tails.tolist(), strict=True), *((v, v) for v in range(model.size))]
    search = partial(minorminer.find_embedding, edges, chip.graph, random_seed=seed, tries=10, chainlength_patience=4)
    # minorminer looks at the clock only between passes, and one pass over a large problem takes many seconds. So it
    # runs in a process that can be ended, and is asked to stop a little earlier with what it has.
    began, soft_limit_s, forks = time.monotonic(), 0.8 * time_limit_s, multiprocessing.get_context("fork")
    receiver, sender = forks.Pipe(duplex=False)
    child = forks.Process(target=lambda: sender.send(search(timeout=soft_limit_s)), daemon=True)
    child.start()
    sender.close()
    try:
        chains = receiver.recv() if receiver.poll(time_limit_s) else {}
    except EOFError as error:
        raise RunError("the search for an embedding crashed, perhaps for lack of memory") from error
    finally:
        child.kill()
        child.join()
        receiver.close()
    was_cut_short = time.monotonic() - began >= soft_limit_s
    if len(chains) < model.size:
        return None, was_cut_short
    return Embedding.of([chains[variable] for variable in range(model.size)], "heuristic"), was_cut_short


def check_chains(embedding: Embedding, chip: Chip) -> None:
    """Chains are made of working qubits, share none, and hang together."""
    qubits, owners = embedding.qubits, embedding.owners
    if not chip.has_qubits(qubits) or len(np.unique(qubits)) < len(qubits) or not embedding.lengths.all():
        raise RunError("the embedding has an empty chain, or uses a qubit twice or one that does not work")
    heads, tails = embedding.couplers_on(chip)
    inside = owners[heads] == owners[tails]
    links = coo_array((np.ones(inside.sum()), (heads[inside], tails[inside])), shape=(len(qubits), len(qubits)))
    if connected_components(links, directed=False)[0] != len(embedding.lengths):
        raise RunError("the embedding has a chain that is not connected")
