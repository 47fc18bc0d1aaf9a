"""The plan: how each variable is stored. People edit it. Light: it is part of the parameter models."""

import math
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from postmoore.compress.arrays.quality import Quality
from postmoore.compress.science.criteria import Share, Tests, Thresholds
from postmoore.core.errors import InputError
from postmoore.core.models import AnyCase, Count, validate
from postmoore.core.records import check_version
from postmoore.core.units import parse_whole
from postmoore.core.yamlfile import error_at, key_in, read_yaml

SCHEMA = 1

Readers = Annotated[Literal["stock", "filters", "any"], AnyCase]
Format = Annotated[Literal["netcdf", "hdf5", "zarr"], AnyCase]
CodecName = Annotated[
    Literal["deflate", "zstd", "bzip2", "zfp", "sz3", "sperr", "predictive", "predictive-fast"], AnyCase
]

# These lose nothing themselves, and get values that are rounded to the quality: each with its usual and highest level.
LEVELS = {"deflate": (6, 9), "zstd": (15, 22), "bzip2": (9, 9)}
LOSSY_FILTERS = ("zfp", "sz3", "sperr")
OUR_CODECS = ("predictive", "predictive-fast")

OPENED_BY = {
    "stock": "any NetCDF-4, HDF5 or Zarr library",
    "filters": "NetCDF and HDF5 with the filter plugins, as from hdf5plugin, and any Zarr library",
    "any": "postmoore, postmoore-codecs, and NetCDF and HDF5 with postmoore's filter",
}


def readers_for(codecs: Collection[str]) -> str:
    """The most readers that can open all of these."""
    return "any" if set(codecs) & set(OUR_CODECS) else "filters" if set(codecs) - {"deflate"} else "stock"


def codecs_for(readers: str, kind: str) -> list[str]:
    """What may be written in that format, so that those readers can read it."""
    if readers == "stock":
        return ["deflate"]
    return [*LEVELS, *(LOSSY_FILTERS if kind != "zarr" else ()), *(OUR_CODECS if readers == "any" else ())]


def _lengths(value: Any) -> Any:
    """Also `time=1, lat=64` in one piece."""
    text = ",".join(f"{name}={length}" for name, length in value.items()) if isinstance(value, dict) else value
    if not isinstance(text, str) or text.count("=") == (len(value) if isinstance(value, dict) else -1):
        return value
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"'{text}' names no dimensions", fix="Write it like time=1,lat=64.")
    return {name.strip(): length for name, _, length in pairs}


Chunks = Annotated[dict[str, Annotated[Count, Field(ge=1)]], BeforeValidator(_lengths)]


class Entry(Quality):
    """One variable's line. Without a limit it is lossless."""

    codec: CodecName = "deflate"
    shuffle: bool = True
    level: Annotated[Count, Field(ge=1)] | None = None
    chunks: Chunks = {}

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.codec not in LEVELS and (self.abs_tol is None or self.lossless):
            raise ValueError(f"{self.codec} needs an abs_tol, and is never lossless")
        if self.level and self.level > LEVELS.get(self.codec, (0, 0))[1]:
            most = f"levels up to {LEVELS[self.codec][1]}" if self.codec in LEVELS else "no level"
            raise ValueError(f"{self.codec} has {most}")
        if self.lossless and self.model_copy(update={"lossless": False}).is_stated:
            raise ValueError("lossless is given beside a limit: keep one of them")
        return self

    @property
    def is_lossy(self) -> bool:
        return self.is_stated and not self.lossless

    @property
    def usual_level(self) -> int:
        return self.level or LEVELS[self.codec][0]

    @property
    def limits(self) -> dict[str, Any]:
        names = set(Quality.model_fields) - {"fill", "lossless"}
        return self.model_dump(include=names, exclude_defaults=True) if self.is_lossy else {}

    @property
    def setting(self) -> str:
        """Like `bits 12`."""
        parts = [name if value is True else f"{name} {value!r}" for name, value in self.limits.items()]
        return ", ".join(parts) or "lossless"

    @property
    def chain(self) -> str:
        """Like `round+shuffle+deflate`."""
        if self.codec not in LEVELS:
            return self.codec
        return "+".join([*["round"] * self.is_lossy, *["shuffle"] * self.shuffle, self.codec])

    def rounded(self) -> "Entry":
        """The same quality, by a way that keeps it on any data."""
        return self if self.codec in LEVELS else self.model_copy(update={"codec": "deflate", "shuffle": True})

    def tighter(self) -> "Entry":
        """With half the error, or a tenth for digits."""
        halved = ("abs_tol", "range_tol", "rel_tol", "rel_finest")
        changes = {name: value / 2 for name, value in self.limits.items() if name in halved}
        changes |= {name: value + 1 for name, value in self.limits.items() if name in ("bits", "digits")}
        is_possible = all(changes.values()) and changes.get("bits", 0) <= 52 and changes.get("digits", 0) <= 17
        return self.model_copy(update=changes) if is_possible else self

    def exact(self) -> "Entry":
        return Entry(**self.rounded().model_dump(include={"codec", "shuffle", "level", "chunks", "fill"}))


def _entry(value: Any) -> Any:
    return {"lossless": True} if isinstance(value, str) and value.strip().lower() == "lossless" else value


def is_pattern(key: str) -> bool:
    return "*" in key or "?" in key or "[" in key


class Plan(Thresholds):
    version: Count = Field(default=SCHEMA, alias="schema")
    readers: Readers = "stock"
    to: Format | None = None
    chunks: Chunks = {}
    tests: Tests = ()
    pass_share: Share = 1.0
    if_tests_fail: Annotated[Literal["tighten", "lossless", "keep", "stop"], AnyCase] = "lossless"
    variables: dict[str, Annotated[Entry, BeforeValidator(_entry)]] = {}

    def entry_for(self, name: str) -> Entry:
        return Entry() if (key := self.key_for(name)) is None else self.variables[key]

    def key_for(self, name: str) -> str | None:
        """Its own line, or else the first pattern that fits."""
        literal = (key for key in (name.lstrip("/"), "/" + name.lstrip("/")) if key in self.variables)
        fitting = (key for key in self.variables if is_pattern(key) and fnmatchcase(name.lstrip("/"), key.lstrip("/")))
        return next(literal, None) or next(fitting, None)


def read_plan(path: Path) -> Plan:
    content = read_yaml(path)
    if "variables" not in content:
        cause = "has no `variables:`, so it is not a plan"
        raise InputError(cause, file=path, fix="`postmoore compress recommend` writes one.")
    if re.fullmatch(r"\d+", str(content.get("schema"))):  # a plan from a later release may have other keys
        check_version(parse_whole(content["schema"]), SCHEMA, path)
    plan = validate(Plan, content)
    check_version(plan.version, SCHEMA, path)
    for name, entry in plan.variables.items():
        needs = readers_for([entry.codec])
        if entry.codec != "deflate" and plan.readers not in (needs, "any"):
            cause = f"'{name}' has the codec {entry.codec}, which `readers: {plan.readers}` cannot read"
            raise error_at(key_in(content["variables"], name), cause, f"Use deflate, or set `readers: {needs}`.")
    return plan


def _flow(value: Any) -> str:
    """On one line, and quoted where it must be."""
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=math.inf, allow_unicode=True)
    return text.strip()[1:-1]


def plan_text(plan: Plan, remarks: dict[str, str]) -> str:
    """`remarks` are comments on the variables' lines."""
    settings = plan.model_dump(mode="json", exclude={"version", "variables"}, exclude_none=True)
    hints = {
        "readers": "stock: no plugin needed; filters: HDF5 filters; any: postmoore's own codec too",
        "chunks": "lengths by dimension, like {time: 1}; the others are chosen",
        "tests": "apply runs these on every time step of every file",
        "if_tests_fail": "that file gets a tighter bound, or else no loss; or lossless, keep, stop",
    }
    hidden = {"pass_share", "if_tests_fail", *Thresholds.model_fields} if not plan.tests else set()
    lines = ["# A compression plan: postmoore compress apply FILE_OR_FOLDER --plan THIS -o OUT", f"schema: {SCHEMA}"]
    for name in sorted(
        settings.keys() - hidden, key=lambda name: (name in Thresholds.model_fields, list(settings).index(name))
    ):
        lines.append(f"{name}: {_flow(settings[name])}" + (f"  # {hints[name]}" if name in hints else ""))
    lines += [
        "",
        "# Limits: abs_tol, range_tol, rel_tol, digits or bits. Without one, or without a line, a variable is exact.",
    ]
    lines.append("variables:" if plan.variables else "variables: {}")
    for name, entry in plan.variables.items():
        keys = {"codec": entry.codec} | entry.model_dump(mode="json", exclude_defaults=True)
        lines.append(f"  {_flow(name)}: {_flow(keys)}" + (f"  # {remarks[name]}" if name in remarks else ""))
    return "\n".join(lines) + "\n"


# What reads and writes an archive.
PACKAGES = ("numpy", "netCDF4", "h5py", "hdf5plugin", "numcodecs", "zarr")
