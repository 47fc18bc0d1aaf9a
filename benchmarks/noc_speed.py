"""The fast engine's speed against SST, which must be on the PATH."""

import shutil
import subprocess
import tempfile
from functools import partial

from noc_accuracy import case_of, sst_in
from noc_points import WORDS, point
from pairs import lacks_peer, print_figures, speedup

from postmoore.noc.engines import fast
from postmoore.noc.engines.sst_model import write_model

AGAINST_SST = {
    "Times faster than SST, at the paper's point": point(12, "tdm"),
    "The same, with uniform traffic": point(12, "fixed", workload="uniform"),
    "The same, with latency-bound traffic": point(24, "tdm", hop_ns=20, **WORDS),
}


def against_sst(folder):
    """One side is the call of the fast engine, and the other the `sst` process. Neither includes writing its input."""
    sst = sst_in(folder)
    command = ["sst", f"--add-lib-path={sst.library.parent}", "model.py"]
    run_sst = partial(subprocess.run, command, cwd=sst.folder, check=True, capture_output=True)
    for name, chosen in AGAINST_SST.items():
        noc, workload = case_of(chosen)
        write_model(noc, workload, sst.folder)
        ratio = speedup(partial(fast.simulate, noc, workload), run_sst)
        yield name, ratio, "100" if ratio.low >= 100 else "100: missed" if ratio.high < 100 else "100: not established"


if __name__ == "__main__":
    if not (shutil.which("sst") and shutil.which("sst-config")):
        lacks_peer("SST 16 on the PATH")
    with tempfile.TemporaryDirectory() as temporary:
        print_figures(against_sst(temporary))
