"""The predictive codec and `auto` on real fields, against SZ3, zfp and SPERR as they come, in the same run."""

import io
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from pairs import print_figures, speedup
from peer_fields import TUNED_ON, peer_fields

from postmoore import pack, unpack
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
    over_sz3, over_best = {}, {}
    for name, values in FIELDS.items():
        sizes = {}
        for codec in (sz3, zfp, sperr):
            with suppress(Unsupported):
                sizes[codec] = len(codec.prepare(values, Bounds(bounds[name], 0)).compress()[0])
        over_sz3[name] = sizes[sz3] / len(pack(values, abs_tol=bounds[name], codec="predictive"))
        over_best[name] = min(sizes.values()) / len(pack(values, abs_tol=bounds[name]))

    def means(gains: dict[str, float]) -> str:
        held_out = statistics.geometric_mean(gain for name, gain in gains.items() if name not in TUNED_ON)
        return f"{statistics.geometric_mean(gains.values()):.2f} [{held_out:.2f}]"

    yield "`predictive`: factor over SZ3's", means(over_sz3), "1"
    yield "`auto`: factor over the best outside codec's", means(over_best), "1.03"
    yield "The same, on the worst field", f"{min(over_best.values()):.3f}", "0.95"


def speeds(bounds: dict[str, float]) -> Iterator[tuple[str, object, str]]:
    peers = [sz3.prepare(values, Bounds(bounds[name], 0)) for name, values in FIELDS.items()]
    options = {name: PackOptions(abs_tol=bounds[name], codec="predictive").packing() for name in FIELDS}
    ours = [partial(lambda v, o: pack_into(io.BytesIO().write, v, o), FIELDS[name], options[name]) for name in FIELDS]
    theirs = [peer.compress for peer in peers]
    yield "`predictive`: compression speed over SZ3's", speedup(over_all(ours), over_all(theirs)), "2.5"
    ours = [partial(unpack, pack(values, abs_tol=bounds[name], codec="predictive")) for name, values in FIELDS.items()]
    theirs = [partial(peer.decompress, peer.compress()) for peer in peers]
    yield "The same, decompression", speedup(over_all(ours), over_all(theirs)), "2"


def at(share: float) -> list[tuple[str, object, str]]:
    bounds = {name: share * float(np.ptp(values.astype("f8"))) for name, values in FIELDS.items()}
    return [*factors(bounds), *speeds(bounds)]


print_figures(
    (by_bound[0][0], "; ".join(str(figure) for _, figure, _ in by_bound), by_bound[0][2])
    for by_bound in zip(*map(at, (1e-2, 1e-3, 1e-4)), strict=True)
)
