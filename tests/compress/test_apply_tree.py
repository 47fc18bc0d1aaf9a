"""What `apply` keeps besides values, and what it says of the sizes."""

import os

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
import zarr

from postmoore.core.errors import InputError
from support import postmoore, records_in, rows_of, run_here, write, write_weather

HALF = "variables: {t: {abs_tol: 0.5}}"


def applied(tmp_path, source, output, plan=HALF, **options):
    plan = write(tmp_path / "plan.yaml", plan)
    return run_here("compress.apply", tmp_path, file=source, plan=plan, output=str(tmp_path / output), **options)


@pytest.mark.parametrize(("to", "suffix"), [(None, ".nc"), ("zarr", ".zarr")])
def test_links_stay_links_and_count_once_and_modes_are_kept(tmp_path, to, suffix):
    tree, out = tmp_path / "in", tmp_path / "out"
    source, far = write_weather(tree / "v1" / "a.nc"), write_weather(tmp_path / "far.nc")
    source.chmod(0o640)
    source.parent.chmod(0o750)
    for name, target in {
        "latest": "v1",
        "b.nc": source,
        "far.nc": far,
        "gone.nc": "no",
        "up": "..",
        "v1/top": "..",
    }.items():
        (tree / name).symlink_to(target)
    (tree / "v1" / "twin.nc").hardlink_to(source)
    write_weather(tree / ".old.nc")
    for _ in range(2):
        *_, total = applied(tmp_path, tree, "out", to=to)
        assert (total.metrics["files"], total.metrics["disk_bytes"]) == (2, 2 * source.stat().st_size)
    assert total.labels["left_out"] == (
        "in: file .old.nc (hidden); file gone.nc (a link to nothing); file up (a link to a folder above)"
    )
    links = [str((out / name).readlink()) for name in ("latest", f"b{suffix}", "v1/top")]
    assert links == ["v1", f"v1/a{suffix}", ".."] and not (out / f"far{suffix}").is_symlink()
    copy = out / "v1" / f"a{suffix}"
    assert (out / "v1" / f"twin{suffix}").samefile(copy)
    assert [path.stat().st_mode & 0o777 for path in (copy / ".zgroup" if to else copy, copy.parent)] == [0o640, 0o750]
    assert run_here("compress.estimate", tmp_path, files=[tree])[0].metrics["file_count"] == 2


@pytest.mark.parametrize("name", ["one.zarr", "one.nc"])
def test_a_folder_is_never_put_under_the_name_of_a_file(tmp_path, name):
    with pytest.raises(InputError, match="is named like one file"):
        applied(tmp_path, write_weather(tmp_path / "in" / "a.nc").parent, name)
    assert not (tmp_path / name).exists()


def test_many_small_chunks_count_as_blocks_and_a_larger_copy_is_a_warning(tmp_path):
    source = write_weather(tmp_path / "a.nc", steps=60, shape=(12, 12))
    *_, total = applied(tmp_path, source, "a.zarr", to="zarr", chunks={"time": 1})
    sizes = [path.stat().st_size for path in (tmp_path / "a.zarr").rglob("*") if path.is_file()]
    assert sum(sizes) < source.stat().st_size and max(sizes) <= 4096
    assert total.metrics["written_bytes"] == 4096 * len(sizes) and total.metrics["saving_percent"] < 0
    assert total.labels["warning"] == "the copy is larger than its source: a.nc"
    plan = write(tmp_path / "plan.yaml", HALF + "\nto: zarr\nchunks: {time: 1}")
    (estimate,) = run_here("compress.estimate", tmp_path, files=[source], plan=plan)
    assert estimate.metrics["predicted_bytes"] == pytest.approx(total.metrics["written_bytes"], rel=0.1)
    assert "warning" not in applied(tmp_path, source, "small.nc", chunks={"time": 60})[-1].labels


@pytest.mark.parametrize(("output", "codec"), [("b.nc", "deflate"), ("b.nc", "sz3"), ("b.zarr", "deflate")])
def test_actual_range_is_that_of_the_copy(tmp_path, output, codec):
    with netCDF4.Dataset(source := write_weather(tmp_path / "a.nc"), "r+") as file:
        file["t"].actual_range = before = np.float32([file["t"][:].min(), file["t"][:].max()])
    applied(tmp_path, source, output, f"readers: filters\nvariables: {{t: {{abs_tol: 0.5, codec: {codec}}}}}")
    copy = (zarr.open_consolidated if output == "b.zarr" else h5py.File)(tmp_path / output, mode="r")["t"]
    assert list(copy.attrs["actual_range"]) == [copy[...].min(), copy[...].max()] != before.tolist()


def test_points_never_written_stay_missing_in_zarr(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 10)
        file.createVariable("t", "f4", "x")[:7] = 281
        file.createVariable("count", "i2", "x")[:9] = 4
        file.createVariable("whole", "i2", "x")[:] = 5
    applied(tmp_path, tmp_path / "a.nc", "a.zarr")
    with xarray.open_zarr(tmp_path / "a.zarr") as copy:
        assert [int(copy[name].count()) for name in ("t", "count", "whole")] == [7, 9, 10]
        assert copy["t"].mean() == 281 and copy["whole"].dtype == "i2"


def test_an_archive_with_names_that_are_not_utf8(tmp_path):
    good, bad = os.fsdecode(b"gr\xfcn.nc"), os.fsdecode(b"caf\xe9.nc")
    write_weather(tmp_path / "in" / "a.nc")
    write_weather(tmp_path / "b.nc").rename(tmp_path / "in" / good)
    write(tmp_path / "in" / bad, "cut short")
    write(tmp_path / "in" / os.fsdecode(b"\xe9.txt"), "words")
    postmoore("compress", "recommend", "in", "-o", "plan.yaml", cwd=tmp_path, status=1)
    rows = rows_of("compress", "apply", "in", "--plan", "plan.yaml", "-o", "out", cwd=tmp_path, status=1)
    assert rows[0]["params"]["variable"] == r"(file caf\xe9.nc)" and rows[-1]["metrics"]["files"] == 2
    assert (tmp_path / "out" / good).exists()
    assert [row["source"] for row in records_in(tmp_path / "out", "manifest.jsonl")] == ["a.nc", bad, good]
