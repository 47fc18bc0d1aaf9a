"""Which variables an archive holds, and pieces of each under a byte budget."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from postmoore.compress.archive.layout import FEWEST_BYTES, chunk_shape, why_exact
from postmoore.compress.archive.listing import disk_bytes, shown
from postmoore.compress.arrays.field import Array, Field, Index
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.readers import Fields, open_fields
from postmoore.compress.recommend.experiment import RecommendParams
from postmoore.compress.science.steps import Timeline, timeline_of
from postmoore.compress.science.verdicts import Steps
from postmoore.core.errors import DamagedInput

MOST_OPENED = 1000
_MOST_KEPT_OPEN = 32

# A variable that cannot be read whole is sampled in at least this many pieces, if its time steps allow.
_FEWEST_PIECES = 6
# Small pieces bound the tests' memory, and a setting that fails is given up at the first.
_PIECE_POINTS = 2**20


@dataclass
class Name:
    """A variable's name, across the files."""

    is_data: bool
    why_exact: str = ""
    sizes: dict[Path, int] = field(default_factory=dict)

    @property
    def is_tiny(self) -> bool:
        return max(self.sizes.values()) < FEWEST_BYTES


@dataclass
class Catalogue:
    names: dict[str, Name] = field(default_factory=dict)
    dimensions: set[str] = field(default_factory=set)
    opened: list[Path] = field(default_factory=list)
    damaged: dict[Path, DamagedInput] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # each file's summary

    def shares(self, budget: float) -> dict[str, float]:
        """Equal, since each name needs its own decision. What a small one leaves goes to the others."""
        totals, shares = {name: sum(known.sizes.values()) for name, known in self.names.items()}, {}
        for done, name in enumerate(sorted(totals, key=totals.__getitem__)):
            shares[name] = min(totals[name], budget / (len(totals) - done))
            budget -= shares[name]
        return shares


@dataclass(frozen=True)
class Piece:
    """Whole time steps of one file's variable, in memory."""

    field: Field
    stored: Array
    chunks: tuple[int, ...]
    timeline: Timeline
    step_names: list[str]

    @cached_property
    def steps(self) -> Steps:
        return Steps(self.timeline, self.field.decode(self.stored), self.step_names)


def _by_chance(sizes: dict[Path, int], random: np.random.Generator) -> list[Path]:
    """A random order in which a file's chance to come next is in proportion to its size."""
    keys = dict(zip(sizes, random.exponential(size=len(sizes)) / np.maximum(list(sizes.values()), 1), strict=True))
    return sorted(keys, key=keys.__getitem__)


def catalogue(files: Sequence[Path], params: RecommendParams, random: np.random.Generator) -> Catalogue:
    found = Catalogue()
    if len(files) > MOST_OPENED:
        files = sorted(_by_chance({path: disk_bytes(path) for path in files}, random)[:MOST_OPENED])
    for path in files:
        try:
            with open_fields(path, params) as fields:
                reasons = why_exact(fields)
                found.left_out.append(fields.ledger.summary())
                for name, variable in fields.items():
                    if variable.shape and variable.size:
                        known = found.names.setdefault(name, Name(variable.is_data))
                        known.why_exact = known.why_exact or reasons[name]
                        known.sizes[path] = variable.stored_bytes
                        found.dimensions |= set(variable.dimensions)
            found.opened.append(path)
        except DamagedInput as error:
            found.damaged[path] = error
    return found


def _points(index: Index) -> int:
    return math.prod(part.stop - part.start for part in index)


def _blocks(timeline: Timeline, chunks: tuple[int, ...], share: float, is_whole: bool, goal: Quality) -> list[Index]:
    if is_whole:  # a limit that refers to the range needs all of the variable in one piece
        return list(
            timeline.blocks(timeline.field.size if goal.range_tol or goal.keep_range else _PIECE_POINTS, chunks)
        )
    points = int(share / _FEWEST_PIECES / timeline.field.stored_dtype.itemsize)
    aligned = list(timeline.blocks(1, chunks))
    return aligned if _points(aligned[0]) <= points else list(timeline.blocks(points))


def samples(
    found: Catalogue, budget: float, params: RecommendParams, random: np.random.Generator
) -> Iterator[tuple[str, list[list[Piece]] | DamagedInput]]:
    """Each name with its pieces by file. Opening a file reads about all its variables, so some files stay open."""
    shares, kept = found.shares(budget), dict[Path, Fields]()
    with ExitStack() as cleanup:

        @contextmanager
        def opened(path: Path) -> Iterator[dict[str, Field]]:
            if path not in kept and len(kept) < _MOST_KEPT_OPEN:
                kept[path] = cleanup.enter_context(open_fields(path, params, params.fill or ()))
            with nullcontext(kept[path]) if path in kept else open_fields(path, params, params.fill or ()) as fields:
                yield fields

        for name, known in found.names.items():
            try:
                if known.is_data or not known.is_tiny:
                    yield name, list(_pieces_of(name, known, shares[name], params, random, opened))
            except DamagedInput as error:
                yield name, error


def _pieces_of(
    name: str,
    known: Name,
    share: float,
    params: RecommendParams,
    random: np.random.Generator,
    opened: Callable[[Path], AbstractContextManager[dict[str, Field]]],
) -> Iterator[list[Piece]]:
    """For each file that is drawn, its pieces. The share is spread over as many files as it can be."""
    order, left = _by_chance(known.sizes, random), share
    is_whole = share >= sum(known.sizes.values())
    for done, path in enumerate(order):
        with opened(path) as fields:
            variable, pieces = fields[name], []
            timeline, chunks = (
                timeline_of(variable, fields, params.time_dimension),
                chunk_shape(variable, params.chunks),
            )
            blocks = _blocks(timeline, chunks, share, is_whole, params)
            block_bytes = _points(blocks[0]) * variable.stored_dtype.itemsize
            if done and block_bytes > left and not is_whole:
                return
            count = len(blocks) if is_whole else max(1, int(left / (len(order) - done) / block_bytes))
            for number in sorted(random.permutation(len(blocks))[:count]):
                stored = variable.read_stored(blocks[number])
                names = [
                    f"{step} of {shown(path.name)}" if len(order) > 1 else step
                    for step in timeline.names(blocks[number])
                ]
                fitting = tuple(map(min, chunks, stored.shape))
                pieces.append(Piece(variable.holding(stored), stored, fitting, timeline, names))
                left -= stored.nbytes
        yield pieces
