"""The predictive codec and `auto` on real fields, against SZ3, zfp and SPERR as they come, in the same run."""

import io
import math
import statistics
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from pairs import speedup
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


def factors(bounds: dict[str, float]) -> None:
    over_sz3, over_best = {}, {}
    for name, values in FIELDS.items():
        sizes = {}
        for codec in (sz3, zfp, sperr):
            with suppress(Unsupported):
                sizes[codec] = len(codec.prepare(values, Bounds(bounds[name], 0)).compress()[0])
        over_sz3[name] = sizes[sz3] / len(pack(values, abs_tol=bounds[name], codec="predictive"))
        over_best[name] = min(sizes.values()) / len(pack(values, abs_tol=bounds[name]))
    for title, found in {"predictive over SZ3": over_sz3, "auto over the best outside codec": over_best}.items():
        held_out = statistics.geometric_mean(gain for name, gain in found.items() if name not in TUNED_ON)
        worst = min(found, key=found.__getitem__)
        mean = statistics.geometric_mean(found.values())
        print(
            f"  factor, {title}: {mean:.3f}; on fields not tuned on {held_out:.3f}; worst {found[worst]:.3f} ({worst})"
        )


def speeds(bounds: dict[str, float]) -> None:
    peers = [sz3.prepare(values, Bounds(bounds[name], 0)) for name, values in FIELDS.items()]
    options = {name: PackOptions(abs_tol=bounds[name], codec="predictive").packing() for name in FIELDS}
    ours = [partial(lambda v, o: pack_into(io.BytesIO().write, v, o), FIELDS[name], options[name]) for name in FIELDS]
    print(f"  compression speed over SZ3's: {speedup(over_all(ours), over_all([peer.compress for peer in peers]))}")
    ours = [partial(unpack, pack(values, abs_tol=bounds[name], codec="predictive")) for name, values in FIELDS.items()]
    theirs = [partial(peer.decompress, peer.compress()) for peer in peers]
    print(f"  decompression speed over SZ3's: {speedup(over_all(ours), over_all(theirs))}")


for share in (1e-2, 1e-3, 1e-4):
    print(f"At 1e{math.log10(share):.0f} of the range")
    for part in sys.argv[1:] or ("factors", "speeds"):
        globals()[part]({name: share * float(np.ptp(values.astype("f8"))) for name, values in FIELDS.items()})
