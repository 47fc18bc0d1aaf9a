"""What a plan means for one file: which variables may change, in which chunks, by which codec."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from postmoore.compress.archive.plan import Entry, Plan, codecs_for
from postmoore.compress.arrays.field import Field
from postmoore.compress.arrays.skeleton import QUANTIZING
from postmoore.compress.readers import SUFFIXES
from postmoore.compress.readers.cf import referenced
from postmoore.compress.science.criteria import named_tests
from postmoore.core.errors import InputError

QUALITY_ATTRIBUTE = "postmoore_quality"

_CHUNK_POINTS = 2**18
_MOST_CHUNK_BYTES = 2**31
# Below this, the index of a variable's chunks costs more than compressing saves.
FEWEST_BYTES = 4096
_PLACE_OR_TIME = re.compile(r"degrees?_?(n|e|north|east)|.* since .*", re.IGNORECASE)


@dataclass(frozen=True)
class Stored:
    """A variable as it will be written."""

    field: Field
    entry: Entry
    chunks: tuple[int, ...]
    note: str = ""  # why it is not what the plan says
    tightenings: int = 0
    verdict: str = ""  # of the plan's tests, as expected until they have run


def format_for(source_kind: str, asked: str | None, output: Path | None = None) -> str:
    """By the output's suffix, or as asked, or as the input is."""
    suffixes = {"netcdf": SUFFIXES["netcdf"], "hdf5": SUFFIXES["hdf5"], "zarr": (".zarr",)}
    named = next((kind for kind, endings in suffixes.items() if output and output.suffix.lower() in endings), None)
    return named or asked or (source_kind if source_kind in suffixes else "netcdf")


def chunk_shape(field: Field, lengths: Mapping[str, int]) -> tuple[int, ...]:
    """The stated lengths. The others fill a chunk from the fastest axis up, in equal parts, as edges are padded."""
    chunks = [min(lengths.get(name, 1), length) for name, length in zip(field.dimensions, field.shape, strict=True)]
    for axis in reversed(range(len(chunks))):
        if field.dimensions[axis] not in lengths:
            parts = math.ceil(field.shape[axis] / max(1, _CHUNK_POINTS // math.prod(chunks)))
            chunks[axis] = math.ceil(field.shape[axis] / parts)
    if math.prod(chunks) * field.stored_dtype.itemsize > _MOST_CHUNK_BYTES:
        raise InputError(f"a chunk of '{field.name}' would pass 2 GiB", file=field.path, fix="Give shorter chunks.")
    return tuple(chunks)


def why_exact(fields: Mapping[str, Field]) -> dict[str, str]:
    """Why each variable changes only where a plan names it in full. Empty for ordinary data."""
    terms = referenced(fields.values(), ("formula_terms", "cell_measures"))
    return {name: _reason(field, name.rpartition("/")[2] in terms) for name, field in fields.items()}


def _reason(field: Field, is_term: bool) -> str:
    if not field.is_data or is_term or _PLACE_OR_TIME.fullmatch(str(field.attributes.get("units", ""))):
        return "a coordinate, or part of the grid"
    if field.raw_dtype.kind != "f" and not field.is_packed:
        return "whole numbers"
    return "already lossy" if is_already_lossy(field) else ""


def is_already_lossy(field: Field) -> bool:
    return any(name in ("quantization", QUALITY_ATTRIBUTE) or name.startswith(QUANTIZING) for name in field.attributes)


def is_worth_storing(field: Field) -> bool:
    """Other variables are copied as they are."""
    return bool(field.shape and field.size) and (field.stored_bytes >= FEWEST_BYTES or field.chunks is not None)


def lay_out(fields: Mapping[str, Field], plan: Plan, kind: str) -> dict[str, Stored]:
    layout, reasons = {}, why_exact(fields)
    verdict = f"passed {', '.join(named_tests(plan.tests))}" if named_tests(plan.tests) else ""
    for name, field in fields.items():
        key, entry, note = plan.key_for(name), plan.entry_for(name), ""
        if entry.is_lossy and is_already_lossy(field):
            entry, note = entry.exact(), "already lossy, and a second loss would add to the first"
        elif entry.is_lossy and str(key).lstrip("/") != name.lstrip("/") and reasons[name]:
            entry = entry.exact()
        if field.dimensions == (name.rpartition("/")[2],) and entry.codec != "deflate":
            entry = entry.model_copy(update={"codec": "deflate", "level": None})  # readers need it to open the file
        if not (is_worth_storing(field) or (entry.is_lossy and field.shape and field.size)):
            continue
        if entry.codec not in codecs_for(plan.readers, kind):
            cause = f"the plan gives '{name}' the codec {entry.codec}, which cannot be written as {kind}"
            raise InputError(cause, fix=f"Make the plan with `recommend --to {kind}`, or write another format.")
        field = field.with_fills(entry.fill)
        layout[name] = Stored(field, entry, chunk_shape(field, plan.chunks | entry.chunks), note, verdict=verdict)
    return layout
