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


with tempfile.TemporaryDirectory() as folder:
    write_field(Path(folder) / "large.nc")
    for codec in ("lz4", "zfp", "sz3"):
        options = ["--range-tol", "1e-3", "--codec", codec, "--samples", "3", "--format", "jsonl"]
        command = [sys.executable, "-m", "postmoore", "compress", "eval", f"{folder}/large.nc", *options]
        process, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
        while process.poll() is None:
            peak = max(peak, shared_fairly(process))
            time.sleep(0.05)
        own = json.loads(process.stdout.read())["metrics"]["peak_memory_bytes"]
        print(f"{codec}: {peak / SIZE:.2f} times the variable in all, {(peak - own) / SIZE:.2f} beyond the codec's own")
