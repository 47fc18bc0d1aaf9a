"""What the hierarchical formats share: names, and which variables only describe others."""

import dataclasses
from collections.abc import Iterable

from postmoore.compress.arrays.field import Field
from postmoore.core.ledger import Ledger

NOT_NUMERIC = "not plain numbers"

_REFERENCES = ("coordinates", "bounds", "climatology", "grid_mapping")


def variable_name(path_in_file: str) -> str:
    """`t` at the top, and `/group/t` below it."""
    name = path_in_file.strip("/")
    return f"/{name}" if "/" in name else name


def unnamed_dimensions(count: int) -> tuple[str, ...]:
    return tuple(f"axis{number}" for number in range(count))


def referenced(fields: Iterable[Field], attributes: Iterable[str]) -> set[str]:
    """The variables that those attributes name, without their groups."""
    words = (word for field in fields for key in attributes for word in str(field.attributes.get(key, "")).split())
    return {word.rpartition("/")[2] for word in words}


def mark_coordinates(fields: Iterable[Field], ledger: Ledger) -> list[Field]:
    """Keeps the numeric variables, and marks scalars, coordinates and their bounds as not being data."""
    fields = list(fields)
    for field in fields:
        if is_numeric(field):
            ledger.take(field.name)
        else:
            ledger.leave_out(field.name, NOT_NUMERIC)
    described = {word.rstrip(":") for word in referenced(fields, _REFERENCES)}

    def is_data(field: Field) -> bool:
        name = field.name.rpartition("/")[2]
        return field.is_data and bool(field.shape) and name not in described and field.dimensions != (name,)

    return [dataclasses.replace(field, is_data=is_data(field)) for field in fields if is_numeric(field)]


def is_numeric(field: Field) -> bool:
    return field.stored_dtype.kind in "fiu" and field.stored_dtype.itemsize <= 8
