"""What goes into a point's key: all that its result depends on, and nothing else."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel


@cache
def _released_fields() -> dict[str, list[str]]:
    """The first release had these in every key, defaults included. They stay, so that its points keep their keys."""
    listed = json.loads(Path(__file__).with_name("released_fields.json").read_text())
    return {model: names.split() for model, names in listed.items()}


def facet_in_key(facet: BaseModel, with_prices: bool) -> dict[str, Any]:
    """A field at its default is left out, so that adding one reruns nothing. A price counts as at its default."""
    model, keyed = type(facet), {}
    is_ours = model.__module__.startswith("postmoore.")
    released = _released_fields().get(model.__name__, []) if is_ours else []
    for name, dumped in facet.model_dump().items():
        value, default = getattr(facet, name), model.model_fields[name].get_default(call_default_factory=True)
        if name in getattr(model, "PRICES", ()) and not with_prices:
            value = dumped = default
        if name in released or value != default:
            keyed[name] = _inner(value, dumped, with_prices)
    return keyed


def _inner(value: Any, dumped: Any, with_prices: bool) -> Any:
    if isinstance(value, BaseModel):
        return facet_in_key(value, with_prices)
    if isinstance(value, dict) and isinstance(dumped, dict) and value.keys() == dumped.keys():
        return {key: _inner(item, dumped[key], with_prices) for key, item in value.items()}
    if isinstance(value, list | tuple) and isinstance(dumped, list | tuple):
        return [_inner(*pair, with_prices) for pair in zip(value, dumped, strict=True)]
    return dumped


def paths_in(value: Any) -> list[Path]:
    if isinstance(value, dict | list | tuple):
        return [path for item in (value.values() if isinstance(value, dict) else value) for path in paths_in(item)]
    return [value] if isinstance(value, Path) else []
