import eccodes
import h5py
import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from postmoore.compress.arrays.field import Field
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers import open_fields, select
from postmoore.core.errors import DamagedInput, InputError
from support import shared


def read(path, name=None, **options):
    with open_fields(path, ReadOptions(**options)) as fields:
        (field,) = select(fields, name, path)
        return field.read_all()


def netcdf(path, values, dtype, format="NETCDF4", **attributes):
    with netCDF4.Dataset(path, "w", format=format) as file:
        file.createDimension("x", len(values))
        variable = file.createVariable("v", dtype, ("x",), fill_value=attributes.pop("_FillValue", None))
        variable.set_auto_maskandscale(False)
        variable.setncatts(attributes)
        variable[:] = values
    return path


@given(
    arrays.arrays(
        st.sampled_from(["<f4", ">f4", ">f8", "<f2", ">i2", "u1", "<i8"]), arrays.array_shapes(max_dims=6, max_side=3)
    ),
    st.sampled_from("CF"),
)
def test_any_array_reads_the_same_from_each_format(tmp_path, array, order):
    np.save(tmp_path / "a.npy", np.asarray(array, order=order))
    (tmp_path / "a.bin").write_bytes(array.tobytes(order))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("group/v", data=array, chunks=True)
    zarr.create_array(tmp_path / "a.zarr", data=array, overwrite=True, zarr_format=2, order=order)
    raw = {"shape": array.shape, "dtype": array.dtype.name, "order": order}
    raw["byte_order"] = "big" if array.dtype.byteorder == ">" else "little"
    for name, options in {"a.npy": {}, "a.bin": raw, "a.h5": {}, "a.zarr": {}}.items():
        values, missing = read(tmp_path / name, **options)
        np.testing.assert_array_equal(values, array)
        assert values.dtype.isnative and values.flags.c_contiguous
        assert (missing == ~np.isfinite(array)).all()


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(1, 5)), min_size=1, max_size=4), st.integers(1, 99), st.booleans()
)
def test_slabs_cover_each_point_once(axes, points, is_chunked):
    shape, chunks = zip(*axes, strict=True)
    seen = np.zeros(shape, int)
    for index in Field(None, "v", (), shape, seen.dtype, None, chunks=chunks if is_chunked else None).slabs(points):
        seen[index] += 1
        assert seen[index].size <= max(points, np.prod(chunks) if is_chunked else 1)
    assert (seen == 1).all()


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize(
    ("values", "dtype", "attributes"),
    [
        ([1, -99, 3, -98], "f4", {"missing_value": np.float32([-99, -98])}),
        ([1, 50, -1], "f8", {"valid_range": [0.0, 10.0]}),
        ([1, 50, -1], "i2", {"valid_min": np.int16(0), "scale_factor": np.float32(0.5)}),
        ([1, 9.969209968386869e36], "f4", {}),
        ([-1, -2, 5], "i1", {"_Unsigned": "true", "_FillValue": -1}),
        ([7, -32767], "i2", {"_FillValue": -32767, "scale_factor": 0.1, "add_offset": 273.15}),
    ],
)
def test_gaps_and_packing_agree_with_the_netcdf_library(tmp_path, format, values, dtype, attributes):
    path = netcdf(tmp_path / "a.nc", values, dtype, format, **attributes)
    with netCDF4.Dataset(path) as file:
        expected = file["v"][:]
    values, missing = read(path)
    assert missing.any() and (missing == expected.mask).all()
    np.testing.assert_array_equal(values[~missing], expected.compressed(), strict=True)


def test_a_float64_scale_gives_float64(tmp_path):
    values, _ = read(netcdf(tmp_path / "a.nc", [2194], "i2", scale_factor=0.01))
    assert (values.dtype, values[0]) == (np.float64, 21.94)


def test_nan_and_the_declared_fill_are_both_missing(tmp_path):
    path = netcdf(tmp_path / "a.nc", [1, np.nan, 1e20, np.inf], "f4", _FillValue=1e20)
    assert read(path).missing.tolist() == [False, True, True, True]


@pytest.mark.filterwarnings("ignore:Consolidated")
@pytest.mark.parametrize("version", [2, 3])
def test_zarr_as_xarray_writes_it(tmp_path, version):
    data = xarray.Dataset({"v": ("x", np.float32([0, np.nan, 2]))}, coords={"x": [1, 2, 3]})
    data.to_zarr(tmp_path / "a.zarr", zarr_format=version, encoding={"v": {"_FillValue": -9999.0}})
    values, missing = read(tmp_path / "a.zarr")
    assert (values.tolist(), missing.tolist()) == ([0, -9999, 2], [False, True, False])


def test_grib_with_a_bitmap_and_two_kinds_of_level(tmp_path):
    with (tmp_path / "a.grib2").open("wb") as file:
        for level in ("surface", "isobaricInhPa"):
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
            values = np.arange(eccodes.codes_get_size(message, "values"), dtype=float)
            values[3] = 9999
            eccodes.codes_set_key_vals(message, {"typeOfLevel": level, "bitmapPresent": 1, "bitsPerValue": 16})
            eccodes.codes_set_values(message, values)
            eccodes.codes_write(message, file)
    for name in ("t_surface", "t_isobaricInhPa"):
        found, missing = read(tmp_path / "a.grib2", name)
        assert np.flatnonzero(missing).tolist() == [3]
        assert (found[~missing] == np.delete(values, 3)).all()
    assert [path.name for path in tmp_path.iterdir()] == ["a.grib2"]


def test_csv_columns_and_matrices(tmp_path):
    (tmp_path / "columns.csv").write_text(",site,rain\n0,north,1.5\n1,south,\n")
    (tmp_path / "matrix.csv").write_text("1,2\n3,4\n")
    assert read(tmp_path / "columns.csv").missing.tolist() == [False, True]
    assert read(tmp_path / "matrix.csv").values.tolist() == [[1, 2], [3, 4]]


def test_without_a_name_every_data_variable_is_taken():
    for name, expected in {
        "uvt_groups.nc": ["T", "U", "V", "/grp1/T", "/grp1/U", "/grp1/V"],
        "a1b_north_america.nc": ["air_temperature"],
        "era5_members.grib": ["z", "t"],
    }.items():
        path = shared(f"fields/{name}")
        with open_fields(path, ReadOptions()) as fields:
            assert sorted(field.name for field in select(fields, None, path)) == sorted(expected)


@pytest.mark.parametrize(
    "name", ["pop_ocean.nc", "storm_temperature.cdf", "ostia_sst.nc", "femm_3d.h5", "era5_members.grib"]
)
def test_a_file_cut_short_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(shared(f"fields/{name}").read_bytes()[:-1000])
    with pytest.raises(DamagedInput), open_fields(tmp_path / name, ReadOptions()):
        pass


def test_raw_binary_is_never_guessed(tmp_path):
    (tmp_path / "a_2x3.f32").write_bytes(bytes(24))
    with pytest.raises(InputError, match="--shape 2x3 --dtype f32"):
        read(tmp_path / "a_2x3.f32")
    with pytest.raises(InputError, match="has 24 bytes, but 2x2 of f32 takes 16"):
        read(tmp_path / "a_2x3.f32", shape="2x2")
