"""The smallest output that meets a goal, with few trials."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from postmoore.compress.archive.filters import encode
from postmoore.compress.archive.plan import LEVELS, Entry
from postmoore.compress.archive.rounding import rounder
from postmoore.compress.archive.verify import check_block
from postmoore.compress.arrays.compare import psnr_db, survey_field
from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Unsupported
from postmoore.compress.recommend.experiment import RecommendParams
from postmoore.compress.recommend.ladders import ladders, span_of
from postmoore.compress.recommend.sample import Piece
from postmoore.compress.science.verdicts import Verdicts
from postmoore.core.errors import RunError

MOST_TRIALS = 12

# Failures that a tighter setting does not mend: a codec meets them near the precision of the values.
_OF_THE_CODEC = {"bound", "error"}
_MOST_LOOSER = 4
# Deflate takes most of the time, so settings and lossless codecs are compared on about this much of a larger sample.
_CHOOSING_BYTES = 2**23


@dataclass
class Trial:
    """One setting on a sample."""

    entry: Entry
    pieces: Sequence[Piece]
    codecs: Sequence[str]
    verdicts: Verdicts
    failed: list[str] = field(default_factory=list)
    psnr: float = math.inf  # of the worst file
    max_abs_error: float = 0.0
    lossy_codec_bytes: int = 0  # from a codec that is lossy itself
    is_unsupported: bool = False

    @property
    def _stride(self) -> int:
        return math.ceil(sum(piece.stored.nbytes for piece in self.pieces) / _CHOOSING_BYTES)

    @cached_property
    def _best_on_part(self) -> tuple[int, Entry]:
        """Rounding loses the same whichever lossless codec follows."""
        changes = [{"codec": codec, "shuffle": on} for codec in self.codecs if codec in LEVELS for on in (True, False)]
        entries = [self.entry.model_copy(update=change) for change in changes]
        sizes = self._sizes(self.pieces[:: self._stride], entries)
        return min(sizes), entries[sizes.index(min(sizes))]

    @property
    def rough_bytes(self) -> float:
        """Exact for a small sample, and else enough to compare with other trials."""
        if self.entry.codec not in LEVELS:
            return self.lossy_codec_bytes
        whole, part = (sum(piece.stored.nbytes for piece in self.pieces[::step]) for step in (1, self._stride))
        return self._best_on_part[0] * whole / part

    @cached_property
    def smallest(self) -> tuple[int, Entry]:
        """The size, and the whole entry."""
        if self.entry.codec not in LEVELS:
            return self.lossy_codec_bytes, self.entry
        size, best = self._best_on_part
        rest = [piece for number, piece in enumerate(self.pieces) if number % self._stride]
        return size + self._sizes(rest, [best])[0], best

    def _sizes(self, pieces: Sequence[Piece], entries: Sequence[Entry]) -> list[int]:
        sizes = [0] * len(entries)
        for piece in pieces:
            values = rounder(piece.field, self.entry)(piece.stored)
            for number, entry in enumerate(entries):
                sizes[number] += encode(piece.field, entry, piece.chunks, values).size
        return sizes

    @property
    def factor(self) -> float:
        return sum(piece.stored.nbytes for piece in self.pieces) / self.smallest[0]


def returned_by(entry: Entry, piece: Piece) -> tuple[int, Array]:
    """The size if the codec is lossy itself, and the stored values as a reader gets them."""
    if entry.codec in LEVELS:
        return 0, rounder(piece.field, entry)(piece.stored)
    return encode(piece.field, entry, piece.chunks, piece.stored)


def try_entry(entry: Entry, pieces: Sequence[Piece], codecs: Sequence[str], goal: RecommendParams) -> Trial:
    trial = Trial(entry, pieces, codecs, Verdicts(goal.chosen_tests, goal))
    broken, by_file = 0, dict[object, list[tuple[float, float, int, float]]]()
    verdicts_by_file: dict[object, Verdicts] = {}
    for piece in pieces if entry.is_lossy else ():
        try:
            size, back = returned_by(entry, piece)
        except (Unsupported, RunError) as error:
            trial.failed, trial.is_unsupported = ["error"], isinstance(error, Unsupported)
            return trial
        found = survey_field(piece.field, entry)
        count, errors = check_block(piece.field, entry, found, piece.stored, back)
        broken, trial.lossy_codec_bytes = broken + count, trial.lossy_codec_bytes + size
        trial.max_abs_error = max(trial.max_abs_error, errors.get("max_abs_error", 0.0))
        of_file = verdicts_by_file.setdefault(piece.field.path, Verdicts(goal.chosen_tests, goal))
        of_file.add(piece.steps, piece.field.decode(back).values)
        if "rmse" in errors:
            by_file.setdefault(piece.field.path, []).append((found.low, found.high, found.valid_points, errors["rmse"]))
        if goal.factor is None and goal.pass_share == 1 and of_file.failed():
            by_file.clear()  # one step settles it, and a part of a file says nothing of its PSNR
            break
    for of_pieces in by_file.values():
        lows, highs, counts, rmses = np.array(of_pieces).T
        if rmses.max() > 0:
            rmse = rmses.max() * math.sqrt(np.average((rmses / rmses.max()) ** 2, weights=counts))
            span = float(highs.max()) - float(lows.min())
            trial.psnr = min(trial.psnr, psnr_db(span, rmse) if span else -math.inf)
    failed = set[str]()
    for of_file in verdicts_by_file.values():  # `apply` asks the share of each file
        trial.verdicts.join(of_file)
        failed.update(of_file.failed(goal.pass_share))
    trial.failed = [test for test in goal.chosen_tests if test in failed]
    trial.failed += ["psnr"] * (goal.psnr is not None and trial.psnr < goal.psnr) + ["bound"] * bool(broken)
    return trial


def meets(trial: Trial, goal: RecommendParams) -> bool:
    return not trial.failed and (goal.factor is None or trial.factor >= goal.factor)


def climb(ladder: list[Entry], pieces: Sequence[Piece], codecs: Sequence[str], goal: RecommendParams) -> list[Trial]:
    """Bisects. The tests are not quite monotonic, so the trials that are left go to the rungs just beyond."""
    tried: dict[int, Trial] = {}
    low, high = 0, len(ladder)
    while low < high:
        rung = (low + high) // 2
        tried[rung] = trial = try_entry(ladder[rung], pieces, codecs, goal)
        if goal.factor is not None:
            is_tight_enough = bool(_OF_THE_CODEC & set(trial.failed)) or trial.factor < goal.factor
        else:
            # Only a bound that the user has stated, and that the codec is not given, is mended by a tighter rung.
            lets_pass = {"error"} if goal.is_pointwise or goal.range_tol else _OF_THE_CODEC
            is_tight_enough = set(trial.failed) <= lets_pass
        low, high = (low, rung) if is_tight_enough else (rung + 1, high)
    while len(tried) < MOST_TRIALS and goal.factor is None and not all(t.is_unsupported for t in tried.values()):
        best = min((rung for rung, trial in tried.items() if not trial.failed), default=low)
        untried = [rung for rung in range(best - 1, max(-1, best - 1 - _MOST_LOOSER), -1) if rung not in tried]
        if not untried:
            break
        tried[untried[0]] = try_entry(ladder[untried[0]], pieces, codecs, goal)
    return [tried[rung] for rung in sorted(tried) if not tried[rung].is_unsupported]


@dataclass(frozen=True)
class Search:
    lossless: Trial
    best: Trial
    trials: dict[str, list[Trial]]  # by ladder, from the loosest
    span: float


def search(pieces: Sequence[Piece], codecs: Sequence[str], goal: RecommendParams, may_change: bool = True) -> Search:
    lossless = try_entry(Entry(fill=goal.fill), pieces, codecs, goal)
    if not may_change or (goal.factor is not None and meets(lossless, goal)):
        return Search(lossless, lossless, {}, 0.0)
    has_goal = bool(goal.chosen_tests) or goal.factor is not None or goal.psnr is not None
    found = ladders(pieces, codecs, goal, has_goal)
    if goal.codec and not set(goal.codec) & set(LEVELS) and not goal.is_pointwise:
        found = {name: ladder for name, ladder in found.items() if name in goal.codec} or found
    trials = {name: climb(ladder, pieces, codecs, goal) for name, ladder in found.items()}
    good = [[trial for trial in tried if meets(trial, goal)] for tried in trials.values()]
    if goal.factor is not None:
        best = max((trial for passing in good for trial in passing), key=lambda trial: trial.psnr, default=lossless)
    else:
        best = min([lossless, *(passing[0] for passing in good if passing)], key=lambda trial: trial.rough_bytes)
    return Search(lossless, best, trials, span_of(pieces)[0])
