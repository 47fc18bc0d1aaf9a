"""GRIB 1 and 2, decoded as float64. Messages that differ only in member, time, step and level are one variable."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cfgrib
import eccodes
import numpy as np

from postmoore.compress.arrays.field import Array, Field, Index
from postmoore.compress.arrays.source import ReadOptions
from postmoore.core.ledger import Ledger

# Messages that differ in one of these never stack.
_KINDS = (
    *cfgrib.dataset.DATA_ATTRIBUTES_KEYS,
    *("edition", "centre", "subCentre", "md5GridSection"),
    *("discipline", "parameterCategory", "parameterNumber", "table2Version", "indicatorOfParameter"),
    *("productDefinitionTemplateNumber", "typeOfStatisticalProcessing", "derivedForecast", "percentileValue"),
    *("typeOfFirstFixedSurface:int", "typeOfSecondFixedSurface:int", "indicatorOfTypeOfLevel:int"),
    *("probabilityType", "lowerLimit:float", "upperLimit:float", "constituentType", "aerosolType", "tileIndex"),
    *("scaledValueOfFirstWavelength", "scaledValueOfFirstSize", "scaledValueOfCentralWaveNumber", "channel"),
)
# A message's place in its variable.
_PLACE = ("number", "time", "step", "level:float", "directionNumber", "frequencyNumber")
# The other end of an accumulation and of a layer, each with the end that is a coordinate.
_OTHER_ENDS = {"startStep:float": "endStep:float", "bottomLevel:float": "level:float"}
# ecCodes lists the points of these row by row, however they are stored.
_PROJECTED = ("lambert", "polar_stereographic")


@dataclass(frozen=True)
class _Message:
    number: int
    offset: Any  # with the field's number, where a message holds several
    keys: dict[str, Any]


@contextmanager
def open_fields(path: Path, options: ReadOptions) -> Iterator[tuple[list[Field], Ledger]]:
    logging.getLogger("cfgrib").setLevel(logging.ERROR)
    keys = {*cfgrib.dataset.compute_index_keys(), *_KINDS, *_OTHER_ENDS, *_OTHER_ENDS.values(), "totalLength"}
    # No index file, as the input's folder is not ours to write in.
    index = cfgrib.dataset.open_fileindex(cfgrib.FileStream(str(path), errors="raise"), "", sorted(keys))
    listed = [(offset, values) for values, offsets in index.field_ids_index for offset in offsets]
    listed.sort(key=lambda item: item[0] if isinstance(item[0], tuple) else (item[0], 0))
    messages = [
        _Message(number, offset, dict(zip(index.index_keys, values, strict=True)))
        for number, (offset, values) in enumerate(listed, start=1)
    ]
    ledger = Ledger(path, (message.number for message in messages), "message")
    _name_gaps(path, messages, ledger)
    coordinates: dict[str, Field] = {}
    found = []
    for parameter in _grouped(messages, lambda message: message.keys["paramId"]).values():
        for selection, stack in _stacks(index, parameter, {}, ledger):
            found.append((selection, _variable(index, stack, selection, coordinates, path)))
            ledger.take(*(message.number for message in stack))
    yield [*coordinates.values(), *_named_apart(found, set(coordinates))], ledger


def _name_gaps(path: Path, messages: list[_Message], ledger: Ledger) -> None:
    """ecCodes passes over all that does not start like a message, such as one whose start is damaged."""
    with path.open("rb") as file:
        end = 0
        for message in [*(each for each in messages if isinstance(each.offset, int)), None]:
            start = message.offset if message else path.stat().st_size
            file.seek(end)
            if any(file.read(min(2**20, start - at)).strip(b"\0") for at in range(end, start, 2**20)):
                ledger.leave_out(f"at byte {end}", f"{start - end:,} bytes that are not GRIB")
            if message:
                # ecCodes gives the length of one field, where a GRIB 2 message holds several.
                file.seek(start + 8)
                is_grib_2 = message.keys["edition"] == 2
                end = start + (int.from_bytes(file.read(8)) if is_grib_2 else message.keys["totalLength"])


def _grouped(messages: Iterable[_Message], value_of: Callable[[_Message], Any]) -> dict[Any, list[_Message]]:
    groups: dict[Any, list[_Message]] = {}
    for message in messages:
        groups.setdefault(value_of(message), []).append(message)
    return groups


def _stacks(
    index: Any, messages: list[_Message], selection: dict[str, Any], ledger: Ledger
) -> Iterator[tuple[dict[str, Any], list[_Message]]]:
    """Divides the messages until each has a place of its own. The selection says by which keys."""
    places = _grouped(messages, lambda message: tuple(message.keys[key] for key in _PLACE)).values()
    rivals = [place for place in places if len(place) > 1]
    key = _first_difference([messages], _KINDS) or _first_difference(rivals, _OTHER_ENDS)
    if rivals and not key:
        messages = [replace(each, keys=each.keys | _header(index, each)) for each in messages]
        by_number = {each.number: each for each in messages}
        rivals = [[by_number[each.number] for each in place] for place in rivals]
        key = _first_difference(rivals, dict.fromkeys(name for each in messages for name in each.keys))
    if key:
        for value, part in _grouped(messages, lambda message: message.keys.get(key)).items():
            yield from _stacks(index, part, selection | {key: value}, ledger)
        return
    # No key tells the rivals apart, but their values may.
    versions: dict[int, list[_Message]] = {}
    for place in places:
        alike = _grouped(place, lambda each: _values(index, each).tobytes()) if len(place) > 1 else {b"": place}
        for version, (first, *repeats) in enumerate(alike.values(), start=1):
            versions.setdefault(version, []).append(first)
            for repeat in repeats:
                ledger.leave_out(repeat.number, "the same as an earlier one")
    for version, stack in versions.items():
        yield selection | ({"version": version} if len(versions) > 1 else {}), stack


def _first_difference(groups: list[list[_Message]], keys: Iterable[str]) -> str | None:
    """The first key in which the messages of some group differ."""
    differing = (key for key in keys for group in groups if len({each.keys.get(key) for each in group}) > 1)
    return next((key for key in differing if key != "totalLength"), None)


def _header(index: Any, message: _Message) -> dict[str, str]:
    """Every key that is stored before the description of how the values are packed."""
    opened, header = index.fieldset[message.offset], {}
    keys = eccodes.codes_keys_iterator_new(opened.codes_id)
    eccodes.codes_skip_computed(keys)
    while eccodes.codes_keys_iterator_next(keys):
        name = eccodes.codes_keys_iterator_get_name(keys)
        if name in ("section5Length", "binaryScaleFactor"):
            break
        if name not in message.keys and not re.fullmatch(r"section\dLength", name):
            header[name] = str(opened[name])
    eccodes.codes_keys_iterator_delete(keys)
    return header


def _values(index: Any, message: _Message) -> Array:
    values = np.array(index.fieldset[message.offset]["values"], np.float64, ndmin=1)
    values[values == cfgrib.messages.MISSING_VAUE_INDICATOR] = np.nan
    return values


def _in_rows(points: Array, shape: tuple[int, ...], by_columns: bool, alternating: bool = False) -> Array:
    lines = points.reshape(shape[::-1] if by_columns else shape)
    if alternating and lines.ndim == 2:
        lines[1::2] = lines[1::2, ::-1].copy()
    return lines.T if by_columns else lines


def _variable(
    index: Any, stack: list[_Message], selection: dict[str, Any], coordinates: dict[str, Field], path: Path
) -> Field:
    """cfgrib gives the names and attributes. It takes every grid to be stored row by row, so we place the values."""
    entries = [(tuple(each.keys[key] for key in index.index_keys), [each.offset]) for each in stack]
    part = type(index)(index.fieldset, index.index_keys, field_ids_index=entries)
    dataset = cfgrib.dataset.open_from_index(part, errors="raise")
    ((name, variable),) = (item for item in dataset.variables.items() if "GRIB_paramId" in item[1].attributes)
    axes = len(variable.data.shape) - variable.data.geo_ndim
    outer, grid, first = variable.data.shape[:axes], variable.data.shape[axes:], index.fieldset[stack[0].offset]
    by_columns, alternating = (bool(first.get(key)) for key in ("jPointsAreConsecutive", "alternativeRowScanning"))
    by_offset = {each.offset: each for each in stack}
    placed = {place: by_offset[offset] for place, (offset,) in variable.data.field_id_index.items()}

    def fetch(wanted: Index) -> Array:
        ranges = [range(length)[piece] for length, piece in zip(variable.data.shape, wanted, strict=True)]
        values = np.full([len(positions) for positions in ranges], np.nan)
        for at in np.ndindex(values.shape[:axes]):
            if message := placed.get(tuple(positions[step] for positions, step in zip(ranges, at, strict=False))):
                values[at] = _in_rows(_values(index, message), grid, by_columns, alternating)[wanted[axes:]]
        return values

    of_variable = {
        key: _coordinate(path, key, each.dimensions, np.asarray(each.data), each.attributes)
        for key, each in dataset.variables.items()
        if each is not variable
    }
    if len(grid) == 2 and "latitude" in of_variable and first["gridType"] not in _PROJECTED:
        for key, line in (("latitude", np.s_[:, 0]), ("longitude", np.s_[0])):
            points = _in_rows(np.array(first[f"{key}s"], ndmin=1), grid, by_columns)
            data = points if len(of_variable[key].shape) == 2 else points[line].copy()
            of_variable[key] = replace(of_variable[key], fetch=data.__getitem__)
    for key, usual in _OTHER_ENDS.items():
        if any(isinstance(each.keys[key], float) and each.keys[key] != each.keys[usual] for each in stack):
            ends, label = np.full(outer, np.nan), key.partition(":")[0]
            for place, message in placed.items():
                ends[place] = message.keys[key]
            about = {"long_name": f"GRIB key {label}, in the unit of its message"}
            of_variable[label] = _coordinate(path, label, variable.dimensions[:axes], ends, about)
    names = _share(of_variable, coordinates)
    told_apart = {f"GRIB_{key.partition(':')[0]}": str(value) for key, value in selection.items()}
    return Field(
        path=path,
        name=name,
        dimensions=tuple(names.get(axis, axis) for axis in variable.dimensions),
        shape=variable.data.shape,
        stored_dtype=np.dtype("float64"),
        fetch=fetch,
        attributes=told_apart | variable.attributes | {"coordinates": " ".join(names[key] for key in of_variable)},
        chunks=(1,) * axes + grid,
        packing="GRIB packing",
    )


def _coordinate(path: Path, name: str, dimensions: tuple[str, ...], data: Array, attributes: dict[str, Any]) -> Field:
    return Field(path, name, dimensions, data.shape, data.dtype, data.__getitem__, attributes, is_data=False)


def _numbered(name: str, is_free: Callable[[str], bool]) -> str:
    """The first of `name`, `name_2` and so on that is free."""
    number = 1
    while not is_free(candidate := f"{name}_{number}" if number > 1 else name):
        number += 1
    return candidate


def _share(of_variable: dict[str, Field], coordinates: dict[str, Field]) -> dict[str, str]:
    """Adds a variable's coordinates to the file's, and gives their names there. Only equal ones share a name."""
    names: dict[str, str] = {}

    def add(new: Field) -> None:
        def renamed(name: str) -> Field:
            axes = tuple(name if axis == new.name else names.get(axis, axis) for axis in new.dimensions)
            return replace(new, name=name, dimensions=axes)

        def fits(name: str) -> bool:
            old = coordinates.get(name)
            return old is None or (
                old.dimensions == renamed(name).dimensions
                and np.array_equal(old.fetch(old.whole), new.fetch(new.whole), equal_nan=True)
            )

        names[new.name] = name = _numbered(new.name, fits)
        coordinates.setdefault(name, renamed(name))

    for each in sorted(of_variable.values(), key=lambda field: field.dimensions != (field.name,)):  # the axes first
        add(each)
    return names


def _named_apart(found: list[tuple[dict[str, Any], Field]], taken: set[str]) -> Iterator[Field]:
    """Variables of one name get the values that tell them apart, as in `t_surface`."""
    uses = Counter(field.name for _, field in found)
    for selection, field in found:
        values = [value for key, value in selection.items() if key != "md5GridSection"]
        words = [
            str(value).removesuffix(".0") for value in (values if selection else [field.attributes["GRIB_paramId"]])
        ]
        name = re.sub(r"[^\w.+-]", "_", "_".join([field.name, *words])) if uses[field.name] > 1 else field.name
        taken.add(name := _numbered(name, lambda candidate: candidate not in taken))
        yield replace(field, name=name)
