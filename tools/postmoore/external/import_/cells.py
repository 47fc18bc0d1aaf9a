"""What stands around a vendor's numbers: units in headings and cells, and grouped headings."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from postmoore.core.errors import InputError
from postmoore.core.tables.cells import Row
from postmoore.core.units import is_known_unit, parse_whole, unit_in_name

_STATISTICS = re.compile(r"(?i)avg|average|mean|median|max|min|peak|best|worst|total|p\d+|est\.?|estimated?")
_HEADING = re.compile(r"(.*\S)\s*(?:[(\[]\s*([^()\[\]]*?)\s*[)\]]|(?:,|\sin|\s/)\s+(\S+))")
_WITH_UNIT = re.compile(r"([-+−]?[.,]?\d[\d.,'\u2019 \xa0\u202f]*?(?:[eE][-+]?\d+)?)\s*([^\d\s.,][^\s,]*)")
_LONGEST = 200  # of a heading or cell in which a unit is looked for


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.casefold().replace("/", " per ").replace("%", " percent "))
    return "_".join(re.findall(r"[^\W_]+", "".join(char for char in plain if not unicodedata.combining(char))))


def take_units(rows: Sequence[Row]) -> dict[tuple[int, int], str]:
    """Leaves the numbers alone in cells such as `12.5 GB/s` or `1:02:03`, and gives their units by line and column."""
    units = {}
    for row in rows:
        for index, cell in enumerate(row.cells):
            if cell.count(":") == 2:
                with suppress(InputError):
                    row.cells[index], units[row.line, index] = str(parse_whole(cell, "s")), "s"
            elif len(cell) < _LONGEST and (found := _WITH_UNIT.fullmatch(cell)) and is_known_unit(found[2]):
                row.cells[index], units[row.line, index] = found[1].strip(), found[2]
    return units


def with_groups(headings: list[str], above: list[str]) -> list[str]:
    """Where headings repeat, the row above tells them apart. Each of its cells reaches to the next."""
    filled = [heading for heading in headings if heading]
    if len(set(filled)) == len(filled):
        return headings
    joined, group = [], ""
    for heading, over in zip(headings, above + [""] * len(headings), strict=False):
        group = over or group
        joined.append(f"{group} {heading}".strip() if heading and heading != over else over)
    return joined


def split_heading(heading: str) -> tuple[str, str]:
    """The label and the unit."""
    heading = unicodedata.normalize("NFKC", heading)
    if len(heading) < _LONGEST and (found := _HEADING.fullmatch(heading)):
        unit = found[2] or found[3] or ""
        if is_known_unit(unit) or unit.casefold() == "min" or ("/" in unit and not _STATISTICS.fullmatch(unit)):
            return found[1], unit
    label, _, last = heading.rpartition(" ")
    # Not in "System B", nor in "Latency at 1 GB".
    if is_known_unit(last) and len(last) > 1 and not label[-1:].isdigit():
        return label or heading, last
    label, unit = unit_in_name(heading)
    return (label, unit) if is_known_unit(unit) and not label[-1:].isdigit() else (heading, "")
