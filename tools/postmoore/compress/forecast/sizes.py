"""What an archive will take under a plan: from all of it, or from chunks drawn in proportion to their size."""

import math
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from postmoore.compress.archive.filters import encode
from postmoore.compress.archive.layout import Stored, format_for, lay_out
from postmoore.compress.archive.listing import (
    BLOCK_BYTES,
    MANY_FILES,
    disk_bytes,
    in_blocks,
    is_tree,
    read_tree,
    room_taken,
    shown,
    some_of,
)
from postmoore.compress.archive.plan import Plan
from postmoore.compress.archive.rounding import rounder
from postmoore.compress.archive.write import Copy, write_frame
from postmoore.compress.arrays.field import Array, Field
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.codecs.contract import Unsupported
from postmoore.compress.readers import detect_format, open_fields
from postmoore.core.errors import DamagedInput, RunError
from postmoore.core.output import show
from postmoore.core.records import LEFT_OUT, WARNING, Result
from postmoore.core.statistics import CONFIDENCE

_FEWEST_DRAWS = 10
_MOST_DRAWS = 1000
# Where all draws are alike, their spread says nothing of the variables that are too small to be drawn.
_UNSEEN_SHARE = 0.005
# Steps of these along the files and within a file cover both evenly, however early the draws end.
_STRIDES = np.array([0.7548776662466927, 0.5698402909980532])


@dataclass
class Forecast:
    files: int
    disk_bytes: int
    fractions: list[list[float]]  # for each plan, new size over old: one for each draw, or one of the whole
    read_bytes: int = 0
    is_sampled: bool = False
    damaged: set[Path] = field(default_factory=set)


def _chunk_count(stored: Stored) -> int:
    return math.prod(math.ceil(length / step) for length, step in zip(stored.field.shape, stored.chunks, strict=True))


def _room(frame_bytes: int, variables: Sequence[tuple[Stored, float]], kind: str, is_one_of_many: bool) -> float:
    """What `room_taken` will say of a copy, given the bytes of each variable's chunks. In Zarr each chunk is a file."""
    counts = [_chunk_count(stored) for stored, _ in variables]
    if kind == "zarr" and (is_one_of_many or sum(counts) + 2 * len(counts) + 3 >= MANY_FILES):
        chunks = (
            max(size + n * BLOCK_BYTES / 2, n * BLOCK_BYTES) for (_, size), n in zip(variables, counts, strict=True)
        )
        return in_blocks(frame_bytes) + (2 * len(counts) + 2) * BLOCK_BYTES + sum(chunks)  # with the files of metadata
    size = frame_bytes + sum(size for _, size in variables)
    return in_blocks(math.ceil(size)) if is_one_of_many else size


def _index_bytes(stored: Stored, kind: str) -> int:
    """HDF5 finds chunks by a B-tree, whose nodes have room for 64 and are split when nine tenths full."""
    count = _chunk_count(stored)
    nodes = 1 if count <= 64 else 1 + math.ceil(count / 57)
    return 0 if kind == "zarr" else nodes * (24 + 64 * 8 + 65 * 8 * (len(stored.chunks) + 2))


def _frame(path: Path, fields: Mapping[str, Field], plan: Plan, options: ReadOptions) -> tuple[int, list[Stored]]:
    """The size of all but the compressed values, which is learnt by writing it, and the variables that are left."""
    source_kind = detect_format(path, options)
    kind = format_for(source_kind, plan.to)
    layout = lay_out(fields, plan, kind)
    with tempfile.TemporaryDirectory(prefix="postmoore-") as folder:
        write_frame(Copy(path, source_kind, fields, kind, layout), Path(folder) / "frame", for_values=False)
        size = disk_bytes(Path(folder) / "frame")
    return size + sum(_index_bytes(stored, kind) for stored in layout.values()), list(layout.values())


def _size(stored: Stored, rounded: Array) -> int:
    try:
        return encode(stored.field, stored.entry, stored.chunks, rounded).size
    except (Unsupported, RunError):
        entry = stored.entry.rounded()
        return encode(stored.field, entry, stored.chunks, rounder(stored.field.holding(rounded), entry)(rounded)).size


def _whole(path: Path, plan: Plan, options: ReadOptions, is_one_of_many: bool) -> float:
    with open_fields(path, options) as fields:
        (frame_bytes, layout), sizes = _frame(path, fields, plan, options), []
        for stored in layout:
            change, slabs = rounder(stored.field, stored.entry), replace(stored.field, chunks=stored.chunks).slabs()
            sizes.append((stored, sum(_size(stored, change(stored.field.read_stored(index))) for index in slabs)))
    return _room(frame_bytes, sizes, format_for(detect_format(path, options), plan.to), is_one_of_many)


def _drawn_chunk(layout: list[Stored], place: float) -> tuple[Stored, Array]:
    """The chunk that holds the byte at this share of the way through the variables."""
    ends = np.cumsum([stored.field.stored_bytes for stored in layout])
    number = int(np.searchsorted(ends, place * ends[-1], side="right"))
    stored = layout[number]
    variable, steps = stored.field, stored.chunks
    point = np.unravel_index(
        (int(place * ends[-1]) - ends[number] + variable.stored_bytes) // variable.stored_dtype.itemsize, variable.shape
    )
    starts = [int(at) // step * step for at, step in zip(point, steps, strict=True)]
    index = tuple(slice(at, min(at + step, n)) for at, step, n in zip(starts, steps, variable.shape, strict=True))
    return stored, variable.read_stored(index)


def _stored_bytes(files: Sequence[Path], options: ReadOptions) -> Iterator[int]:
    for path in files:
        with open_fields(path, options) as fields:
            yield sum(variable.stored_bytes for variable in fields.values())


def size_if_within(budget: int, files: Sequence[Path], options: ReadOptions) -> int | None:
    """The bytes of all variables, if they can all be read under the budget."""
    try:
        total = 0
        for size in _stored_bytes(files, options):
            if (total := total + size) > budget:
                return None
    except DamagedInput:
        return None
    return total


def forecast(
    files: Sequence[Path], plans: Sequence[Plan], options: ReadOptions, budget: int, random: np.random.Generator
) -> Forecast:
    """Each draw takes a file by its size on disk, and a chunk of it by its size, so their plain mean is unbiased."""
    are_many = len(files) >= MANY_FILES
    sizes = [room_taken(path, are_many) for path in files]
    if (total := size_if_within(budget, files, options)) is not None:
        fractions = [[sum(_whole(path, plan, options, are_many) for path in files) / sum(sizes)] for plan in plans]
        return Forecast(len(files), sum(sizes), fractions, total)
    found = Forecast(len(files), sum(sizes), [[] for _ in plans], is_sampled=True)
    ends, start, frames, largest = np.cumsum(sizes), random.random(2), dict[tuple[Path, int], int](), 0
    for draw in range(_MOST_DRAWS):
        if draw >= _FEWEST_DRAWS and found.read_bytes + largest > budget:
            break
        along, within = (start + draw * _STRIDES) % 1
        number = int(np.searchsorted(ends, along * ends[-1], side="right"))
        path, written, read = files[number], [], 0
        try:
            with open_fields(path, options) as fields:
                for which, plan in enumerate(plans):
                    if (path, which) not in frames:
                        frames[path, which] = _frame(path, fields, plan, options)[0]
                    kind = format_for(detect_format(path, options), plan.to)
                    layout, share = list(lay_out(fields, plan, kind).values()), 0.0
                    if layout:
                        stored, values = _drawn_chunk(layout, within)
                        read = values.nbytes
                        share = _size(stored, rounder(stored.field.holding(values), stored.entry)(values)) / read
                    variables = [(planned, share * planned.field.stored_bytes) for planned in layout]
                    written.append(_room(frames[path, which], variables, kind, are_many))
        except DamagedInput:
            found.damaged.add(path)
            written = [sizes[number]] * len(plans)
        for of_plan, size_written in zip(found.fractions, written, strict=True):
            of_plan.append(size_written / sizes[number])
        found.read_bytes, largest = found.read_bytes + read, max(largest, read)
    return found


def total_of(found: Forecast, notes: Sequence[str] = ()) -> Result:
    """The first plan is the one in question, and the second its lossless twin."""
    draws, (fraction, lossless) = found.fractions[0], map(statistics.fmean, found.fractions)
    metrics: dict[str, float] = {
        "file_count": found.files,
        "disk_bytes": found.disk_bytes,
        "sampled_bytes": found.read_bytes,
    }
    metrics |= {"predicted_bytes": round(fraction * found.disk_bytes), "saving_percent": 100 * (1 - fraction)}
    metrics |= {"lossless_bytes": round(lossless * found.disk_bytes), "lossless_saving_percent": 100 * (1 - lossless)}
    metrics |= {"disk_factor": 1 / fraction}
    if found.is_sampled:
        from scipy.special import stdtrit  # slow to import

        # On the logarithm, as sizes are skewed and never negative.
        error = statistics.stdev(draws) / math.sqrt(len(draws)) / fraction
        reach = math.exp(float(stdtrit(len(draws) - 1, (1 + CONFIDENCE) / 2)) * error + _UNSEEN_SHARE)
        metrics |= {
            "draws": len(draws),
            "disk_factor_lower": 1 / fraction / reach,
            "disk_factor_upper": reach / fraction,
        }
        if reach > 1.05:
            notes = [
                *notes,
                f"the size is uncertain by {reach - 1:.0%}: four times the --read-budget would halve that",
            ]
    labels = {"note": "; ".join(notes)} if notes else {}
    doubts = ["the copy would be larger than the input"] if fraction > 1 else []
    if found.damaged:
        doubts.append(
            f"{len(found.damaged)} files drawn cannot be read, and count as they are: {shown(min(found.damaged))}"
        )
    if doubts:
        labels[WARNING] = "; ".join(doubts)
    return Result(origin="modelled", params={"variable": "(all)"}, metrics=metrics, labels=labels)


def left_out_label(paths: Sequence[Path], of_files: list[str]) -> dict[str, str]:
    summaries = [*(read_tree(path).ledger.summary() for path in paths if is_tree(path)), *of_files]
    return {LEFT_OUT: shown(some_of(named))} if (named := list(filter(None, summaries))) else {}


def over_budget(read: int, budget: int) -> list[str]:
    return [f"{show(read, 'B')} were read, as the smallest useful sample passes the budget"] * (read > budget)
