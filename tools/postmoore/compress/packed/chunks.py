"""One chunk through one chain of codecs, under the guarantee: fill the holes, encode, decode, check, patch."""

import math
import struct
import threading
from dataclasses import dataclass
from typing import Any

import numcodecs
import numpy as np

from postmoore._native import codecs as native
from postmoore._native import compress as checks
from postmoore.compress import codecs
from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Setup, Unsupported
from postmoore.compress.packed.frames import as_bytes
from postmoore.core import registry

# A chunk names its codec and its last stage by their places here. Add only at the ends.
_CODECS = (
    "none",
    "abstol",
    "sigbits",
    "predictive",
    "sz3",
    "zfp",
    "sperr",
    "bitround",
    "pcodec",
    "zstd",
    "lz4",
    "blosc",
)
_STAGES: dict[str, Any] = {"": None, "lz4": numcodecs.LZ4(), "zstd": numcodecs.Zstd(level=3)}
_EXACT = ("none", *codecs.LOSSLESS)
_FALLBACK = "pcodec"

_COMPANDED, _PACKED_PATCHES, _CHECKED, _ON_GRID = 1, 2, 4, 8
_HEAD = struct.Struct("<BBBI")
_WORD, _DOUBLE = struct.Struct("<I"), struct.Struct("<d")

_scratch = threading.local()


@dataclass(frozen=True)
class Finish:
    """What the decoder does to all values."""

    range: tuple[float, float] | None = None
    whole: bool = False


@dataclass(frozen=True)
class Promise:
    limits: checks.Limits
    guard: native.Guard
    is_pointwise: bool
    is_exact: bool  # no value may change at all
    step: float = 0.0  # the decoder rounds to its multiples


def suits(chain: str, promise: Promise) -> bool:
    """Whether a lossy codec can keep the promise. Those that round by themselves cannot follow another's grid."""
    return not (promise.is_exact or (promise.step and chain.partition("+")[0] in ("abstol", "sigbits", "bitround")))


def _working(values: Array) -> Array:
    return values.astype(np.float64) if values.dtype.kind != "f" else values


def encode_chunk(values: Array, chain: str, promise: Promise) -> list[Any]:
    """The frame's pieces. They may lie in a buffer that this thread's next call overwrites."""
    name, _, stage = chain.partition("+")
    if name not in _EXACT and not suits(name, promise):
        name, stage = _FALLBACK, ""
    if name in _EXACT:
        payload = as_bytes(values.data) if name == "none" else _outside(name, values, 0).compress()[0]
        return _pieces(name, stage, 0, b"", b"", payload)
    try:
        pieces = _encode_lossy(_working(values), name, stage, promise)
    except Unsupported:  # such as SPERR on a thin last chunk
        pieces = _encode_lossy(_working(values), "predictive", stage, promise)
    # A tolerance near the data's own precision is cheaper to keep by keeping everything.
    if sum(map(len, pieces)) > 0.6 * values.nbytes and name not in ("abstol", "sigbits"):
        return min(pieces, encode_chunk(values, _FALLBACK, promise), key=lambda each: sum(map(len, each)))
    return pieces


def _encode_lossy(values: Array, name: str, stage: str, promise: Promise) -> list[Any]:
    flat, guard = values.reshape(-1), promise.guard
    if name in ("abstol", "sigbits"):
        needed = native.blocks_capacity(flat.size, flat.itemsize)
        if getattr(_scratch, "buffer", as_bytes(b"")).size < needed:
            _scratch.buffer = np.empty(needed, np.uint8)
        length, patches = guard.encode_blocks(name == "sigbits", flat, _scratch.buffer)
        return _pieces(name, stage, 0, b"", patches, _scratch.buffer[:length].data)
    special = None
    if guard.has_special(flat):
        guard.special(flat, special := np.empty(flat.size, np.bool_))
    valid = flat if special is None else flat[~special]
    tolerance, floor = _tolerance_and_floor(valid, promise, may_compand=name != "bitround")
    smooth = flat
    if special is not None or floor:
        smooth = (flat if special is None else np.where(special, np.nan, flat)).astype(np.float64)
        if floor:
            native.compand(smooth, floor, False)
        if special is not None:
            native.fill_holes(smooth, values.shape)
        smooth = smooth if floor else smooth.astype(flat.dtype)
    flags, extra = (_COMPANDED, _DOUBLE.pack(floor)) if floor else (0, b"")
    if promise.step:
        flags, extra, tolerance = _ON_GRID, _DOUBLE.pack(promise.step), 0.499 * promise.step
    if name == "predictive":
        decoded = np.empty_like(smooth)
        payload = native.encode_predictive(smooth, values.shape, tolerance, decoded)
    else:
        per_leading_bit = promise.limits.tightest(valid.astype(np.float64))[1] if name == "bitround" else 0.0
        _refuse_what_crashes(name, smooth, tolerance)
        setup = _outside(name, smooth.reshape(values.shape), tolerance, per_leading_bit)
        (payload,) = setup.compress()
        decoded = np.array(setup.decompress([payload])).reshape(-1)
        # Another version of the library, or another processor, might decode other values than were checked here.
        flags, extra = (
            flags | _CHECKED,
            extra + _DOUBLE.pack(tolerance) + _WORD.pack(native.crc32(as_bytes(decoded.data), 0)),
        )
    return _pieces(
        name, stage, flags, extra, guard.verify(flat, _expanded(decoded, floor, promise.step, flat.dtype)), payload
    )


def _refuse_what_crashes(name: str, values: Array, tolerance: float) -> None:
    """These libraries run in our process, so they get only what they are known to bear."""
    largest = float(np.abs(values).max())
    if name != "bitround" and not (
        values.size >= 64 and 1e-30 < tolerance < 1e30 and largest < min(1e30, tolerance * 2**40)
    ):
        raise Unsupported(name)


def _tolerance_and_floor(valid: Array, promise: Promise, may_compand: bool) -> tuple[float, float]:
    """The codec's absolute bound. With a floor it applies to the logarithm, where that needs fewer steps."""
    tolerance = promise.guard.tolerance(valid)
    if not (promise.is_pointwise and may_compand and valid.size and tolerance > 0):
        return tolerance, 0.0
    sample = np.abs(valid[:: valid.size // 1000 + 1].astype(np.float64))
    share = min(promise.limits.tightest(valid.astype(np.float64))[1], 0.5)
    if not 0 < tolerance / max(share, 1e-17) < 1e300 or share < 1e-12:
        return tolerance, 0.0
    floor = max(math.ldexp(0.5, math.frexp(tolerance / share)[1]), np.finfo(np.float64).tiny)
    typical = np.log2(np.maximum(sample, floor)).mean() - 0.5 + math.log2(share)
    # Rounding the value to its type must fit as well.
    share = max(share - float(np.finfo(valid.dtype).eps) / 2, share / 2)
    return (share, floor) if typical > math.log2(tolerance) + 0.3 else (tolerance, 0.0)


def _expanded(decoded: Array, floor: float, step: float, dtype: np.dtype[Any]) -> Array:
    if floor:
        native.compand(decoded, floor, True)
    with np.errstate(all="ignore"):
        if step:
            decoded = np.rint(decoded.astype(np.float64) / step) * step + 0.0
        return decoded.astype(dtype, copy=False)


def _outside(name: str, values: Array, tolerance: float, per_leading_bit: float = 0.0) -> Setup:
    setup: Setup = registry.function(codecs.reference_of(name))(values, Bounds(tolerance, per_leading_bit))
    return setup


def _pieces(name: str, stage: str, flags: int, extra: bytes, patches: bytes, payload: Any) -> list[Any]:
    if len(patches) > 64 and len(smaller := numcodecs.Zstd(level=5).encode(patches)) + _WORD.size < len(patches):
        flags, patches = flags | _PACKED_PATCHES, _WORD.pack(len(patches)) + smaller
    staged = [_WORD.pack(len(payload)), _STAGES[stage].encode(payload)] if stage else [payload]
    return [_HEAD.pack(_CODECS.index(name), list(_STAGES).index(stage), flags, len(patches)) + extra + patches, *staged]


class _Cursor:
    def __init__(self, data: Array) -> None:
        self.rest = data

    def take(self, count: int) -> Array:
        piece, self.rest = self.rest[:count], self.rest[count:]
        return piece

    def read(self, layout: struct.Struct) -> Any:
        return layout.unpack(self.take(layout.size).data)


def _unstaged(stage: Any, data: Array, most: int) -> Array:
    cursor = _Cursor(data)
    if (size := cursor.read(_WORD)[0]) > most:
        raise ValueError("a stage claims more bytes than its chunk can have")
    stage.decode(cursor.rest, out=(plain := np.zeros(size, np.uint8)))
    return plain


def decode_chunk(frame: Array, out: Array, finish: Finish) -> None:
    """`out` is C-contiguous, with the chunk's shape and type."""
    cursor, most = _Cursor(frame), 32 * out.size + 2**16
    codec, stage, flags, patch_bytes = cursor.read(_HEAD)
    name, floor = _CODECS[codec], cursor.read(_DOUBLE)[0] if flags & _COMPANDED else 0.0
    step = cursor.read(_DOUBLE)[0] if flags & _ON_GRID else 0.0
    tolerance, checksum = (*cursor.read(_DOUBLE), *cursor.read(_WORD)) if flags & _CHECKED else (0.0, None)
    patches = cursor.take(patch_bytes)
    patches = _unstaged(_STAGES["zstd"], patches, most) if flags & _PACKED_PATCHES else patches
    payload = _unstaged(list(_STAGES.values())[stage], cursor.rest, most) if stage else cursor.rest
    if name in _EXACT:
        exact = payload.view(out.dtype) if name == "none" else _outside(name, out, 0).decompress([payload.tobytes()])
        np.copyto(out, exact.reshape(out.shape), casting="no")
        return
    flat = out.reshape(-1)
    working = flat if flat.dtype.kind == "f" else np.empty(flat.size, np.float64)
    decoded = np.empty(flat.size, np.float64) if floor else working
    if name == "predictive":
        native.decode_predictive(payload, out.shape, decoded)
    elif name in ("abstol", "sigbits"):
        native.decode_blocks(name == "sigbits", payload, decoded)
    else:
        decoded[...] = 0
        decoded[...] = _outside(name, decoded.reshape(out.shape), tolerance).decompress([payload.tobytes()]).reshape(-1)
        if native.crc32(as_bytes(decoded.data), 0) != checksum:
            raise ValueError(f"this machine's {name} decodes other values than the one that wrote it")
    if floor or step:
        working[...] = _expanded(decoded, floor, step, working.dtype)
    native.finish(working, finish.range, finish.whole, patches.tobytes())
    if working is not flat:
        flat[...] = working
