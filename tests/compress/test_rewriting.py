"""A Zarr chunk keeps its bound however often it is written."""

import numcodecs
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from postmoore import unpack
from support import ROOT

QUALITIES = [
    {"abs_tol": 0.028},
    {"abs_tol": 3, "keep_zeros": True, "keep_range": True},
    {"abs_tol": 1e-5},
    {"range_tol": 0.01},
    {"range_tol": 0.2, "abs_tol": 5},
    {"rel_tol": 0.01},
    {"rel_tol": 0.3, "rel_finest": 0.5},
    {"digits": 2},
    {"bits": 4, "abs_tol": 0.7},
    {"digits": 1, "range_tol": 0.1},
]


def assert_within(values, back, quality):
    values, back = values.astype("f8"), back.astype("f8")
    assert (np.isnan(back) == np.isnan(values)).all()
    values, back = values[~np.isnan(values)], back[~np.isnan(values)]
    error, size = abs(back - values), abs(values)
    assert (error <= quality.get("abs_tol", np.inf)).all()
    if "range_tol" in quality and values.size:
        assert (error <= quality["range_tol"] * np.ptp(values)).all()
    if "rel_tol" in quality:
        assert (error <= np.maximum(quality["rel_tol"] * size, quality.get("rel_finest", 0))).all()
    with np.errstate(divide="ignore"):
        if "digits" in quality:
            assert (error <= 0.5 * 10 ** (np.floor(np.log10(size)) + 1 - quality["digits"])).all()
        if "bits" in quality:
            assert (error <= 2 ** (np.floor(np.log2(size)) - 1 - quality["bits"])).all()
    if quality.get("keep_range") and values.size:
        assert values.min() <= back.min() and back.max() <= values.max()
    assert (back[values == 0] == 0).all()


@pytest.mark.parametrize("quality", QUALITIES, ids=str)
@given(
    st.one_of(
        arrays.arrays("f4", (6, 12), elements=st.floats(-1024, 1024, width=32) | st.just(np.nan)),
        arrays.arrays(">f8", (6, 12), elements=st.floats(250, 300)),
        arrays.arrays("i2", (6, 12)),
    ),
    st.sampled_from(["auto", "predictive", "predictive-fast", "sz3", "zfp+zstd", "abstol", "bitround", "zstd"]),
)
def test_rows_added_one_by_one_keep_the_bound(quality, values, name):
    codec, chunk = numcodecs.get_codec({"id": "postmoore", "codec": name} | quality), np.zeros_like(values)
    for row in [*range(len(values)), 0, 0]:
        chunk[row] = values[row]
        chunk = codec.decode(codec.encode(chunk))
    assert_within(values, chunk, quality)


@pytest.mark.filterwarnings("ignore:Consolidated")
@pytest.mark.parametrize("version", [2, 3])
def test_xarray_appends_steps_to_one_chunk(tmp_path, version):
    values = np.float32(280 + np.random.default_rng(0).normal(0, 0.02, (12, 30, 40)).cumsum(1).cumsum(2))
    two = {"compressors": [numcodecs.get_codec({"id": "postmoore", "abs_tol": 0.028})]}
    three = {"serializer": {"name": "postmoore", "configuration": {"abs_tol": 0.028}}, "compressors": None}
    data, encoding = xarray.Dataset({"t": (("time", "y", "x"), values)}), two if version == 2 else three
    data.isel(time=[0]).to_zarr(tmp_path, zarr_format=version, encoding={"t": encoding | {"chunks": values.shape}})
    for step in range(1, len(values)):
        data.isel(time=[step]).to_zarr(tmp_path, append_dim="time")
    array = zarr.open_array(tmp_path / "t")
    assert 0.02 < abs(array[...].astype("f8") - values).max() <= 0.028
    assert array.nbytes_stored() < values.nbytes / 8


def test_a_stored_chunk_on_a_grid_decodes_to_the_same_bits():
    expected = np.float32(np.rint(40 * np.sin(np.arange(600) / 50)) * 0.25).reshape(20, 30)
    expected[3, 4] = np.nan
    np.testing.assert_array_equal(unpack((ROOT / "tests/golden/packed-grid-1.pmz").read_bytes()), expected, strict=True)
