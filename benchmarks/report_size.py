"""Time, size and responsiveness of the report for 100,000 compress.eval records on two targets."""

import contextlib
import io
import itertools
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pairs import measured, print_figures, seconds
from playwright.sync_api import sync_playwright

from postmoore.core import runfolder
from postmoore.core.output import print_records


def write_run(folder: Path) -> None:
    """Copies of one real record, with other parameters and random numbers."""
    sample = "package:iris_sample_data/sample_data/hybrid_height.nc"
    command = ["compress", "eval", sample, "--range-tol", "1e-3", "--codec", "predictive", "--results", str(folder)]
    subprocess.run([sys.executable, "-m", "postmoore", *command], check=True, capture_output=True)
    (real,), generator = (run := runfolder.read_run(folder)).records, random.Random(1)
    sweep = itertools.product(("old", "new"), range(500), ("sz3", "zfp", "sperr", "bitround"), range(5), range(5))
    records = []
    for target, file, codec, level, repeat in sweep:
        noisy = {
            name: value * generator.uniform(0.9, 1.1)
            for name, value in real.metrics.items()
            if isinstance(value, float)
        }
        changes = {
            "id": f"{generator.getrandbits(64):016x}",
            "target": target,
            "repeat": repeat,
            "params": real.params | {"file": f"{file}.nc", "codec": codec, "range_tol": 10.0 ** -(level + 1)},
            "metrics": real.metrics | noisy,
            "samples": {
                name: [noisy[name] * generator.uniform(0.98, 1.02) for _ in taken]
                for name, taken in real.samples.items()
            },
        }
        records.append(real.model_copy(update=changes))
    runfolder.write_run(runfolder.Run(folder, run.info, records))


with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
    write_run(Path(temporary))
    page_file = Path(temporary) / "report.html"
    cost = measured([sys.executable, "-m", "postmoore", "report", temporary])
    rows = [("The report of 100,000 records", cost, "under 15 s and 800 MiB")]
    rows.append(("Its size", f"{page_file.stat().st_size / 1e6:.1f} MB", "under 15 MB"))
    records = runfolder.read_run(Path(temporary))
    with contextlib.redirect_stdout(io.StringIO()):
        printing = seconds(
            lambda: print_records(records.records[:20_000], records.info.experiments["compress.eval"], "table")
        )
    rows.append(("Printing 20,000 rows in a terminal's table", f"{printing:.1f} s", "under 2 s"))
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    table = page.locator(".more > .scroll").first
    steps = {
        "Loading it": lambda: page.goto(page_file.as_uri()),
        "Unfolding a section": lambda: page.locator(".more > summary").first.click(),
        "Sorting a table": lambda: table.locator("th").nth(4).click(),
        "Opening a record": lambda: (table.locator("a").first.click(), page.wait_for_selector("dialog[open]")),
    }
    print_figures([*rows, *((f"{name} in Chromium", f"{seconds(step):.1f} s", "") for name, step in steps.items())])
