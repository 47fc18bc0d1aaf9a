"""`--codec auto`: the chain with the smallest output on a sample, among those that are fast enough."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from postmoore._native import packed as native
from postmoore.compress.arrays.field import Field
from postmoore.compress.packed import outside
from postmoore.compress.packed.frames import bytes_of
from postmoore.core.errors import InputError
from postmoore.core.files import DATA
from postmoore.core.records import check_version
from postmoore.core.targets import Target
from postmoore.core.text import read_json
from postmoore.core.units import format_quantity, parse_quantity

SPEEDS_SCHEMA = 1
CHOOSING = ("auto", "ours")
# A tie goes to the earlier chain. Our own come first, as they need no other library to be read.
CHAINS = (*native.OURS, "sz3", "sperr", "zfp", "pcodec", "blosc", "zstd", "lz4")
# A table from before these existed gives each the speed of one that is no faster.
_STAND_INS = {"predictive-fast": "predictive", "delta": "pcodec"}


@dataclass(frozen=True)
class Choice:
    chain: str
    reason: str


def calibrated_speeds_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "postmoore" / "codec-speeds.json"


def read_speeds(path: Path | None = None) -> dict[str, float]:
    """Bytes a second on one thread. Stored, not measured, so that the same input always gives the same bytes."""
    path = path or (
        calibrated_speeds_file() if calibrated_speeds_file().exists() else DATA / "configs" / "codec-speeds.json"
    )
    fix = "Run `postmoore compress calibrate`."
    table = read_json(path, fix)
    try:
        stated = table["compress_bytes_per_s"]
        stated = {chain: stated[older] for chain, older in _STAND_INS.items()} | stated
        speeds = {chain: parse_quantity(stated[chain], "B/s") for chain in CHAINS}
    except InputError as error:
        raise InputError(error.cause, file=path, fix=fix) from error
    except (KeyError, TypeError) as error:
        raise InputError("is not a table of codec speeds", file=path, fix=fix) from error
    check_version(table.get("schema"), SPEEDS_SCHEMA, path)
    return speeds


def speed_asked(text: str | float | None, target: Target | None) -> float:
    """A rate such as `500MB/s`, or a multiple of the target's, such as `2x storage` or `network`."""
    relative = re.fullmatch(r"(?:(.+?)\s*[x×*]?\s*)?(storage|network)", str(text).strip(), re.IGNORECASE)
    if not relative:
        return parse_quantity(text or 0, "B/s")
    if target is None:
        raise InputError(f"a speed of '{text}' needs a target")
    if relative[2].lower() == "network":
        rates, key = [target.facet("host").network_bandwidth], "host.network_bandwidth"
    else:
        storage = target.facet("storage")
        rates, key = [storage.node_bandwidth, storage.write_bandwidth], "storage.write_bandwidth or node_bandwidth"
    if not any(rates):
        raise InputError(f"target '{target.name}' does not state {key}")
    return parse_quantity(relative[1] or 1) * float(min(filter(None, rates)))


def choose(field: Field, promise: native.Promise, among: str, min_speed: float, speeds: dict[str, float]) -> Choice:
    chains = [chain for chain in (CHAINS if among == "auto" else native.OURS) if promise.chain_for(chain) == chain]
    fast = [chain for chain in chains if speeds[chain] >= min_speed]
    if not fast:
        most = format_quantity(max(speeds[chain] for chain in chains), "B/s")
        raise InputError(
            f"no codec compresses {format_quantity(min_speed, 'B/s')} on one thread: the fastest does {most}"
        )
    if not field.size:
        return Choice(fast[0], "there are no values")
    ranking, points = promise.rank(field.shape, lambda index: bytes_of(field.read_stored(index)), fast, outside)
    best, *others = sizes = dict(ranking)
    reason = (
        f"the smallest of {len(fast)} chains on {f'a sample of {points:,}' if points < field.size else 'all'} points"
    )
    reason += f", {sizes[others[0]] / sizes[best] - 1:.0%} ahead of {others[0]}" if others else ""
    if len(fast) < len(chains):
        reason += f"; {len(chains) - len(fast)} are below {format_quantity(min_speed, 'B/s')} in the table of speeds"
    return Choice(best, reason)
