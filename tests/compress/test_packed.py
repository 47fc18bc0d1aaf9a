import io
import math
import struct
from decimal import Decimal

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from postmoore import InputError, pack, unpack
from postmoore.compress.arrays.noise import noisy_chunks
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.packed import arrays as packed_arrays
from postmoore.compress.packed.api import PackOptions
from postmoore.compress.packed.files import pack_file, unpack_file
from postmoore.compress.packed.frames import FrameReader, FrameWriter
from postmoore.compress.readers import open_fields
from postmoore.compress.synthetic.params import GenerateParams
from postmoore.compress.synthetic.patterns import generate
from support import ROOT, array_field, postmoore, rows_of, shared, sources, write

OURS = ["predictive", "predictive-fast", "abstol", "sigbits", "abstol+lz4", "sigbits+zstd"]
CHAINS = [*OURS, "sz3", "zfp", "sperr", "bitround", "pcodec", "blosc", "delta", "none", "ours", "auto"]
QUALITIES = [
    {"abs_tol": 0.3},
    {"abs_tol": 2.5, "keep_zeros": True, "keep_range": True},
    {"range_tol": 1e-3},
    {"rel_tol": 0.01},
    {"rel_tol": 0.1, "rel_finest": 0.01, "abs_tol": 3},
    {"digits": 3},
    {"digits": 8},
    {"bits": 5},
    {"abs_tol": 1e-300},
    {"lossless": True},
]


def terrain(shape=(20, 30, 40), **more):
    return generate(GenerateParams(shape=shape, frequency=2, octaves=4, **more), seed=1)


def allowed(value, span, quality):
    """The limits as the manual states them, in Python's own arithmetic."""
    limits = [0 if quality.get("lossless") else math.inf, quality.get("abs_tol", math.inf)]
    limits += [quality["range_tol"] * span] if "range_tol" in quality else []
    limits += [max(quality["rel_tol"] * abs(value), quality.get("rel_finest", 0))] if "rel_tol" in quality else []
    limits += (
        [bool(value) * 0.5 * 10.0 ** (Decimal(value).adjusted() - quality["digits"] + 1)] if "digits" in quality else []
    )
    limits += [bool(value) * math.ldexp(1, math.frexp(value)[1] - 2 - quality["bits"])] if "bits" in quality else []
    return min(limits)


def assert_kept(original, back, quality, fill=()):
    assert (back.shape, back.dtype) == (original.shape, original.dtype)
    special = ~np.isfinite(original) | np.isin(original, fill)
    assert back[special].tobytes() == original[special].tobytes()
    values, returned = original[~special].tolist(), back[~special].tolist()
    low, high = min(values, default=0), max(values, default=0)
    for value, other in zip(values, returned, strict=True):
        assert abs(other - value) <= allowed(value, high - low, quality) and other not in fill
        assert not quality.get("keep_zeros") or value != 0 or other == 0
        assert not quality.get("keep_range") or low <= other <= high


@settings(max_examples=600)
@given(
    arrays.arrays(
        st.sampled_from(["<f4", ">f4", "<f8", "f2", "i1", "u2", "i4", "i8", "u8"]),
        arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=6),
    ),
    st.sampled_from(CHAINS),
    st.sampled_from(QUALITIES),
)
def test_any_array_keeps_any_quality(array, codec, quality):
    assert_kept(array, unpack(pack(array, codec=codec, fill=1, **quality)), quality, fill=[1])


@pytest.mark.parametrize("codec", CHAINS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_fields_with_gaps_keep_every_quality(codec, dtype):
    array = terrain((10, 12, 14), min=-30).astype(dtype)
    array[:, :4, :5], array[3, 8:] = -99, 0
    if dtype != "i2":
        array[5, 5, :3] = np.nan, np.inf, -np.inf
    for quality in QUALITIES:
        assert_kept(array, unpack(pack(array, codec=codec, fill=-99, **quality)), quality, fill=[-99])


@pytest.mark.parametrize("codec", ["auto", *OURS[:4], "zfp", "sz3"])
@pytest.mark.parametrize(
    ("array", "quality"),
    [
        (np.float32([1e8, 0.001, 2.5, 0.3]), {"abs_tol": 1e-4}),
        (np.round(116 + np.random.default_rng(1).random(5000), 6), {"abs_tol": 1e-5}),
        (np.random.default_rng(1).uniform(-37, 34, (12,) * 4).astype("f4"), {"abs_tol": 1e-6}),
        (np.float32([5.3, 6.2, 7.3, np.nan]), {"digits": 4}),
        (np.random.default_rng(1).lognormal(0, 3, 500).astype("f4"), {"digits": 7}),
        (np.random.default_rng(1).lognormal(0, 3, 500).astype("f4"), {"digits": 9}),
        (np.float32(np.arange(500) * 1e-45), {"rel_tol": 0.01}),
        (np.geomspace(1e-300, 1e300, 500), {"rel_tol": 0.01}),
    ],
)
def test_cases_that_break_other_codecs(codec, array, quality):
    assert_kept(array, unpack(pack(array, codec=codec, **quality)), quality)


@pytest.mark.parametrize("codec", ["predictive", "predictive-fast", "sz3", "zfp", "sperr", "abstol"])
def test_gaps_do_not_spoil_the_factor(codec):
    whole = terrain((30, 60, 60))
    holed = np.where(whole[:1] > 65, np.float32(9.96921e36), whole)
    assert len(pack(holed, abs_tol=0.01, fill=9.96921e36, codec=codec)) < 1.3 * len(
        pack(whole, abs_tol=0.01, codec=codec)
    )


def test_abstol_gives_the_papers_size_fraction():
    values = generate(GenerateParams(pattern="random", shape=(50, 50, 50)), seed=1)
    assert len(pack(values, abs_tol=1, codec="abstol")) / values.nbytes == pytest.approx(0.19, abs=0.003)


@pytest.mark.parametrize("codec", ["auto", "abstol", "sigbits+lz4", "zfp"])
def test_threads_change_no_byte(codec, monkeypatch):
    monkeypatch.setattr(packed_arrays, "CHUNK_POINTS", 2500)
    data = pack(terrain(), abs_tol=0.1, codec=codec)
    assert pack(terrain(), abs_tol=0.1, codec=codec, threads=3) == data
    assert_kept(terrain(), unpack(data, threads=3), {"abs_tol": 0.1})


def test_every_cut_and_every_changed_byte_is_refused():
    data = pack(terrain((6, 7, 8)), abs_tol=0.1)
    changed = [data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] for at in range(len(data))]
    for damaged in [*changed, *(data[:at] for at in range(len(data))), data + b"x"]:
        with pytest.raises(InputError):
            unpack(damaged)


@settings(max_examples=500)
@given(st.sampled_from(OURS), st.lists(st.tuples(st.integers(1, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_forged_chunk_with_a_right_checksum_never_crashes(codec, changes):
    original = np.where(terrain((6, 7, 8)) > 80, np.nan, terrain((6, 7, 8)))
    reader, forged = FrameReader(memoryview(pack(original, rel_tol=0.01, codec=codec))), io.BytesIO()
    writer = FrameWriter(forged.write)
    writer.json(reader.json())
    chunk = reader.frame().copy()
    for at, byte in changes:
        chunk[at % chunk.size or 1] = byte
    writer.frame([chunk.tobytes()])
    try:
        assert unpack(forged.getvalue()).shape == original.shape
    except InputError as error:
        assert "does not decode" in str(error)


@pytest.mark.parametrize("path", sorted((ROOT / "tests/golden/packed-1").glob("*.pmz")), ids=lambda path: path.stem)
def test_version_1_streams_decode_to_the_same_bits(path):
    with np.load(path.with_name("expected.npz")) as expected:
        assert unpack(path.read_bytes()).tobytes() == expected[path.stem].tobytes()


def test_abstol_decodes_by_the_specification_alone():
    data = pack(np.float32(np.arange(256) % 37), abs_tol=1, codec="abstol")
    chunk = data[13 + struct.unpack_from("<I", data, 5)[0] + 4 :]
    width, low, step = struct.unpack_from("<Bfd", chunk, 7)
    words = np.frombuffer(chunk, "<u4", 8 * width, 20).reshape(width, 8)
    lanes = [int.from_bytes(words[:, lane].tobytes(), "little") for lane in range(8)]
    codes = [lanes[at % 8] >> (at // 8 * width) & (1 << width) - 1 for at in range(256)]
    assert np.float32([low + code * step for code in codes]).tolist() == unpack(data).tolist()


@pytest.mark.parametrize("source", sources("fields"))
def test_every_real_file_comes_back_with_its_variables_and_attributes(source, tmp_path):
    path = shared(f"fields/{source['file']}")
    options = ReadOptions(shape=source["shape"]) if path.suffix == ".f32" else ReadOptions()
    back = tmp_path / f"back{path.suffix.replace('.grib', '.nc')}"
    packing = PackOptions(range_tol=1e-3, keep_zeros=True, codec="predictive").packing()
    pack_file(path, tmp_path / "a.pmz", packing, options, None)
    unpack_file(tmp_path / "a.pmz", back, threads=2)
    assert (tmp_path / "a.pmz").stat().st_size < path.stat().st_size
    with open_fields(path, options) as before, open_fields(back, options) as after:
        assert before.keys() == after.keys()
        for name, field in before.items():
            assert (after[name].dimensions, after[name].raw_dtype) == (field.dimensions, field.raw_dtype)
            np.testing.assert_equal(dict(after[name].attributes), dict(field.attributes))
            (values, missing), returned = field.read_all(), after[name].read_all()
            assert (returned.missing == missing).all()
            valid = values[~missing].astype("f8")
            assert (abs(returned.values[~missing] - valid) <= (1e-3 * np.ptp(valid) if field.is_data else 0)).all()


def test_scaled_values_never_come_out_bare(tmp_path):
    pack_file(
        shared("fields/era5_packed.nc"), tmp_path / "a.pmz", PackOptions(abs_tol=0.1).packing(), ReadOptions(), "t2m"
    )
    with pytest.raises(InputError, match="scale and offset"):
        unpack_file(tmp_path / "a.pmz", tmp_path / "a.npy", 1)


def test_structure_survives_in_each_format(tmp_path):
    data = xarray.Dataset(
        {"v": (("t", "x"), terrain((9, 30)), {"units": "K"}), "site": ("t", list("abcdefghi"))}, attrs={"by": "é"}
    )
    data.to_netcdf(tmp_path / "a.nc", unlimited_dims="t")
    data.to_zarr(tmp_path / "a.zarr", zarr_format=2)
    for name in ("a.nc", "a.zarr"):
        postmoore("compress", "pack", name, "p.pmz", "--abs-tol", "0.1", cwd=tmp_path)
        postmoore("compress", "unpack", "p.pmz", f"b{name}", cwd=tmp_path)
        back = xarray.open_dataset(tmp_path / f"b{name}")
        xarray.testing.assert_identical(back.assign(v=back.v.copy(data=data.v)), data)
        assert 0 < abs(back.v - data.v).max() <= 0.1
    assert netCDF4.Dataset(tmp_path / "ba.nc").dimensions["t"].isunlimited()
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["g/v"], file["x"], file["link"] = terrain((9, 30)), np.arange(30.0), h5py.SoftLink("/g/v")
        file["g/v"].dims[1].attach_scale(file["x"])
        file["g"].attrs["name"] = "text"
    pack_file(tmp_path / "a.h5", tmp_path / "p.pmz", PackOptions(digits=2).packing(), ReadOptions(), None)
    unpack_file(tmp_path / "p.pmz", tmp_path / "b.h5", 1)
    with h5py.File(tmp_path / "b.h5") as file:
        assert (file["link"].dims[1][0][-1], file["g"].attrs["name"]) == (29, "text")


def test_raw_fortran_and_csv_come_back_as_they_were(tmp_path):
    (tmp_path / "a.bin").write_bytes(terrain((3, 4)).astype(">f4").tobytes("F"))
    write(tmp_path / "a.csv", "rain,snow\n0.1,2\n3.5,4.25\n")
    raw = ReadOptions(shape="3x4", dtype="f32", byte_order="big", order="f")
    for name, options in {"a.csv": ReadOptions(), "a.bin": raw}.items():
        pack_file(tmp_path / name, tmp_path / "p.pmz", PackOptions(lossless=True).packing(), options, None)
        unpack_file(tmp_path / "p.pmz", tmp_path / f"b{name}", 1)
        assert (tmp_path / f"b{name}").read_bytes() == (tmp_path / name).read_bytes()
    unpack_file(tmp_path / "p.pmz", tmp_path / "b.npy", 1)
    assert (np.load(tmp_path / "b.npy") == terrain((3, 4))).all()


TABLE = ',site,date,v (m/s),t\n0,Oslo,01.02.2020,1.5,-0\n1,"Å, Lofoten",02.02.2020,nan,280.25\n'


@pytest.mark.parametrize(("text", "variable"), [(TABLE, None), (TABLE, "t"), ("north,1,2.5\nsouth,3,4\n", None)])
def test_a_table_keeps_all_its_columns(tmp_path, text, variable):
    source = write(tmp_path / "a.csv", text)
    pack_file(source, tmp_path / "p.pmz", PackOptions(lossless=True).packing(), ReadOptions(), variable)
    unpack_file(tmp_path / "p.pmz", tmp_path / "b.csv", 1)
    assert (tmp_path / "b.csv").read_text() == text


def test_version_1_of_a_table_still_opens(tmp_path):
    unpack_file(ROOT / "tests" / "golden" / "packed-table-1.pmz", tmp_path / "a.csv", 1)
    assert (tmp_path / "a.csv").read_text() == TABLE


def test_noise_changes_one_column_of_a_table(tmp_path):
    write(tmp_path / "a.csv", TABLE)
    postmoore("compress", "noise", "a.csv", "b.csv", "--var", "t", "--abs-tol", "0.1", cwd=tmp_path)
    rest, _, value = (tmp_path / "b.csv").read_text().splitlines()[2].rpartition(",")
    assert rest == '1,"Å, Lofoten",02.02.2020,nan' and 0 < abs(float(value) - 280.25) <= 0.1


@pytest.mark.filterwarnings("ignore:.*(not part in the Zarr format 3|not in the Zarr version 3)")
@pytest.mark.parametrize(
    ("name", "encoding", "options"),
    [
        ("a.nc", {"least_significant_digit": 1}, {}),
        ("a.nc", {"significant_digits": 3, "quantize_mode": "BitGroom"}, {}),
        ("a.nc", {"significant_digits": 9, "quantize_mode": "BitRound"}, {}),
        ("a.zarr", {"filters": [numcodecs.BitRound(9)]}, {"zarr_format": 2}),
        ("a.zarr", {"filters": [{"name": "numcodecs.bitround", "configuration": {"keepbits": 9}}]}, {"zarr_format": 3}),
    ],
)
def test_the_files_own_rounding_is_not_done_again(tmp_path, name, encoding, options):
    data = xarray.Dataset({"v": (("y", "x"), 250 + terrain((30, 40)))})
    (data.to_zarr if options else data.to_netcdf)(tmp_path / name, encoding={"v": encoding}, **options)
    packing = PackOptions(abs_tol=0.3, codec="abstol").packing()
    pack_file(tmp_path / name, tmp_path / "p.pmz", packing, ReadOptions(), None)
    unpack_file(tmp_path / "p.pmz", tmp_path / f"b{name}", 1)
    old, new = (xarray.load_dataset(tmp_path / file_name).v for file_name in (name, f"b{name}"))
    assert 0 < abs(new - old).max() <= 0.3 and (new.attrs, new.dims) == (old.attrs, old.dims)
    assert new.encoding.get("least_significant_digit") == encoding.get("least_significant_digit")


def test_auto_says_why_and_meets_the_speed_of_a_target(tmp_path):
    postmoore("compress", "generate", "--shape", "20x40x40", "-o", tmp_path / "a.npy")
    write(tmp_path / "fast.yaml", "storage: {write_bandwidth: 500MB/s}")
    command = [
        "compress",
        "pack",
        "a.npy",
        "a.pmz",
        "--range-tol",
        "1e-3",
        "--speeds",
        ROOT / "configs/codec-speeds.json",
    ]
    (free,) = rows_of(*command, cwd=tmp_path)
    (fast,) = rows_of(*command, "--min-speed", "2x storage", "--target", "fast", cwd=tmp_path)
    assert free["packed_bytes"] < fast["packed_bytes"] and fast["codec"].startswith("abstol")
    assert "are below 1 GB/s" in fast["why"]
    (tmp_path / "a.pmz").write_bytes((tmp_path / "a.pmz").read_bytes()[:-9])
    assert "cut short" in postmoore("compress", "unpack", "a.pmz", "b.npy", cwd=tmp_path, status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "a.pmz", "fast.yaml"]


def test_noise_fills_its_limit_and_leaves_gaps_alone(tmp_path):
    original = np.where(terrain() > 80, np.nan, terrain())
    np.save(tmp_path / "a.npy", original)
    postmoore("compress", "noise", "a.npy", "b.npy", "--rel-tol", "1%", cwd=tmp_path)
    assert_kept(original, noisy := np.load(tmp_path / "b.npy"), {"rel_tol": 0.01})
    assert np.nanstd((noisy - original)[original > 1] / original[original > 1]) == pytest.approx(
        0.01 / 3**0.5, rel=0.05
    )


def test_mutators_repeat_and_interpolate():
    blocks = generate(GenerateParams(pattern="random", shape=(4, 5), block=2), seed=1)
    assert len(np.unique(blocks)) == 6 and (blocks[:2, :2] == blocks[0, 0]).all()
    line = generate(GenerateParams(pattern="random", shape=(9,), interpolate=4, dtype="f64"), seed=1)
    assert line == pytest.approx(np.interp(range(9), [0, 4, 8], line[::4]))


@pytest.mark.parametrize("order", "CF")
def test_it_is_a_numcodecs_and_a_zarr_codec(tmp_path, order):
    two = {"zarr_format": 2, "order": order, "compressors": numcodecs.get_codec({"id": "postmoore", "abs_tol": 0.1})}
    three = {"serializer": {"name": "postmoore", "configuration": {"abs_tol": 0.1}}, "compressors": None}
    for name, options in {"2": two, "3": three}.items():
        zarr.create_array(tmp_path / name, data=terrain(), chunks=(10, 20, 40), **options)
        assert 0.05 < abs(zarr.open_array(tmp_path / name)[...] - terrain()).max() <= 0.1


def test_noise_on_a_packed_variable_fills_each_points_own_limit():
    stored = np.tile(np.arange(-1000, 30000, dtype="i2"), 2)
    field = array_field(stored, "x", scale_factor=np.float64(0.01), _FillValue=np.int16(29990))
    ((_, noisy),) = noisy_chunks(field, Quality(rel_tol=0.01), np.random.default_rng(0))
    assert (abs(noisy * 0.01 - stored * 0.01) <= 0.01 * abs(stored * 0.01)).all()
    assert ((noisy == 29990) == (stored == 29990)).all()
    assert np.std((noisy / stored.clip(1) - 1)[stored > 3000]) == pytest.approx(0.01 / 3**0.5, rel=0.05)
