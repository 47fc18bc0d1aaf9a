"""Damaged and oversized input for each of the compression tool's own readers."""

import io
import struct
import subprocess
import zlib

import h5py
import netCDF4
import numpy as np
import pytest

from fuzzing import fuzz
from postmoore import pack, read_planes, unpack, write_planes
from postmoore.compress.apply import manifest
from postmoore.compress.archive.plan import read_plan
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.packed.files import unpack_file
from postmoore.compress.packed.frames import FrameReader, FrameWriter
from postmoore.compress.packed.select import read_speeds
from postmoore.compress.readers import open_fields
from postmoore.core.errors import InputError
from support import BIN, ROOT, as_ordinary_user, refused_at_once, run_here, write, write_weather

GOLDEN = ROOT / "tests" / "golden"
VALUES = np.where(np.arange(600) % 97 == 5, np.nan, np.sin(np.arange(600) / 9) * 50).reshape(6, 10, 10)
BETWEEN_FRAMES = b"\n~~\n"


def read_all(path):
    with open_fields(path, ReadOptions()) as fields:
        return {name: field.read_all().values.tolist() for name, field in fields.items()}


def frames_of(data):
    reader, frames = FrameReader(memoryview(data)), []
    while reader.offset < len(data):
        frames.append(reader.frame().tobytes())
    return BETWEEN_FRAMES.join(frames)


def framed(path):
    """With right checksums, so that the damage reaches the decoders."""
    writer = FrameWriter((stream := io.BytesIO()).write)
    for frame in path.read_bytes().split(BETWEEN_FRAMES):
        writer.frame([frame])
    return stream.getvalue()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("codec", ["predictive", "predictive-fast", "delta", "abstol", "sigbits", "abstol+lz4", "none"])
def test_a_packed_array(tmp_path, codec, dtype):
    sample = frames_of(pack(VALUES.astype(dtype), rel_tol=0.01, keep_range=True, codec=codec))
    fuzz(lambda path: unpack(framed(path)), tmp_path / "a", sample, rounds=60)


def test_a_packed_table(tmp_path):
    def read(path):
        (tmp_path / "a.pmz").write_bytes(framed(path))
        unpack_file(tmp_path / "a.pmz", tmp_path / "a.csv", 1)

    fuzz(read, tmp_path / "a", frames_of((GOLDEN / "packed-table-1.pmz").read_bytes()), rounds=30)


@pytest.mark.parametrize("part", ["directory", "patches"])
def test_byte_planes(tmp_path, part):
    write_planes(tmp_path / "a.pmp", np.nan_to_num(VALUES, nan=-9999), fill=-9999)
    data = (tmp_path / "a.pmp").read_bytes()
    end, place = 24 + VALUES.nbytes, struct.unpack_from("<Q", data, 16)[0]
    parts = {"patches": data[end:place], "directory": data[place:]}

    def read(path):
        patches, text = (parts | {part: path.read_bytes()}).values()
        text = text.replace(b"%d" % zlib.crc32(parts["patches"]), b"%d" % zlib.crc32(patches))
        head = data[:12] + struct.pack("<IQ", zlib.crc32(text), end + len(patches))
        (tmp_path / "b.pmp").write_bytes(head + data[24:end] + patches + text)
        read_planes(tmp_path / "b.pmp", bytes=3)

    fuzz(read, tmp_path / "part", parts[part])


@pytest.mark.parametrize(
    ("read", "name", "sample"),
    [
        (read_plan, "plan.yaml", (GOLDEN / "plan-1.yaml").read_text()),
        (read_speeds, "speeds.json", (ROOT / "configs" / "codec-speeds.json").read_text()),
        (read_all, "a.csv", "Title\n\nsite;rain;t\nOslo;1,5;-3\nBergen;;2e3\nRome;1.200,25;4\n"),
        (read_all, "a.txt", "1.5 2 3\n4 5 nan\n7 8 9\n"),
    ],
    ids=["plan", "speeds", "columns", "matrix"],
)
def test_text(tmp_path, read, name, sample):
    fuzz(read, tmp_path / name, sample)


def test_a_receipt(tmp_path):
    write_weather(tmp_path / "in" / "a.nc", steps=1)
    options = {"file": tmp_path / "in", "output": str(tmp_path / "out"), "overwrite": True}
    options["plan"] = write(tmp_path / "plan.yaml", "tests: ks\nvariables: {t: {bits: 12}}")

    def read(path):
        total = run_here("compress.apply", tmp_path, **options)[-1].metrics
        assert total["written_bytes"] == (tmp_path / "out" / "a.nc").stat().st_size
        if "files_kept" not in total:
            raise InputError("it was written again")

    run_here("compress.apply", tmp_path, **options)
    (receipt,) = (tmp_path / "out" / manifest.RECEIPTS).iterdir()
    fuzz(read, receipt, receipt.read_bytes(), rounds=12)


@pytest.mark.parametrize("words", ["apply a.h5 --plan p.yaml -o full/b.h5", "noise a.nc full/b.nc --bits 9"])
def test_a_full_disk_is_named_and_nothing_is_left(tmp_path, words):
    write_weather(tmp_path / "a.nc", steps=60)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["v"] = np.random.default_rng(0).random((300, 300))
    write(tmp_path / "p.yaml", "variables: {}")
    script = (
        f"mkdir full; mount -t tmpfs -o size=200k none full; '{BIN}/postmoore' compress {words}; echo $?; ls -A full"
    )
    command = [*as_ordinary_user("--mount", "--keep-caps"), "sh", "-c", script]
    said = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    assert "full/b." in said and "No space left" in said and "Traceback" not in said and said.endswith("\n1\n"), said


def test_dates_are_text_and_a_spreadsheets_error_is_no_comment(tmp_path):
    assert read_all(write(tmp_path / "a.csv", "day;t\n01.02.2020;1,5\n02.02.2020;2,5\n")) == {"t": [1.5, 2.5]}
    with pytest.raises(InputError, match=r"a\.csv:2: '#DIV/0!'"):
        read_all(write(tmp_path / "a.csv", "1,2,3\n#DIV/0!,5,6\n7,8,9\n"))


def test_a_total_below_the_data_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv:4: the row 'Total' is no data"):
        read_all(write(tmp_path / "a.csv", "site,t\na,1.5\nb,2.5\nTotal,4\n"))
    assert read_all(write(tmp_path / "a.csv", "kind,t\nmean,1.5\nmax,4\nmean,2.5\n")) == {"t": [1.5, 4, 2.5]}


def test_what_passes_a_limit_is_refused_at_once(tmp_path):
    for name, edge in (("large.nc", 2**17), ("absurd.nc", 2**24)):
        with netCDF4.Dataset(tmp_path / name, "w") as file:
            file.createVariable("v", "f4", [file.createDimension(axis, edge) for axis in "yx"], chunksizes=(9, 9))
    assert "limit of `eval` is 2^33" in refused_at_once("compress", "eval", tmp_path / "large.nc", "--bits", "9")
    with pytest.raises(InputError, match=r"limit is 2\^46"):
        read_all(tmp_path / "absurd.nc")
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        read_all(tmp_path / "a.csv")
