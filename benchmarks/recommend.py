"""`compress recommend` on the real files: against an exhaustive search, and against what `apply` then writes.

The arguments are --readers and the files. With `filters`, the exhaustive search takes minutes for each variable.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from peer_fields import FOLDER

from postmoore.compress.archive.apply import apply_file
from postmoore.compress.archive.listing import array_files
from postmoore.compress.archive.plan import codecs_for, read_plan
from postmoore.compress.recommend.experiment import RecommendParams
from postmoore.compress.recommend.ladders import ladders
from postmoore.compress.recommend.run import recommend
from postmoore.compress.recommend.sample import catalogue, pieces_of
from postmoore.compress.recommend.search import try_entry
from postmoore.core.context import Context
from postmoore.core.targets import build_target

readers, random = (sys.argv[1:] or ["stock"])[0], np.random.default_rng(0)
codecs, excess, misses, trials, sizes = codecs_for(readers, "netcdf"), [], [], [], []
for path in array_files([FOLDER / name for name in sys.argv[2:]] or [FOLDER]):
    params = RecommendParams(files=[path], readers=readers)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        *rows, total = recommend(params, Context(build_target("local", {}), folder, seed=0))
        apply_file(path, folder / path.name, read_plan(folder / "plan.yaml"), params)
        written = (folder / path.name).stat().st_size
    misses.append(abs(total.metrics["predicted_bytes"] / written - 1))
    sizes.append((path.stat().st_size, written, total.metrics["lossless_bytes"]))
    names = catalogue([path], params, random).names
    for row in (row for row in rows if "trials" in row.metrics):
        (pieces,) = pieces_of(row.params["variable"], names[row.params["variable"]], 1e12, params, random)
        every = (
            try_entry(e, pieces, codecs, params) for own in ladders(pieces, codecs, params, True).values() for e in own
        )
        best = max([row.metrics["lossless_factor"], *(trial.factor for trial in every if not trial.failed)])
        excess.append(best / row.metrics["compression_factor"] - 1)
        trials.append(row.metrics["trials"])
        print(path.name, row.params["variable"], f"{excess[-1]:.2%}", f"{misses[-1]:.2%}", file=sys.stderr)

before, after, lossless = np.sum(sizes, axis=0)
print("| What | Figure | Target |\n|---|---|---|")
print(
    f"| `recommend --readers {readers}`: size above an exhaustive search's, the worst of {len(excess)} real variables "
    f"| {max(excess):.1%}, with at most {max(trials)} trials of a codec | 5%, with 12 |"
)
print(f"| Its predicted size against the written one, the worst of {len(misses)} real files | {max(misses):.1%} | 5% |")
print(f"| Its saving on them, with the four tests | {1 - after / before:.0%}; lossless {1 - lossless / before:.0%} | |")
