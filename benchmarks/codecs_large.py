"""Our codecs on generated arrays larger than the cache: against memcpy, the cost of `auto`, two threads, memory."""

import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from pairs import ratio, seconds, speedup

from postmoore import unpack
from postmoore.compress.generate_experiment import GenerateParams
from postmoore.compress.packed.api import PackOptions, field_of, pack_into
from postmoore.compress.packed.promise import promise_for
from postmoore.compress.packed.select import choose, read_speeds
from postmoore.compress.patterns import generate

VALUES = generate(GenerateParams(pattern="sin", shape=(256, 512, 512), frequency=3, octaves=5), seed=1)
VALUES += generate(GenerateParams(pattern="random", shape=VALUES.shape, max=0.3), seed=1)
COPY, PACKED = VALUES.copy(), io.BytesIO(bytes(VALUES.nbytes))  # both sides write into touched memory


def pack_values(values: np.ndarray = VALUES, **options: object) -> int:
    PACKED.seek(0)
    pack_into(PACKED.write, values, PackOptions.model_validate(options).packing())
    return PACKED.tell()


def against_memcpy() -> None:
    for options in ({"codec": "abstol", "abs_tol": 1}, {"codec": "sigbits", "bits": 8}):
        packing = speedup(partial(pack_values, **options), partial(np.copyto, COPY, VALUES))
        size = pack_values(**options)
        data = bytes(PACKED.getbuffer()[:size])
        unpacking = speedup(partial(unpack, data, out=COPY), partial(np.copyto, COPY, VALUES))
        print(f"{options}: compresses at {packing} of memcpy, decompresses at {unpacking}")
    print(f"memcpy: {VALUES.nbytes / packing.top / 1e9:.1f} GB/s")


def cost_of_choosing() -> None:
    part, quality = VALUES[:96], PackOptions(abs_tol=0.1)
    choosing = partial(choose, field_of(part), promise_for(field_of(part), quality)[0], 0, read_speeds())
    packing = partial(pack_values, part, abs_tol=0.1, codec=choosing().chain)
    share = ratio(partial(seconds, choosing), partial(seconds, packing))
    print(f"Choosing {choosing().chain} at 100 MB takes {share} of its time")


def two_threads() -> None:
    for codec in ("predictive", "abstol"):
        packing = partial(pack_values, abs_tol=0.1, codec=codec)
        print(f"{codec} on two threads: {speedup(partial(packing, threads=2), packing)} times one")


def memory() -> None:
    program = "import atexit; atexit.register(lambda: print(*(l for l in open('/proc/self/status') if 'HWM' in l)))"
    command = [sys.executable, "-c", f"{program}; from postmoore.cli import main; main()", "compress"]
    with tempfile.TemporaryDirectory() as folder:
        with (Path(folder) / "a.f32").open("wb") as file:
            for _ in range(10):
                file.write(VALUES.data)
        print(f"A file of {10 * VALUES.nbytes / 1e9:.1f} GB")
        for words in ("pack a.f32 a.pmz --shape 2560x512x512 --range-tol 1e-3", "unpack a.pmz b.f32"):
            subprocess.run([*command, *words.split()], cwd=folder, check=True)


for name in sys.argv[1:] or ("against_memcpy", "cost_of_choosing", "two_threads", "memory"):
    globals()[name]()
