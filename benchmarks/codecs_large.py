"""Our codecs on generated arrays larger than the cache: against memcpy, the cost of `auto`, two threads, memory."""

import io
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pairs import measured, print_figures, ratio, seconds, speedup

from postmoore import unpack
from postmoore.compress.codecs import sz3
from postmoore.compress.codecs.contract import Bounds
from postmoore.compress.packed.api import PackOptions, field_of, pack_into
from postmoore.compress.packed.promise import promise_for
from postmoore.compress.packed.select import choose, read_speeds
from postmoore.compress.synthetic.params import GenerateParams
from postmoore.compress.synthetic.patterns import generate

Rows = Iterator[tuple[str, object, str]]

VALUES = generate(GenerateParams(pattern="sin", shape=(256, 512, 512), frequency=3, octaves=5), seed=1)
VALUES += generate(GenerateParams(pattern="random", shape=VALUES.shape, max=0.3), seed=1)
COPY, PACKED = VALUES.copy(), io.BytesIO(bytes(VALUES.nbytes))  # both sides write into touched memory


def pack_values(values: np.ndarray = VALUES, **options: object) -> int:
    PACKED.seek(0)
    pack_into(PACKED.write, values, PackOptions.model_validate(options).packing())
    return PACKED.tell()


def against_memcpy() -> Rows:
    for options, target in (({"codec": "abstol", "abs_tol": 1}, 0.45), ({"codec": "sigbits", "bits": 8}, 0.35)):
        packing = speedup(partial(pack_values, **options), partial(np.copyto, COPY, VALUES))
        size = pack_values(**options)
        data = bytes(PACKED.getbuffer()[:size])
        unpacking = speedup(partial(unpack, data, out=COPY), partial(np.copyto, COPY, VALUES))
        what = f"`{options['codec']}` against memcpy ({VALUES.nbytes / packing.top / 1e9:.1f} GB/s)"
        yield (
            f"{what}, 256 MiB, check included",
            f"compresses at {packing}, decompresses at {unpacking}",
            f"{target} and 0.6",
        )


def against_sz3() -> Rows:
    peer = sz3.prepare(VALUES, Bounds(0.1, 0))
    theirs, packing = peer.compress(), partial(pack_values, abs_tol=0.1, codec="predictive-fast")
    size = packing()
    data = bytes(PACKED.getbuffer()[:size])
    speeds = speedup(packing, peer.compress), speedup(partial(unpack, data), partial(peer.decompress, theirs))
    figures = f"factor {len(theirs[0]) / size:.2f}, compresses at {speeds[0]}, decompresses at {speeds[1]}"
    yield "`predictive-fast` over SZ3, 256 MiB", figures, "1, 3 and 2.5"


def cost_of_choosing() -> Rows:
    part, quality = VALUES[:96], PackOptions(abs_tol=0.1)
    choosing = partial(choose, field_of(part), promise_for(field_of(part), quality), "auto", 0, read_speeds())
    packing = partial(pack_values, part, abs_tol=0.1, codec=choosing().chain)
    share = ratio(partial(seconds, choosing), partial(seconds, packing))
    yield "Choosing a codec at 100 MB, as a share of its time", share, "under 0.25"


def two_threads() -> Rows:
    for codec in ("predictive-fast", "abstol"):
        packing = partial(pack_values, abs_tol=0.1, codec=codec)
        yield f"`{codec}`: two threads over one", speedup(partial(packing, threads=2), packing), "1.8"


def memory() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        with (Path(folder) / "a.f32").open("wb") as file:
            for _ in range(10):
                file.write(VALUES.data)
        costs = [
            measured([sys.executable, "-m", "postmoore", "compress", *words.split()], Path(folder))
            for words in ("pack a.f32 a.pmz --shape 2560x512x512 --range-tol 1e-3", "unpack a.pmz b.f32")
        ]
    what = f"Memory of `pack` and `unpack` on a file of {10 * VALUES.nbytes / 1e9:.1f} GB"
    yield what, " and ".join(f"{cost.peak_bytes / 1e6:.0f} MB" for cost in costs), "a tenth of it"


print_figures([*against_memcpy(), *against_sz3(), *cost_of_choosing(), *two_threads(), *memory()])
