"""The memory that `compress eval` takes for a 1 GB variable, over all of its processes."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import netCDF4
import numpy as np
import psutil
from pairs import print_figures

SHAPE = (250, 1000, 1000)
SIZE = 4 * np.prod(SHAPE)


def write_field(path: Path) -> None:
    y, x = np.ogrid[0:9:1000j, 0:9:1000j]
    with netCDF4.Dataset(path, "w") as file:
        axes = [file.createDimension(name, length) for name, length in zip("zyx", SHAPE, strict=True)]
        variable = file.createVariable("v", "f4", axes, fill_value=-9999)
        for level in range(SHAPE[0]):
            variable[level] = np.ma.masked_greater(np.sin(x + level / 40) * np.cos(y), 0.95)


def shared_fairly(process: psutil.Process) -> int:
    """The proportional set size counts a page that several processes share once."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total


def memory_of(codec: str, path: Path) -> tuple[str, str, str]:
    options = ["--range-tol", "1e-3", "--codec", codec, "--no-guarantee", "--samples", "3", "--format", "jsonl"]
    command = [sys.executable, "-m", "postmoore", "compress", "eval", path, *options]
    process, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
    while process.poll() is None:
        peak = max(peak, shared_fairly(process))
        time.sleep(0.05)
    own = json.loads(process.stdout.read())["metrics"]["peak_memory_bytes"]
    figure = f"{(peak - own) / SIZE:.1f} times the variable; {peak / SIZE:.1f} in all"
    return f"Memory of `eval` on a variable of 1 GB, beyond that of `{codec}` itself", figure, "at most 5"


with tempfile.TemporaryDirectory() as folder:
    write_field(path := Path(folder) / "large.nc")
    print_figures(memory_of(codec, path) for codec in ("lz4", "zfp", "sz3"))
