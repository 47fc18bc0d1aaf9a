"""The readers of NetCDF, HDF5, Zarr and NumPy account for all that a file holds, and say what they doubt."""

import os
import tarfile
import tempfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.packed.api import PackOptions
from postmoore.compress.packed.files import pack_file, unpack_file
from postmoore.compress.readers import detect_format, open_fields
from postmoore.core.errors import DamagedInput, InputError
from support import array_field, run_here, write_weather

RAMP = np.arange(1.0, 25).reshape(4, 6)


def round_trip(path, **quality):
    packing = PackOptions(**quality or {"lossless": True, "codec": "zstd"}).packing()
    pack_file(path, path.with_name("packed.pmz"), packing, ReadOptions(), None)
    unpack_file(path.with_name("packed.pmz"), back := path.with_stem("back"), 1)
    return back


def evaluated(path, **options):
    return run_here("compress.eval", path.parent, file=path, codec="abstol", abs_tol=0.1, science=False, **options)


def write_variables(path, variables):
    """Each with a coordinate for its first axis, in NetCDF. Gives all that was written."""
    if path.suffix == ".nc":
        with netCDF4.Dataset(path, "w") as file:
            for name, values in variables.items():
                axes = [f"{name[-1]}{axis}" for axis in range(values.ndim)]
                for axis, length in zip(axes, values.shape, strict=True):
                    file.createDimension(axis, length)
                file.createVariable(axes[0], "f8", axes[:1])[:] = np.arange(len(values)) / 3
                file.createVariable(name, values.dtype, axes)[...] = values
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(variables)
    else:
        root = zarr.open_group(path, mode="w", zarr_format=2)
        for name, values in variables.items():
            root.create_array(name.lstrip("/"), data=values)
    return seen_by_its_library(path)


def seen_by_its_library(path):
    if path.suffix == ".nc":
        with netCDF4.Dataset(path) as file:
            file.set_auto_mask(False)
            found = {f"{g.path}/{n}": v[...] for g in (file, *file.groups.values()) for n, v in g.variables.items()}
    elif path.suffix == ".h5":
        with h5py.File(path) as file:
            file.visit((names := []).append)
            found = {name: file[name][...] for name in names if isinstance(file[name], h5py.Dataset)}
    else:
        members = zarr.open_group(path, mode="r").members(max_depth=None)
        found = {name: item[...] for name, item in members if isinstance(item, zarr.Array)}
    return {name.strip("/"): (values.dtype, values.shape, values.tobytes()) for name, values in found.items()}


VALUES = arrays.arrays(st.sampled_from(["f4", "f8", "i2", "u1", "i8", "S1"]), arrays.array_shapes(max_side=3))


@pytest.mark.parametrize("suffix", [".nc", ".h5", ".zarr"])
@settings(max_examples=10)
@given(st.dictionaries(st.sampled_from(["a", "b", "/g/c", "/g/d"]), VALUES))
def test_every_variable_is_read_or_named_and_comes_back(tmp_path, suffix, variables):
    path = Path(tempfile.mkdtemp(dir=tmp_path)) / f"in{suffix}"
    written = write_variables(path, variables | {"z": RAMP})
    with open_fields(path, ReadOptions()) as fields:
        assert fields.ledger.read == fields.keys()
        assert fields.ledger.left_out.keys() == {name for name, values in variables.items() if values.dtype == "S1"}
        assert {name.strip("/") for name in [*fields, *fields.ledger.left_out]} == written.keys()
    assert seen_by_its_library(round_trip(path)) == written


@given(st.lists(VALUES.filter(lambda values: values.dtype != "S1"), min_size=1, max_size=3))
def test_arrays_after_the_first_of_a_numpy_file_are_named(tmp_path, saved):
    with (tmp_path / "a.npy").open("wb") as file:
        ends = [np.save(file, values) or file.tell() for values in saved]
    with open_fields(tmp_path / "a.npy", ReadOptions()) as fields:
        assert fields["data"].read_all().values.tobytes() == saved[0].tobytes()
        rest = {f"at byte {ends[0]}": f"{ends[-1] - ends[0]:,} bytes after the first array"}
        assert fields.ledger.left_out == (rest if len(saved) > 1 else {})


@pytest.mark.parametrize("size", [512, 4096])
def test_hdf5_after_a_user_block_is_read_and_keeps_it(tmp_path, size):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=size) as file:
        file["v"] = RAMP
    with path.open("r+b") as file:
        file.write(b"a header of another program")
    assert evaluated(path)[0].metrics["valid_points"] == 24
    assert round_trip(path).read_bytes()[:size] == path.read_bytes()[:size]
    with h5py.File(tmp_path / "back.mat") as file:
        assert (file["v"][...] == RAMP).all()


def test_a_tar_archive_is_not_its_first_file(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        archive.add(write_weather(tmp_path / "a.nc"), "a.nc")
    with pytest.raises(InputError, match="no known format"):
        detect_format(tmp_path / "a.tar", ReadOptions())


def test_a_virtual_dataset_needs_all_its_sources(tmp_path):
    layout = h5py.VirtualLayout((2, 4, 6), "f8")
    for number, name in enumerate(["east.h5", "west.h5"]):
        write_variables(tmp_path / name, {"v": RAMP})
        layout[number] = h5py.VirtualSource(name, "v", RAMP.shape)
    with h5py.File(path := tmp_path / "all.h5", "w") as file:
        file.create_virtual_dataset("both", layout)
        file["far"] = h5py.ExternalLink("east.h5", "v")
    (row,) = evaluated(path)
    assert row.metrics["value_min"] == 1 and row.labels["left_out"] == "all.h5: variable far (a link to east.h5)"
    for damage in (lambda: write_variables(tmp_path / "west.h5", {"other": RAMP}), (tmp_path / "west.h5").unlink):
        damage()
        (row,) = evaluated(path)
        assert row.status == "failed" and "'v' of west.h5" in row.message
        with pytest.raises(DamagedInput, match=r"west\.h5"):
            round_trip(path)


def test_a_type_that_netcdf4_skips_is_named_and_never_lost(tmp_path):
    with h5py.File(path := write_weather(tmp_path / "a.nc"), "r+") as file:
        file["blob_type"] = np.dtype("V5")
        file.create_dataset("blob", (2,), file["blob_type"])
    assert "blob" in evaluated(path)[0].labels["left_out"]
    with pytest.raises(InputError, match="'blob' has a type"):
        round_trip(path)


@pytest.mark.parametrize("text", ["-99.9f", "-99.9F", "-9.99d1", " -99.9 ", "-99.9f, -98.f", "-99.9 NaNf"])
def test_a_missing_value_as_text(text):
    field = array_field(np.float32([1, -99.9]), "x", missing_value=text)
    assert field.read_all().missing.tolist() == [False, True] and not field.doubts


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"missing_value": "none"}, "its missing_value of ['none'] is not understood"),
        ({"scale_factor": "0,5"}, "its scale_factor of ['0,5'] is not understood"),
        ({"valid_range": [1, 2, 3]}, "its valid_range of [1, 2, 3] is not understood"),
        ({"add_offset": np.int32(500), "valid_range": np.int32([501, 600])}, "valid_range leaves no valid point"),
    ],
)
def test_a_doubtful_attribute_is_a_warning(tmp_path, attributes, words):
    write_variables(path := tmp_path / "a.nc", {"v": RAMP.astype("i2")})
    with netCDF4.Dataset(path, "r+") as file:
        file["v"].setncatts(attributes)
    assert words in evaluated(path)[0].labels["warning"]


def test_zarr_hides_nothing_and_says_when_zeros_are_missing(tmp_path):
    root = zarr.open_group(path := tmp_path / "a.zarr", mode="w", zarr_format=2)
    root.create_array("snow", data=RAMP - 1, attributes={"_ARRAY_DIMENSIONS": ["y", "x"]})
    zarr.consolidate_metadata(path)
    root.create_array("wind", data=RAMP)
    root.create_array("lost", data=RAMP)
    (path / "lost" / ".zarray").unlink()
    snow, wind = evaluated(path)
    assert "zeros count as missing" in snow.labels["warning"] and "warning" not in wind.labels
    assert wind.labels["left_out"] == "a.zarr: variable lost (without Zarr's metadata)"
    assert (zarr.open_array(round_trip(path) / "wind")[...] == RAMP).all()


def test_actual_range_follows_a_lossy_pack(tmp_path):
    with netCDF4.Dataset(path := write_weather(tmp_path / "a.nc", gaps=True), "r+") as file:
        file["t"].actual_range = before = np.float32([file["t"][:].min(), file["t"][:].max()])
    with netCDF4.Dataset(round_trip(path, abs_tol=0.5)) as file:
        assert file["t"].actual_range.tolist() == [file["t"][:].min(), file["t"][:].max()] != before.tolist()


def test_names_that_are_not_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"\xe9t\xe9") / os.fsdecode(b"gr\xfcn.nc")
    path.parent.mkdir()
    written = seen_by_its_library(write_weather(tmp_path / "a.nc"))
    (tmp_path / "a.nc").rename(path)
    with pytest.raises(InputError, match=r"gr\\xfcn\.nc' is not UTF-8"):
        evaluated(path)
    (tmp_path / "link.nc").symlink_to(path)
    assert [row.status for row in evaluated(tmp_path / "link.nc")] == ["ok", "ok"]
    assert seen_by_its_library(round_trip(path).rename(tmp_path / "back.nc")) == written
