"""The predictive codec and `auto` on real fields, against SZ3, zfp and SPERR as they come, in the same run."""

import io
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import h5py
import numpy as np
from pairs import print_figures, seconds, speedup
from peer_fields import TUNED_ON, peer_fields

from postmoore import hdf5, pack, unpack
from postmoore.compress.codecs import sperr, sz3, zfp
from postmoore.compress.codecs.contract import Bounds, Unsupported
from postmoore.compress.packed.api import PackOptions, pack_into

FIELDS = dict(peer_fields())


def over_all(actions: list[Callable[[], object]]) -> Callable[[], None]:
    def run() -> None:
        for action in actions:
            action()

    return run


def factors(bounds: dict[str, float]) -> Iterator[tuple[str, object, str]]:
    over_sz3, fast, over_best = {}, {}, {}
    for name, values in FIELDS.items():
        sizes = {}
        for codec in (sz3, zfp, sperr):
            with suppress(Unsupported):
                sizes[codec] = len(codec.prepare(values, Bounds(bounds[name], 0)).compress()[0])
        over_sz3[name] = sizes[sz3] / len(pack(values, abs_tol=bounds[name], codec="predictive"))
        fast[name] = sizes[sz3] / len(pack(values, abs_tol=bounds[name], codec="predictive-fast"))
        over_best[name] = min(sizes.values()) / len(pack(values, abs_tol=bounds[name]))

    def means(gains: dict[str, float]) -> str:
        held_out = statistics.geometric_mean(gain for name, gain in gains.items() if name not in TUNED_ON)
        return f"{statistics.geometric_mean(gains.values()):.2f} [{held_out:.2f}]"

    yield "`predictive`: factor over SZ3's", means(over_sz3), "1"
    yield "`predictive-fast`: factor over SZ3's", means(fast), "1"
    yield "The same, on the worst field", f"{min(fast.values()):.2f}", ""
    yield "`auto`: factor over the best outside codec's", means(over_best), "1.2"
    yield "The same, on the worst field", f"{min(over_best.values()):.3f}", "0.95"


def speeds(bounds: dict[str, float], codec: str, targets: tuple[str, str]) -> Iterator[tuple[str, object, str]]:
    peers = [sz3.prepare(values, Bounds(bounds[name], 0)) for name, values in FIELDS.items()]
    options = {name: PackOptions(abs_tol=bounds[name], codec=codec).packing() for name in FIELDS}
    ours = [partial(lambda v, o: pack_into(io.BytesIO().write, v, o), FIELDS[name], options[name]) for name in FIELDS]
    theirs = [peer.compress for peer in peers]
    yield f"`{codec}`: compression speed over SZ3's", speedup(over_all(ours), over_all(theirs)), targets[0]
    ours = [partial(unpack, pack(values, abs_tol=bounds[name], codec=codec)) for name, values in FIELDS.items()]
    theirs = [partial(peer.decompress, peer.compress()) for peer in peers]
    yield "The same, decompression", speedup(over_all(ours), over_all(theirs)), targets[1]


def choosing(bounds: dict[str, float]) -> tuple[str, object, str]:
    large = {name: values for name, values in FIELDS.items() if values.nbytes > 1e6}
    packing = over_all([partial(pack, values, abs_tol=bounds[name]) for name, values in large.items()])
    rate = sum(values.nbytes for values in large.values()) / statistics.median(seconds(packing) for _ in range(15))
    return f"`auto` on the {len(large)} fields above 1 MB, in MB/s", f"{rate / 1e6:.0f}", "40"


def small_chunks() -> Iterator[tuple[str, object, str]]:
    """Through the HDF5 filter."""
    for shape in ((48, 64), (128, 128), (256, 256), (512, 512)):
        y, x = np.indices(shape)
        values = np.float32(30 * np.sin(x / 9) * np.cos(y / 7) + np.random.default_rng(0).normal(0, 0.05, shape))
        values[3, 4] = np.nan
        with h5py.File(io.BytesIO(), "w", rdcc_nbytes=0) as file:
            size = file.create_dataset("t", data=values, chunks=shape, **hdf5(abs_tol=0.01)).id.get_storage_size()
        theirs = len(sz3.prepare(values, Bounds(0.01, 0)).compress()[0])
        yield f"A noisy wave in a chunk of {values.nbytes // 1024} KiB: factor over SZ3's", f"{theirs / size:.2f}", "1"


def at(share: float) -> list[tuple[str, object, str]]:
    bounds = {name: share * float(np.ptp(values.astype("f8"))) for name, values in FIELDS.items()}
    return [
        *factors(bounds),
        *speeds(bounds, "predictive-fast", ("3", "2.5")),
        *speeds(bounds, "predictive", ("", "")),
        choosing(bounds),
    ]


BY_BOUND = zip(*map(at, (1e-2, 1e-3, 1e-4)), strict=True)
print_figures(
    [*((rows[0][0], "; ".join(str(row[1]) for row in rows), rows[0][2]) for rows in BY_BOUND), *small_chunks()]
)
