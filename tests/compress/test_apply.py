import json
import os
import shutil
import subprocess

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from postmoore import __version__
from postmoore.compress.apply import one_file as apply
from postmoore.compress.archive import write as writing
from postmoore.compress.archive.listing import disk_bytes
from postmoore.compress.archive.plan import Entry, Plan, plan_text, read_plan
from postmoore.compress.archive.rounding import rounder
from postmoore.core.errors import InputError, RunError
from postmoore.core.files import sha256_of
from support import ROOT, array_field, postmoore, records_in, run_here, shared, sources, write, write_weather

pytestmark = pytest.mark.filterwarnings("ignore:.*(multiple fill values|decode time|Ambiguous reference)")


def applied(tmp_path, source, output, plan, **options):
    plan = write(tmp_path / "plan.yaml", plan)
    return run_here("compress.apply", tmp_path, file=source, plan=plan, output=str(tmp_path / output), **options)


def ncdump(*arguments):
    if not shutil.which("ncdump"):
        pytest.skip("ncdump is not installed")
    without_plugins = os.environ | {"HDF5_PLUGIN_PRELOAD": "::"}
    return subprocess.run(
        ["ncdump", *arguments], env=without_plugins, capture_output=True, text=True, check=True
    ).stdout


def with_history(data):
    line = f"postmoore {__version__} compress apply: lossless"
    return data.assign_attrs(history="\n".join(filter(None, [data.attrs.get("history"), line])))


def tree_of(path):
    with xarray.open_datatree(path, decode_times=False, decode_coords=False) as tree:
        return {node.path: node.to_dataset(inherit=False).load() for node in tree.subtree}


@pytest.mark.parametrize("suffix", ["own", ".zarr"])
@pytest.mark.parametrize("source", [row for row in sources("fields") if not str(row.id).endswith((".f32", ".grib"))])
def test_every_real_file_makes_the_trip(tmp_path, source, suffix):
    path = shared(f"fields/{source['file']}")
    output = tmp_path / f"out{path.suffix if suffix == 'own' else suffix}"
    *rows, total = applied(tmp_path, path, output.name, "variables: {'*': {range_tol: 1e-3}}")
    assert sha256_of(path) == source["sha256"] and disk_bytes(output) < 0.6 * path.stat().st_size
    assert total.metrics["written_bytes"] >= disk_bytes(output)
    assert source["checked_variable"] in [row.params["variable"] for row in rows]
    if path.suffix == ".h5":
        with h5py.File(path) as old:
            new, name = h5py.File(output) if suffix == "own" else zarr.open(output), source["checked_variable"]
            assert 0 < abs(new[name][...] - old[name][...]).max() <= 1e-3 * np.ptp(old[name])
            assert {*old.attrs, "history"} == set(new.attrs) and set(old[name].attrs) < set(new[name].attrs)
        return
    before, after = tree_of(path), tree_of(output)
    assert before.keys() == after.keys()
    root = min(before, key=len)
    earlier, _, line = after[root].attrs.pop("history").rpartition("\n")
    assert earlier == before[root].attrs.pop("history", "").removesuffix("\n") and "range_tol 0.001" in line
    for old, new in ((before[group], after[group]) for group in before):
        np.testing.assert_equal(new.attrs, old.attrs)
        assert set(new.variables) == set(old.variables)
        for name, original in old.variables.items():
            assert new[name].dims == original.dims and original.attrs.keys() <= new[name].attrs.keys()
            if "postmoore_quality" in new[name].attrs:
                np.testing.assert_allclose(
                    new[name], original, rtol=0, atol=1e-3 * float(original.max() - original.min())
                )
            else:
                np.testing.assert_array_equal(new[name], original)
    if suffix == "own":
        assert "_DeflateLevel" in ncdump("-s", "-v", source["checked_variable"], output)


@pytest.mark.parametrize(
    ("name", "output"), [("femm_3d.h5", "a.nc"), ("era5_members.grib", "a.nc"), ("uvt_groups.nc", "a.h5")]
)
def test_other_formats_become_netcdf(tmp_path, name, output):
    applied(tmp_path, shared(f"fields/{name}"), output, "variables: {'*': {bits: 9}}")
    assert "quantization_nsb = 9" in ncdump("-h", tmp_path / output)


def test_zarr_is_a_source_too(tmp_path):
    source = xarray.load_dataset(write_weather(tmp_path / "a.nc", gaps=True))
    source.to_zarr(tmp_path / "a.zarr", consolidated=False)
    for output in ("b.nc", "b.zarr"):
        applied(tmp_path, tmp_path / "a.zarr", output, "variables: {t: {abs_tol: 0.1}}")
        xarray.testing.assert_allclose(xarray.load_dataset(tmp_path / output), source, atol=0.1, rtol=0)


@given(arrays.arrays("f4", 20, elements=st.floats(2**-100, 2**100, width=32)), st.integers(1, 22))
def test_bits_are_bitround(values, bits):
    values[::2] *= -1
    peer = numcodecs.BitRound(bits).encode(values.copy()).view("f4")
    assert (rounder(array_field(values, "x"), Entry(bits=bits))(values) == peer).all()


@given(arrays.arrays(st.sampled_from(["f4", "f8"]), 20), st.floats(1e-12, 1e12))
def test_rounding_keeps_any_bound_and_all_special_values(values, bound):
    values[0] = -9999
    back = rounder(array_field(values, "x", _FillValue=-9999), Entry(abs_tol=bound))(values)
    plain = np.isfinite(values) & (values != -9999)
    assert back[~plain].tobytes() == values[~plain].tobytes() and (back[plain] != -9999).all()
    assert (abs(back[plain].astype(float) - values[plain]) <= bound).all()


def test_digits_keep_a_nan_and_are_recorded_as_cf_says(tmp_path):
    xarray.Dataset({"v": ("x", np.array([5.3, 6.2, 7.3, np.nan], "f4"))}).to_netcdf(tmp_path / "a.nc")
    applied(tmp_path, tmp_path / "a.nc", "b.nc", "variables: {v: {digits: 4}}")
    back = xarray.load_dataset(tmp_path / "b.nc")
    np.testing.assert_allclose(back.v, [5.3, 6.2, 7.3, np.nan], atol=5e-4, rtol=0)
    assert back.v.quantization_nsd == 4 and back[back.v.quantization].algorithm == "granular_bitround"
    row, _ = applied(tmp_path, tmp_path / "b.nc", "c.nc", "variables: {v: {digits: 1}}")
    assert "already lossy" in row.labels["warning"]
    xarray.testing.assert_identical(xarray.load_dataset(tmp_path / "c.nc"), with_history(back))


def test_unusual_netcdf_is_kept_and_chunks_are_a_setting(tmp_path):
    with netCDF4.Dataset(write_weather(tmp_path / "a.nc"), "r+") as file:
        file.createDimension("empty", None)
        file.createVariable("nothing", "f4", ("empty", "x"))
        file.createVariable("big", ">f8", ("y", "x"), endian="big")[:] = np.random.default_rng(0).random((30, 40))
        file.createVariable("names", str, "y")[:] = np.array([f"é{n}" for n in range(30)], object)
        kind = file.createEnumType("u1", "sky", {"clear": 0, "cloudy": 1})
        file.createVariable("cover", kind, "x", fill_value=0)[:] = np.arange(40) % 2
        pair = file.createCompoundType(np.dtype([("a", "i1"), ("b", "f8")]), "pair")
        file.createVariable("pairs", pair, "y")[:] = np.ones(30, pair.dtype)
        file.createVariable("ragged", file.createVLType("i4", "list"), "y")[1] = np.arange(3, dtype="i4")
        file.setncatts({"words": ["a", "b"], "blank": "", "none": np.array([], "f4"), "nan": np.nan})
    applied(tmp_path, tmp_path / "a.nc", "b.nc", "variables: {'*': {bits: 8}}", chunks={"time": "1,y=16"})
    with netCDF4.Dataset(tmp_path / "a.nc") as old, netCDF4.Dataset(tmp_path / "b.nc") as new:
        assert new["t"].chunking() == [1, 16, 40] and new.dimensions["time"].isunlimited()
        assert new["names"][3] == "é3" and new["ragged"][1].tolist() == [0, 1, 2] and new.words == ["a", "b"]
        assert 0 < abs(new["big"][:] - old["big"][:]).max() <= 2**-10
    with pytest.raises(InputError, match="'/cover' has no equal in Zarr"):
        applied(tmp_path, tmp_path / "a.nc", "b.zarr", "variables: {}")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nc", "b.nc", "plan.yaml"]


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF4_CLASSIC", "NETCDF3_CLASSIC"])
def test_text_attributes_keep_their_bytes_and_their_type(tmp_path, format):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=format) as file:
        file.createDimension("x", 2000)
        file.createVariable("t", "f4", "x").setncatts({"units": "°C".encode("latin-1"), "place": "Tromsø".encode()})
        if format == "NETCDF4":
            file["t"].setncattr_string("title", "plain")
    for output in ("b.nc", "b.zarr"):
        applied(tmp_path, tmp_path / "a.nc", output, "variables: {}")
    with h5py.File(tmp_path / "b.nc") as file:
        assert (file["t"].attrs["units"], file["t"].attrs["place"]) == (b"\xb0C", "Tromsø".encode())
        assert format != "NETCDF4" or h5py.check_string_dtype(file["t"].attrs.get_id("title").dtype).length is None
    assert zarr.open(tmp_path / "b.zarr")["t"].attrs["units"] == "°C"


def test_what_netcdf_cannot_hold_of_a_table_is_refused(tmp_path):
    for text, message in {"site,t\nOslo,1.5\n": "columns of text", "v (m/s),t\n2,1.5\n": "separates groups"}.items():
        with pytest.raises(InputError, match=message):
            applied(tmp_path, write(tmp_path / "a.csv", text), "b.nc", "variables: {}")


def test_unusual_hdf5_is_kept(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["g/v"] = np.random.default_rng(0).random((40, 40))
        file["x"], file["soft"], file["hard"] = np.arange(40.0), h5py.SoftLink("/g/v"), file["g/v"]
        file["text"], file["flags"], file["null"] = [b"ab", b"c"], [True, False], h5py.Empty("f")
        file["x"].make_scale()
        file["g/v"].dims[1].attach_scale(file["x"])
        file.attrs.update({"yes": True, "matrix": np.eye(2), "null": h5py.Empty("f")})
    applied(tmp_path, tmp_path / "a.h5", "b.h5", "variables: {/g/v: {abs_tol: 0.01}}")
    with h5py.File(tmp_path / "b.h5") as file:
        assert file["hard"] == file["soft"] == file["g/v"] and file["g/v"].dims[1][0] == file["x"]
        assert file["g/v"].compression == "gzip" and file["g/v"].attrs["postmoore_quality"] == b"abs_tol 0.01"


@pytest.mark.parametrize(
    ("codec", "number"), [("zstd", 32015), ("bzip2", 307), ("zfp", 32013), ("sz3", 32024), ("sperr", 32028)]
)
def test_filters_are_the_registered_ones(tmp_path, codec, number):
    source = write_weather(tmp_path / "a.nc", steps=12)
    applied(
        tmp_path,
        source,
        "b.nc",
        f"readers: filters\nchunks: {{x: 32}}\nvariables: {{t: {{codec: {codec}, abs_tol: 0.01}}}}",
    )
    with h5py.File(source) as old, h5py.File(tmp_path / "b.nc") as new:
        assert number in new["t"].filter_ids and 0 < abs(new["t"][...] - old["t"][...]).max() <= 0.01
    with netCDF4.Dataset(source) as old, netCDF4.Dataset(tmp_path / "b.nc") as new:
        assert list(new.variables) == list(old.variables) and new["t"].dimensions == ("time", "y", "x")


def test_a_filter_that_would_damage_gaps_gives_way_to_rounding(tmp_path):
    source = write_weather(tmp_path / "a.nc", gaps=True)
    row, _ = applied(tmp_path, source, "b.nc", "readers: filters\nvariables: {t: {codec: sz3, abs_tol: 0.01}}")
    assert row.labels["codec"] == "round+shuffle+deflate" and "missing values" in row.labels["warning"]


def test_a_failed_test_does_what_the_plan_says(tmp_path):
    source, plan = write_weather(tmp_path / "a.nc"), "tests: all\nvariables: {t: {bits: 7}}\n"
    assert applied(tmp_path, source, "b.nc", plan)[0].labels["setting"] == "lossless"
    xarray.testing.assert_identical(xarray.load_dataset(tmp_path / "b.nc"), with_history(xarray.load_dataset(source)))
    applied(tmp_path, source, "c.nc", plan + "if_tests_fail: keep")
    assert xarray.load_dataset(tmp_path / "c.nc").t.postmoore_tests.startswith("failed pearson")
    assert applied(tmp_path, source, "e.nc", plan + "if_tests_fail: tighten")[0].labels["setting"] == "lossless"
    near = "tests: spatial\nif_tests_fail: tighten\nvariables: {t: {abs_tol: 0.0625}}"
    assert "abs_tol 0.0625 fails spatial" in applied(tmp_path, source, "f.nc", near)[0].labels["warning"]
    # Values near 280 may move by 0.028, and the next power of two below that is 2^-6.
    assert xarray.load_dataset(tmp_path / "f.nc").t.postmoore_quality == "abs_tol 0.015625"
    with pytest.raises(RunError, match="nothing was written"):
        applied(tmp_path, source, "d.nc", plan + "if_tests_fail: stop")
    assert not (tmp_path / "d.nc").exists()


@pytest.mark.parametrize("name", ["t", "rain", "x", "attribute"])
def test_a_copy_that_differs_is_not_put_in_place(tmp_path, monkeypatch, name):
    def spoil(copy, path):
        writing.write_values(copy, path)
        with netCDF4.Dataset(path, "r+") as file:
            if name == "attribute":
                file["t"].delncattr("units")
            else:
                file[name][-1] += 1

    monkeypatch.setattr(apply, "write_values", spoil)
    before = write(tmp_path / "b.nc", "an earlier output")
    with pytest.raises(RunError, match=r"differs from it|outside its bound"):
        applied(tmp_path, write_weather(tmp_path / "a.nc"), "b.nc", "variables: {t: {abs_tol: 0.1}}", overwrite=True)
    assert before.read_text() == "an earlier output"


def test_no_input_and_no_other_file_is_replaced(tmp_path):
    source = write_weather(tmp_path / "in" / "a.nc")
    (tmp_path / "link.nc").symlink_to(source)
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "a.nc").symlink_to(source)
    for file, output in [
        (source, "in/a.nc"),
        (source, "link.nc"),
        (source.parent, "in/out"),
        (source.parent, "."),
        (tmp_path / "links", "in"),
    ]:
        with pytest.raises(InputError, match="is an input"):
            applied(tmp_path, file, output, "variables: {}", overwrite=True)
    write(tmp_path / "out" / "a.nc", "someone else's")
    assert "is there already" in applied(tmp_path, source.parent, "out", "variables: {}")[0].message


def test_a_tree_is_taken_up_where_it_stopped(tmp_path):
    def manifest():
        return {row["source"]: row for row in records_in(tmp_path / "out", "manifest.jsonl")}

    for name in ("a.nc", "b/c.nc", "b/d.nc"):
        write_weather(tmp_path / "in" / name)
    write(tmp_path / "in" / "b" / "e.nc", "cut short")
    write(tmp_path / "in" / "README", "words")
    arguments = (tmp_path, tmp_path / "in", "out", "variables: {t: {bits: 12}, rian: {bits: 3}}")
    labels = applied(*arguments, shard="1/2")[-1].labels
    assert "Did you mean 'rain'" in labels["note"] and "README" in labels["left_out"]
    assert [row["status"] for row in manifest().values()] == ["ok", "pending", "ok", "pending"]
    (tmp_path / "out" / "a.nc").unlink()
    failed, _, total = applied(*arguments)
    assert "e.nc" in failed.message and (total.metrics["files"], total.metrics["files_kept"]) == (3, 1)
    assert manifest()["b/c.nc"]["sha256"] == sha256_of(tmp_path / "out" / "b" / "c.nc")
    golden = json.loads((ROOT / "tests" / "golden" / "manifest-1.jsonl").read_text())
    assert golden.keys() <= manifest()["a.nc"].keys() and golden["plan"] == manifest()["a.nc"]["plan"]
    assert "files_kept" not in applied(*arguments[:3], "variables: {t: {bits: 13}}")[-1].metrics


def test_a_shard_does_not_miss_what_another_may_hold(tmp_path):
    write_weather(tmp_path / "in" / "a.nc")
    arguments = (tmp_path, tmp_path / "in", "out", "variables: {snow: {bits: 3}}")
    assert "snow" in applied(*arguments)[-1].labels["note"] and not applied(*arguments, shard="1/2")[-1].labels


def test_a_study_chooses_and_applies_in_parts(tmp_path):
    for number in range(3):
        write_weather(tmp_path / "site" / "in" / f"{number}.nc", seed=number)
    study = """
        experiments:
          choose: {kind: compress.recommend, files: in}
          copy: {kind: compress.apply, file: in, plan: {from: choose}, output: out, shard: [1/2, 2/2]}
        """
    postmoore("run", write(tmp_path / "site" / "study.yaml", study), "-o", "run", cwd=tmp_path)
    lines = records_in(tmp_path / "site" / "out", "manifest.jsonl")
    (predicted,) = [r["metrics"]["predicted_bytes"] for r in records_in(tmp_path / "run") if r["origin"] == "modelled"]
    assert sum(line["output_bytes"] for line in lines) == pytest.approx(predicted, rel=0.05)
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Rounding to a number of bits" in page and "a saving of" in page and "not be drawn" not in page


def test_two_plans_never_share_an_output(tmp_path):
    write_weather(tmp_path / "in" / "a.nc")
    study = """
        experiments:
          choose: {kind: compress.recommend, files: in, psnr: [60, 80]}
          copy: {kind: compress.apply, file: in, plan: {from: choose}, output: out}
        """
    assert "differ in `plan` would all write" in postmoore("check", write(tmp_path / "s.yaml", study), status=2).stderr


def test_version_1_of_the_plan_still_opens():
    plan = read_plan(ROOT / "tests" / "golden" / "plan-1.yaml")
    assert plan.variables["t"] == Entry(abs_tol=0.015625) and plan.variables["/g/*"].chunks == {"time": 1}
    assert (plan.readers, plan.tests, plan.min_ssim) == ("filters", ("pearson", "ks", "spatial", "ssim"), 0.98)


@given(
    st.text(
        st.characters(categories=["L", "N", "P", "S", "Zs"], exclude_characters="\xa0\u201c\u2018"),
        min_size=1,
        max_size=200,
    ),
    st.floats(1e-300, 1e300),
)
def test_a_plan_reads_as_it_was_written(tmp_path_factory, name, bound):
    plan = Plan(tests=("ks",), variables={name: Entry(abs_tol=bound, shuffle=False)})
    path = tmp_path_factory.getbasetemp() / "plan.yaml"
    path.write_text(plan_text(plan, {name: "a remark"}))
    assert read_plan(path).model_dump() == plan.model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variables:\n  t: {bit: 3}", "plan.yaml:2: unknown key 'bit'. Did you mean 'bits'"),
        ("variables:\n  t: {codec: zstd}", "plan.yaml:2: .* set `readers: filters`"),
        ("readers: any\nvariables:\n  t: {codec: zfp, bits: 3}", "plan.yaml:3: .*needs an abs_tol"),
        ("schema: 2\nnew: 1\nvariables: {}", "Upgrade postmoore"),
        ("experiments: {}", "not a plan"),
    ],
)
def test_a_bad_plan_gets_its_line_and_a_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_plan(write(tmp_path / "plan.yaml", text))


def as_netcdf(tmp_path, values, plan="variables: {}"):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["x"] = values
    applied(tmp_path, tmp_path / "in.h5", "out.nc", plan)
    with netCDF4.Dataset(tmp_path / "out.nc") as dataset:
        return dataset["x"][...]


@pytest.mark.parametrize("shape", [(), (3,), (5000,)])
@pytest.mark.parametrize("dtype", ["u2", ">i2", "i4", "u8", "f4"])
def test_a_real_value_that_is_netcdfs_default_fill_stays_real(tmp_path, dtype, shape):
    values = np.resize(np.array([netCDF4.default_fillvals[dtype[-2:]], 7, 32767], dtype), shape)
    back = as_netcdf(tmp_path, values)
    assert not np.ma.is_masked(back) and np.array_equal(back, values)


@pytest.mark.parametrize("top", [65534, 65535])
def test_no_loss_leads_to_netcdfs_fill(tmp_path, top):
    values = np.resize(np.arange(top - 40, top + 1, dtype="u2"), 5000)
    back = as_netcdf(tmp_path, values, "{tests: none, variables: {x: {abs_tol: 16}}}")
    assert not np.ma.is_masked(back) and 0 < abs(back.astype(int) - values).max() <= 16


def test_netcdfs_default_fill_stays_missing_where_the_plan_says_so(tmp_path):
    back = as_netcdf(tmp_path, np.array([1, 65535], "u2"), "variables: {x: {fill: 65535}}")
    assert back.mask.tolist() == [False, True]


def test_a_variable_that_uses_every_value_cannot_become_netcdf(tmp_path):
    with pytest.raises(InputError, match="leaves no value free"):
        as_netcdf(tmp_path, np.arange(2**16, dtype="u2"))
