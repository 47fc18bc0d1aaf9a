"""One real run with hostile names, in every format."""

import csv
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pypdf
import pytest

import postmoore as package
from postmoore.report.formats.exports import Exporter
from runs import record, run_of
from support import BIN, environment, postmoore, records_in, write

NASTY = "=1+1 <b>x</b> #[*y*] <img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with h5py.File(folder / "<i>.h5", "w") as file:
        file["<u>v"] = np.random.default_rng(1).normal(size=(20, 30)).cumsum(axis=1)
        file["<u>v"].attrs["units"] = NASTY
    name = json.dumps(NASTY)
    write(
        folder / "study.yaml",
        f"""
        name: {name}
        baseline: local
        targets: {{{name}: {{extends: local, description: {name}, host: {{environment: {{A: b}}}}}}}}
        experiments:
          {name}:
            {{guarantee: no, kind: compress.eval, targets: [{name}, local],
             file: "<i>.h5", codec: [sz3, zfp], bits: [4, 8]}}
          broken: {{kind: toy.square, fault: [raise, none], word: {name}}}
        require:
          - {{experiment: {name}, against: baseline, compression_factor: {{min: 1x}}}}
        """,
    )
    assert "Warning" not in postmoore("run", "-o", "out", cwd=folder, status=1).stderr
    postmoore("report", folder / "out", "--format", "all")
    return folder / "out"


def test_the_page_works_offline_and_users_text_stays_text(out, browse):
    page = browse(out / "report.html")
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.inner_text("h1") == NASTY
    assert page.locator("main b, main i, main u, img").count() == 0
    assert "ZeroDivisionError: on request" in page.inner_text("#problems")
    assert "✓ met" in page.inner_text("#answer") and "≠ b" in page.inner_text("#targets")
    captions = " ".join(page.locator("figcaption").all_inner_texts())
    assert all(title in captions for title in ("Rate and distortion", "Speed against size", "A slice", "Error of sz3"))
    assert page.locator("figure > .picture > svg").count() == page.locator("figure").count()
    assert page.locator("figure svg image").count() == 3

    page.locator("figure .mark-symbol.role-mark > path").first.hover(force=True)
    assert re.search(r"PSNR: [\d.]+ dB", page.inner_text("#tooltip")) and "Origin: measured" in page.inner_text(
        "#tooltip"
    )

    details = page.locator("details:not(.more)", has_text="Every result")
    details.get_by_role("columnheader", name="Compression factor").click()
    numbers = details.locator("[data-metric=compression_factor]")
    factors = sorted(r["metrics"]["compression_factor"] for r in records_in(out) if r["kind"] == "compress.eval")
    assert [float(text.rstrip("×")) for text in numbers.all_inner_texts()] == pytest.approx(factors, rel=1e-3)
    numbers.first.click()
    page.wait_for_selector("dialog pre")
    assert f'"compression_factor": {factors[0]}' in page.inner_text("dialog")
    assert "postmoore compress eval" in page.inner_text("dialog")
    page.get_by_role("button", name="Close").click()
    details.locator("input").fill("zfp local")
    assert details.locator("tbody tr:visible").count() == 2


def test_every_export_has_the_numbers_and_keeps_text_as_text(out):
    factor = records_in(out)[0]["metrics"]["compression_factor"]
    for frame in (package.load(out), package.load(out / "bundle.zip"), pd.read_parquet(out / "records.parquet")):
        assert (frame["compression_factor"][0], frame["target"][0], len(frame)) == (factor, NASTY, 10)
    assert package.load(out).attrs["units"]["compress_bytes_per_s"] == "B/s"
    row = next(csv.DictReader((out / "records.csv").open()))
    assert (float(row["compression_factor"]), row["target"]) == (factor, f"'{NASTY}")
    names, units, first, *_ = openpyxl.load_workbook(out / "records.xlsx").worksheets[0].iter_rows()
    cells = {
        name.value: (unit.value, cell.value, cell.data_type)
        for name, unit, cell in zip(names, units, first, strict=True)
    }
    assert cells["target"][1:] == (NASTY, "s") and cells["compression_factor"] == ("×", pytest.approx(factor), "n")
    text = pypdf.PdfReader(out / "report.pdf").pages[0].extract_text()
    assert "=1+1 <b>x</b> #[*y*]" in text and "The answer" in text and "Requirements" in text
    assert (out / "summary.md").read_text().startswith(r"# \=1+1 \<b\>x\</b\> \#\[\*y\*\]")
    figures = [ElementTree.parse(path).getroot() for path in (out / "figures").iterdir()]
    assert len(figures) == 7 and all("Origin: measured" in "".join(figure.itertext()) for figure in figures)


def test_under_a_limit_on_address_space_the_page_comes_without_charts(out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "out")
    subprocess.run(["prlimit", f"--as={8 * 2**30}", BIN / "postmoore", "report", copy], env=environment(), check=True)
    assert "Charts are left out" in (copy / "report.html").read_text()
    assert "Charts are left out" not in (out / "report.html").read_text()


def test_a_large_run_gives_a_small_page_that_says_what_it_leaves_out(tmp_path, browse):
    records = [record(1 + size / 7, size, target=target) for target in "ab" for size in range(5000)]
    Exporter(run_of(records, tmp_path, baseline="a")).write("html", tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1.5e6
    assert "Only the first 1,000 of 10,000 rows" in browse(tmp_path / "report.html").text_content("#e")
