"""`--codec auto`: the chain with the smallest output on a sample, among those that are fast enough."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from postmoore.compress.arrays.field import Field, Index
from postmoore.compress.packed.chunks import Promise, encode_chunk, suits
from postmoore.core.errors import InputError
from postmoore.core.files import DATA
from postmoore.core.records import check_version
from postmoore.core.targets import Target
from postmoore.core.text import read_json
from postmoore.core.units import format_quantity, parse_quantity

SPEEDS_SCHEMA = 1
LOSSY = ("predictive", "sz3", "sperr", "zfp", "abstol", "abstol+lz4", "abstol+zstd", "sigbits", "sigbits+zstd")
EXACT = ("pcodec", "blosc", "zstd", "lz4", "none")

# Up to this many points the sample is the field itself, and the choice is certain.
_WHOLE_POINTS = 2**20
_BLOCK_POINTS = 2**15
# After the first block, only chains within this factor of the best go on.
_STILL_IN = 1.3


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
        speeds = {chain: parse_quantity(table["compress_bytes_per_s"][chain], "B/s") for chain in LOSSY + EXACT}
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


def choose(field: Field, promise: Promise, min_speed: float, speeds: dict[str, float]) -> Choice:
    chains = EXACT if promise.is_exact else tuple(chain for chain in LOSSY + EXACT if suits(chain, promise))
    fast = [chain for chain in chains if speeds[chain] >= min_speed]
    if not fast:
        most = format_quantity(max(speeds[chain] for chain in chains), "B/s")
        raise InputError(
            f"no codec compresses {format_quantity(min_speed, 'B/s')} on one thread: the fastest does {most}"
        )
    sizes, points = dict.fromkeys(fast, 0), 0
    blocks = _sample(field.shape)
    for number, index in enumerate(blocks):
        values = field.read_stored(index)
        points += values.size
        for chain in sizes:
            sizes[chain] += sum(map(len, encode_chunk(values, chain, promise)))
        if number + 1 < len(blocks) and min(sizes.values()) > 200:  # a blank block tells nothing
            sizes = {chain: size for chain, size in sizes.items() if size <= _STILL_IN * min(sizes.values())}
    # A tie goes to the earlier chain. Our own codecs come first, as they need no other library to be read.
    best, *others = sorted(sizes, key=sizes.__getitem__)
    reason = (
        f"the smallest of {len(fast)} chains on {f'a sample of {points:,}' if points < field.size else 'all'} points"
    )
    reason += f", {sizes[others[0]] / sizes[best] - 1:.0%} ahead of {others[0]}" if others else ""
    if len(fast) < len(chains):
        reason += f"; {len(chains) - len(fast)} are below {format_quantity(min_speed, 'B/s')} in the table of speeds"
    return Choice(best, reason)


def _sample(shape: tuple[int, ...]) -> list[Index]:
    """Blocks, not scattered points, since codecs live on neighbours. They lie along the diagonal."""
    if math.prod(shape) <= _WHOLE_POINTS:
        return [tuple(slice(0, length) for length in shape)]
    edges = list(shape)
    while math.prod(edges) > 1.5 * _BLOCK_POINTS:
        longest = edges.index(max(edges))
        edges[longest] = edges[longest] * 3 // 4
    starts = [
        [int(share * (length - edge)) for length, edge in zip(shape, edges, strict=True)] for share in (0.5, 0.15, 0.85)
    ]
    return [tuple(slice(start, start + edge) for start, edge in zip(corner, edges, strict=True)) for corner in starts]
