"""Damaged and oversized input: a result or one message, soon and in little memory."""

import io
import zipfile

import pytest
import xlsxwriter

from fuzzing import fuzz
from postmoore.core.models import validate
from postmoore.core.runfolder import read_run
from postmoore.core.tables.delimited import read_delimited
from postmoore.core.targets import TargetLibrary
from postmoore.external.import_.params import ImportParams
from postmoore.external.import_.reader import read_table
from postmoore.report.compose.parts import compose
from postmoore.report.opening import opened
from postmoore.study.plan.describe import describe_run
from postmoore.study.plan.expand import expand
from postmoore.study.spec.studyfile import read_study
from support import ROOT, refused_at_once, write

GOLDEN = ROOT / "tests/golden"
TARGET = """
extends: local
price: 1e6
host: {partition: a, nodelist: 'n[1-4]', memory: 64G, time: '02:00:00', slurm_args: --nice=1, environment: {A: b}}
storage: {capacity: 2PB, write_bandwidth: 12GB/s, tiers: {a: /a, b: {path: /b, shared: no}}}
"""
STUDY = """
name: s
baseline: local
targets:
  big: {extends: local, storage: {capacity: 1PB}}
experiments:
  a:
    kind: toy.square
    targets: [local, big]
    x: [1, 2]
    sizes: [[1, 2], [3]]
    set: {storage.capacity: [1TB]}
    cases: [{word: w}, {flag: yes, targets: local}]
    exclude: {x: 2, target: big}
    repeats: 2
  b: {kind: toy.read, file: {from: a, artifact: number}}
  c:
    kind: command
    run: echo {n}
    parameters: {n: [1, x]}
    ranks: 2
    metrics: {t_s: {pattern: '(.)', unit: ms}}
require:
  - {experiment: a, where: {x: 1, target: big}, against: baseline, statistic: p99, square: {min: 1, max: 2x}}
  - {experiment: c, where: {n: 1}, against: {experiment: c, n: x}, t_s: {max: 5}}
"""
TABLE = 'Offer\nTarget;Nodes;Time (ms);Rate;Note\n;;;GB/s;\na;1;1,5;"1.200,5";x\nb;2;2 s;n/a;\n* typical\n'


def table_in(path):
    return read_table(validate(ImportParams, {"file": str(path)}))


def numbers_in(path):
    table = read_delimited(path)
    return [table.number(row, len(row.cells) - 1) for row in table.rows]


@pytest.mark.parametrize(
    ("name", "read", "sample"),
    [
        ("study.yaml", lambda path: describe_run(expand(read_study(path))), STUDY),
        ("target.yaml", lambda path: TargetLibrary(path.parent).load(str(path)).to_json(), TARGET),
        ("offer.csv", table_in, TABLE),
        ("array.csv", numbers_in, "sep=,\ntitle\nx,y\nm,s\n1,2.5\n2,\n3,1e-3\n"),
    ],
    ids=["study", "target", "vendor table", "numbers"],
)
def test_typed_files(tmp_path, name, read, sample):
    fuzz(read, tmp_path / name, sample)


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A2:A3", "x")
        for row, cells in enumerate([["Nodes", "Time (s)"], [1, 2.5], [2, "3 ms"]]):
            sheet.write_row(row, 1, cells)
    parts, sheet_name = zipfile.ZipFile(buffer), "xl/worksheets/sheet1.xml"

    def read(path):
        with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
            for name in parts.namelist():
                archive.writestr(name, path.read_bytes() if name == sheet_name else parts.read(name))
        table_in(tmp_path / "t.xlsx")

    fuzz(read, tmp_path / "sheet.xml", parts.read(sheet_name), rounds=60)


@pytest.mark.parametrize("name", ["run.json", "records.jsonl"])
def test_a_run_folder(tmp_path, name):
    for each in ("run.json", "records.jsonl"):
        (tmp_path / each).write_bytes((GOLDEN / "run-1" / each).read_bytes())
    fuzz(lambda path: compose(read_run(tmp_path), style=None), tmp_path / name, (tmp_path / name).read_bytes())


def test_a_bundle(tmp_path):
    def read(path):
        with opened([path]):
            pass

    fuzz(read, tmp_path / "b.zip", (GOLDEN / "bundle-1.zip").read_bytes(), rounds=60)


TEN = "[" + ", ".join("0123456789") + "]"
SWEEP = f"{{kind: toy.square, x: {TEN}, count: {TEN}, seed: {TEN}, sleep: {TEN}, word: {TEN}"
BOMB = "\n".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else 'x'] * 10)}]" for n in range(12))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (f"experiments: {{a: {SWEEP}, repeats: 1e9}}}}", "200,000"),
        (f"experiments: {{a: &a {SWEEP}}}, {', '.join(f'e{n}: *a' for n in range(500))}}}", "200,000"),
        (
            "experiments: {a: {kind: toy.square, x: [1, 2, 3]}, b: {kind: toy.read, file: {from: a}, repeats: 1e5}}",
            "200,000",
        ),
        ("a: " + "[" * 100_000, "50 levels"),
        (BOMB, "500,000 values"),
        ("# " + "x" * 5_000_000, "4 MiB"),
        (
            "targets: {t: {host: {nodelist: 'n[1-999999999999]'}}}\nexperiments: {a: {kind: toy.timed, targets: t}}",
            "1,000,000",
        ),
    ],
    ids=["repeats", "experiments", "from", "nesting", "anchors", "size", "hosts"],
)
def test_a_study_past_a_limit(tmp_path, text, limit):
    assert limit in refused_at_once("check", write(tmp_path / "study.yaml", text))
