"""A plan through our filter, as one joined store, and as xarray's encoding; and the goals that make such plans."""

import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import xarray
import zarr

from postmoore import InputError, encoding, hdf5
from support import run_here, write

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr format 3|Zarr version 3|Consolidated)")


def weather(first=0, steps=4, noise=0.02):
    time, y, x = np.indices((steps, 40, 60)) + np.array([first, 0, 0])[:, None, None, None]
    values = 280 + 9 * np.sin(x / 9 + time / 3) * np.cos(y / 7) + np.random.default_rng(first).normal(0, noise, x.shape)
    axes = {"time": ("time", np.arange(first, first + steps), {"units": "days since 2000-01-01"})}
    axes |= {"lat": np.arange(40.0), "lon": np.arange(60.0)}
    fields = {"t": (("time", "lat", "lon"), np.float32(values), {"units": "K"}), "depth": (("lat", "lon"), y[0] * 1.5)}
    return xarray.Dataset(fields, axes, {"history": f"made at {first}", "title": "Wetter für alle"})


def save(data, path):
    path.parent.mkdir(exist_ok=True)
    data.assign(t=data.t.where(data.lat > 3)).to_netcdf(path, encoding={"t": {"_FillValue": np.float32(-999.9)}})
    return xarray.load_dataset(path, decode_times=False)


def assert_close(back, original, bound):
    assert (back.t.isnull() == original.t.isnull()).all()
    assert bound / 20 < abs(back.t.astype("f8") - original.t).max() <= bound
    xarray.testing.assert_equal(back.depth, original.depth)


@pytest.mark.parametrize("codec", ["predictive", "predictive-fast"])
def test_apply_writes_netcdf_through_our_filter_and_adds_to_its_history(tmp_path, codec):
    original = save(weather(), tmp_path / "a.nc")
    plan = write(tmp_path / "p.yaml", f"readers: any\nvariables: {{t: {{abs_tol: 0.05, codec: {codec}}}}}")
    rows = run_here("compress.apply", tmp_path, file=tmp_path / "a.nc", plan=plan, output=str(tmp_path / "b.nc"))
    assert rows[0].labels["codec"] == codec
    hdf5()
    assert_close(back := xarray.load_dataset(tmp_path / "b.nc", decode_times=False), original, 0.05)
    assert re.fullmatch(r"made at 0\npostmoore [\d.]+ compress apply: t at abs_tol 0.05", back.history)


@pytest.mark.parametrize("entry", ["{abs_tol: 0.05, codec: predictive}", "{abs_tol: 0.05}"])
def test_concat_joins_files_in_the_order_of_their_times(tmp_path, entry):
    parts = [save(weather(first, steps), tmp_path / f"in/{first}.nc") for first, steps in ((0, 9), (9, 3), (12, 4))]
    plan = write(
        tmp_path / "p.yaml",
        f"readers: any\ntests: ks\nif_tests_fail: keep\nchunks: {{time: 5}}\nvariables: {{t: {entry}}}",
    )
    options = {"file": tmp_path / "in", "plan": plan, "output": str(tmp_path / "all.zarr"), "concat": "time"}
    assert run_here("compress.apply", tmp_path, **options)[-1].metrics["files"] == 3
    back = xarray.open_zarr(tmp_path / "all.zarr", decode_times=False, chunks=None)
    assert_close(back, xarray.concat(parts, "time", data_vars="minimal"), 0.05)
    assert back.time.values.tolist() == list(range(16)) and back.title == "Wetter für alle"
    assert json.loads(back.postmoore_sources)[1] == {"file": "9.nc", "length": 3, ":history": "made at 9"}
    array = zarr.open_array(tmp_path / "all.zarr/t")
    assert (array.metadata.zarr_format, array.chunks, array.shards) == (3, (5, 40, 60), (20, 40, 60))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.assign(t=data.t.assign_attrs(units="C")), "attribute 'units' of 't'"),
        (lambda data: data.assign(depth=data.depth + 1), "values of 'depth'"),
        (lambda data: data.drop_vars("depth"), "do not both have /depth"),
        (lambda data: data.assign_coords(time=data.time.copy(data=data.time - 1)), "overlaps a.nc"),
    ],
)
def test_concat_refuses_files_that_do_not_belong_together(tmp_path, change, cause):
    save(weather(), tmp_path / "in/a.nc")
    save(change(weather(4)), tmp_path / "in/b.nc")
    options = {"plan": write(tmp_path / "p.yaml", "variables: {}"), "output": str(tmp_path / "all.zarr")}
    with pytest.raises(InputError, match=cause):
        run_here("compress.apply", tmp_path, file=tmp_path / "in", concat="time", **options)
    assert not (tmp_path / "all.zarr").exists()


def test_the_other_files_of_a_tree_are_copied_and_none_is_overwritten(tmp_path):
    save(weather(), tmp_path / "in/a.nc")
    for name in ("in/notes/README", "in/.licence", "in/mine.txt", "out/mine.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path / name, name)
    options = {"plan": write(tmp_path / "p.yaml", "variables: {}"), "output": str(tmp_path / "out")}
    rows = run_here("compress.apply", tmp_path, file=tmp_path / "in", copy_others=True, **options)
    assert rows[-1].metrics["files_copied"] == 2 and "mine.txt was not copied" in rows[0].message
    texts = [(tmp_path / "out" / name).read_text() for name in ("notes/README", ".licence", "mine.txt")]
    assert texts == ["in/notes/README", "in/.licence", "out/mine.txt"]


@pytest.mark.parametrize("to", ["netcdf", "zarr"])
@pytest.mark.parametrize(
    ("entry", "bound"),
    [
        ("{abs_tol: 0.05}", 0.05),
        ("{bits: 10}", 0.125),
        ("{digits: 4}", 0.05),
        ("{abs_tol: 0.05, codec: predictive}", 0.05),
    ],
)
def test_xarray_keeps_the_plans_bound(tmp_path, to, entry, bound):
    data = save(weather(), tmp_path / "a.nc")
    plan = write(tmp_path / "p.yaml", f"readers: any\nchunks: {{time: 1}}\nvariables: {{'t*': {entry}}}")
    options = encoding(plan, data, to=to)
    assert list(options) == ["t"]
    if to == "zarr":
        data.to_zarr(path := tmp_path / "b.zarr", encoding=options)
    else:
        data.to_netcdf(path := tmp_path / "b.nc", encoding=options, engine="h5netcdf" if "codec" in entry else None)
    assert_close(back := xarray.load_dataset(path, decode_times=False), data, bound)
    assert back.t.encoding["preferred_chunks"] == {"time": 1, "lat": 40, "lon": 60}


def mixed(tmp_path, **options):
    data = weather().assign(lat_bnds=(("lat", "two"), np.arange(40.0)[:, None] + [-0.3, 0.3]))
    data = data.assign(t=data.t.where(data.lat > 3), packed=data.t, mask=data.depth.where(data.lat > 3).round())
    data.lat.attrs["bounds"], data.coords["height"] = "lat_bnds", 2.0
    packed = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -1}
    stored = {"t": {"_FillValue": np.float32(-999.9)}, "packed": packed, "mask": {"dtype": "i2", "_FillValue": -1}}
    data.to_netcdf(tmp_path / "a.nc", encoding=stored)
    return xarray.load_dataset(tmp_path / "a.nc", **options)


def test_a_pattern_for_xarray_spares_bounds_whole_numbers_and_earlier_losses(tmp_path):
    data, plan = mixed(tmp_path), write(tmp_path / "p.yaml", "variables: {'*': {abs_tol: 0.5}}")
    data.depth.attrs["postmoore_quality"] = "abs_tol 0.1"
    rounded = [name for name, options in encoding(plan, data).items() if "least_significant_digit" in options]
    assert rounded == ["t", "packed"]


@pytest.mark.parametrize("to", ["netcdf", "zarr"])
def test_xarray_writes_a_plan_of_several_codecs_and_keeps_types_marks_and_units(tmp_path, to):
    lines = "t: {abs_tol: 0.05, codec: predictive}, packed: {abs_tol: 0.05}, mask: {codec: zstd}, time: lossless"
    plan = write(tmp_path / "p.yaml", f"readers: any\nvariables: {{{lines}, lat: lossless}}")
    data = mixed(tmp_path, decode_coords="all").isel(time=slice(1, None))
    if to == "zarr":
        data.to_zarr(path := tmp_path / "b.zarr", encoding=encoding(plan, data, to=to))
    else:
        data.to_netcdf(path := tmp_path / "b.nc", encoding=encoding(plan, data), engine="h5netcdf")
    assert_close(back := xarray.load_dataset(path), data, 0.05)
    assert 0.005 < abs(back.packed - data.packed).max() <= 0.05 and back.mask.equals(data.mask)
    assert (back.t.encoding["_FillValue"], back.mask.encoding["dtype"]) == (np.float32(-999.9), "i2")
    assert back.time.encoding["units"] == "days since 2000-01-01" and back.lat.bounds == "lat_bnds"


@pytest.mark.parametrize(
    ("name", "cause"), [("t", "still has its _FillValue"), ("/ocean/t", "names no variable of this dataset")]
)
def test_encoding_refuses_undecoded_values_and_a_plan_for_other_data(tmp_path, name, cause):
    save(weather(), tmp_path / "a.nc")
    data = xarray.load_dataset(tmp_path / "a.nc", mask_and_scale=False)
    with pytest.raises(InputError, match=cause):
        encoding(write(tmp_path / "p.yaml", f"variables: {{{name}: {{abs_tol: 0.5}}}}"), data)


def test_concat_orders_by_a_time_in_a_group_and_says_what_a_file_lacks(tmp_path):
    (tmp_path / "in").mkdir()
    for first in (6, 10):
        data = weather(first).drop_attrs(deep=False) if first == 10 else weather(first)
        data.to_netcdf(tmp_path / f"in/{first}.nc", group="ocean")
    options = {"plan": write(tmp_path / "p.yaml", "variables: {}"), "output": str(tmp_path / "all.zarr")}
    run_here("compress.apply", tmp_path, file=tmp_path / "in", concat="time", **options)
    store = zarr.open_group(tmp_path / "all.zarr")
    assert store["ocean/time"][:].tolist() == list(range(6, 14))
    assert json.loads(store.attrs["postmoore_sources"])[1]["ocean:title"] is None


def test_a_second_copy_keeps_the_line_that_went_beside_an_odd_history(tmp_path):
    weather().assign_attrs(history=["made", "cut"]).to_netcdf(tmp_path / "a.nc")
    plan = write(tmp_path / "p.yaml", "variables: {t: {abs_tol: 0.05}}")
    for source, copy in ("ab", "bc"):
        run_here("compress.apply", tmp_path, file=tmp_path / f"{source}.nc", plan=plan, output=f"{tmp_path}/{copy}.nc")
    lines = xarray.load_dataset(tmp_path / "c.nc").postmoore_history.splitlines()
    assert [line.partition(": ")[2] for line in lines] == ["t at abs_tol 0.05", "lossless"]


def test_encoding_needs_only_the_plan_and_names_what_xarray_cannot_keep(tmp_path):
    assert encoding(write(tmp_path / "p.yaml", "variables: {t: {bits: 9}}"))["t"]["significant_digits"] == 9
    with pytest.raises(InputError, match=r"no way to keep 't' at range_tol 0\.01"):
        encoding(write(tmp_path / "p.yaml", "variables: {t: {range_tol: 1%}}"))


@pytest.mark.parametrize(("noise", "share"), [(1e-3, 0.99), (0.05, 0.99), (0.05, 0.9999), (1, 0.9)])
def test_the_bits_with_information_are_those_that_cdo_keeps(tmp_path, noise, share):
    # CDO takes a step's rows as one line, so they are long here.
    x = np.arange(40_000)
    values = np.float32(280 + 9 * np.sin(x / 90) + np.random.default_rng(0).normal(0, noise, x.size))
    xarray.Dataset({"t": (("lat", "lon"), values.reshape(2, -1))}).to_netcdf(tmp_path / "a.nc")
    command = ["cdo", "-s", f"bitrounding,inflevel={share},printbits=true", "a.nc", "b.nc"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    row = run_here("compress.recommend", tmp_path, files=[tmp_path / "a.nc"], information=share)[0]
    bits = int(re.search(r"t=(\d+)", said)[1])
    assert (row.metrics["information_bits"], row.labels["setting"]) == (bits, f"bits {bits}")


def test_packed_shorts_have_the_information_that_cdo_finds_in_their_floats(tmp_path):
    x = np.arange(40_000)
    values = 4 + 3 * np.sin(x / 900) + np.random.default_rng(0).normal(0, 2e-4, x.size)
    packed = {"dtype": "i2", "scale_factor": 0.0005335360526703865, "add_offset": 2.123456789, "_FillValue": -32767}
    xarray.Dataset({"t": (("lat", "lon"), values.reshape(2, -1))}).to_netcdf(tmp_path / "a.nc", encoding={"t": packed})
    subprocess.run(["cdo", "-s", "-b", "F32", "copy", "a.nc", "b.nc"], cwd=tmp_path, check=True)
    command = ["cdo", "-s", "bitrounding,inflevel=0.99,printbits=true", "b.nc", "c.nc"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    row = run_here("compress.recommend", tmp_path, files=[tmp_path / "a.nc"], information=0.99)[0]
    assert row.metrics["information_bits"] == int(re.search(r"t=(\d+)", said)[1])


def test_the_codecs_that_were_offered_do_not_hide_the_one_that_was_chosen(tmp_path):
    save(weather(), tmp_path / "a.nc")
    command = [sys.executable, "-m", "postmoore", "compress", "recommend", "a.nc", "--abs-tol", "0.05"]
    command += ["--codec", "zstd,bzip2", "--format", "csv"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    row = next(row for row in csv.DictReader(said.splitlines()) if row["variable"] == "t")
    assert re.fullmatch(r"round\+(shuffle\+)?(zstd|bzip2)", row["codec"])


def test_recommend_takes_a_codec_and_says_who_can_read(tmp_path):
    save(weather(), tmp_path / "a.nc")
    options = {"files": [tmp_path / "a.nc"], "abs_tol": 0.05}
    rows = run_here("compress.recommend", tmp_path, codec="predictive-fast", **options)
    assert {row.params["variable"]: row.labels.get("codec") for row in rows}["t"] == "predictive-fast"
    assert "postmoore's filter" in rows[-1].labels["opens_with"]
    assert run_here("compress.recommend", tmp_path, **options)[-1].labels["opens_with"].startswith("any NetCDF-4")
    with pytest.raises(ValueError, match="zstd needs `readers: filters`"):
        run_here("compress.recommend", tmp_path, codec="zstd", readers="stock", **options)
