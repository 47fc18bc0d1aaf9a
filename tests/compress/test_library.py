"""The C library from C, Fortran and the small wheel, and as a filter in each program that reads HDF5."""

import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from postmoore import InputError, hdf5, pack, unpack
from support import BIN, ROOT, postmoore

EXAMPLES = ROOT / "tools/native/c/examples"
GOLDEN = ROOT / "tests/golden"
STEPS, ROWS, COLUMNS = np.indices((7, 37, 49))
FIELD = np.float32(280 + 9 * np.sin(COLUMNS / 9 + STEPS / 3) * np.cos(ROWS / 7) + np.sin(COLUMNS * ROWS) / 20)
MISSING = np.float32(-999.9)
HOLED = np.where((ROWS < 9) & (COLUMNS < 12), MISSING, FIELD)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    rows = postmoore("compress", "paths", "--prefix", tmp_path_factory.mktemp("prefix"), "--format", "csv").stdout
    return dict(row.split(",") for row in rows.splitlines())


@pytest.fixture(scope="module")
def library(paths):
    loaded = ctypes.CDLL(f"{paths['lib']}/libpostmoore.so")
    loaded.postmoore_message.restype = ctypes.c_char_p
    return loaded


def shell(script, folder, **variables):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pack_in_c(library, values, options):
    start, size, shape = ctypes.c_void_p(), ctypes.c_size_t(), (ctypes.c_size_t * values.ndim)(*values.shape)
    code = 100 * ("iuf".index(values.dtype.kind) + 1) + values.itemsize
    ends = ctypes.byref(start), ctypes.byref(size)
    if status := library.postmoore_pack(values.tobytes(), code, values.ndim, shape, options.encode(), *ends):
        return status, library.postmoore_message().decode()
    packed = ctypes.string_at(start, size.value)
    library.postmoore_free(start)
    return packed


def unpack_in_c(library, data, like):
    out, code = np.empty_like(like), 100 * ("iuf".index(like.dtype.kind) + 1) + like.itemsize
    sizes = ctypes.c_size_t(len(data)), ctypes.c_size_t(out.size)
    status = library.postmoore_unpack(data, sizes[0], ctypes.c_void_p(out.ctypes.data), code, sizes[1])
    return (status, library.postmoore_message().decode()) if status else out


@pytest.mark.parametrize(
    "script",
    [
        f"cc -Wall -Werror {EXAMPLES}/wave.c $(pkg-config --cflags --libs postmoore) -lm; ./a.out",
        f"gfortran $(pkg-config --variable=fortran postmoore) {EXAMPLES}/wave.f90 $(pkg-config --libs postmoore)\n"
        "./a.out | grep 'Refused: abs_tol must be a number above 0'",
        f'cmake {EXAMPLES} -Dpostmoore_DIR="$CMAKE_FOLDER"; make; ./wave_c; ./wave_fortran',
    ],
    ids=["C", "Fortran", "CMake"],
)
def test_each_example_writes_what_python_reads(paths, tmp_path, script):
    shell(script, tmp_path, PKG_CONFIG_PATH=paths["pkg-config"], CMAKE_FOLDER=paths["cmake"])
    y, x = np.indices((48, 64))
    assert 0.005 < abs(unpack((tmp_path / "wave.pmz").read_bytes()) - 30 * np.sin(x / 9) * np.cos(y / 7)).max() < 0.0101


@given(
    arrays.arrays(st.sampled_from(["f4", "f8", "f2", "i2", "u8"]), arrays.array_shapes(min_dims=0, min_side=0))
    | st.sampled_from([HOLED, np.tile(FIELD, (3, 2, 1)).astype("f8"), HOLED.astype("i4")]),
    st.sampled_from(["ours", "predictive", "predictive-fast", "abstol+lz4", "sigbits+zstd", "delta"]),
    st.sampled_from([{"abs_tol": 1.5}, {"range_tol": 1e-3, "keep_range": True}, {"digits": 3}, {"lossless": True}]),
)
def test_c_and_python_write_and_read_the_same_bytes(library, values, codec, quality):
    options = quality | {"codec": codec, "fill": -999.9}
    data = pack(values, **options)
    assert pack_in_c(library, values, " ".join(f"{name}={value}" for name, value in options.items())) == data
    assert unpack_in_c(library, data, values).tobytes() == unpack(data).tobytes()


def test_c_names_what_it_refuses(library):
    assert "'abs_toll' is no option" in pack_in_c(library, FIELD, "abs_toll=1")[1]
    assert "no quality" in pack_in_c(library, FIELD, "keep_zeros")[1]
    assert "given twice" in pack_in_c(library, FIELD, "bits=3 bits=9")[1]
    assert pack_in_c(library, FIELD, " ABS-TOL = 1d-2, ") == pack(FIELD, abs_tol=0.01, codec="ours")
    for status, message in (
        pack_in_c(library, FIELD, "abs_tol=1 codec=sz3"),
        unpack_in_c(library, pack(FIELD, abs_tol=0.1, codec="sz3"), FIELD),
    ):
        assert status == 3 and "the codec sz3" in message
    data = pack(FIELD, abs_tol=0.1, codec="ours")
    assert unpack_in_c(library, data[:-1], FIELD) == (2, "the data is damaged: it is cut short")
    assert unpack_in_c(library, data, FIELD[0])[0] == unpack_in_c(library, data, FIELD.astype("i4"))[0] == 1
    assert library.postmoore_pack(None, 304, 0, None, None, None, None) == 1


def test_each_thread_has_its_own_result_and_message(library):
    options = [f"abs_tol={0.01 * number if number % 2 else -number}" for number in range(1, 40)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda words: pack_in_c(library, FIELD, words), options))
    assert together == [pack_in_c(library, FIELD, words) for words in options]


def test_c_reads_version_1_of_our_codecs(library):
    with np.load(GOLDEN / "packed-1/expected.npz") as expected:
        names = [name for name in expected if any(ours in name for ours in ("predictive", "abstol", "sigbits"))]
        for name in names:
            values = expected[name].astype(expected[name].dtype.newbyteorder("="))
            data = (GOLDEN / f"packed-1/{name}.pmz").read_bytes()
            assert unpack_in_c(library, data, values).tobytes() == values.tobytes()
    assert len(names) >= 3


@pytest.mark.parametrize("codec", ["predictive-fast", "delta"])
def test_the_stored_streams_of_later_codecs_decode_to_the_same_bits(codec):
    expected = np.load(GOLDEN / "packed-later-1.npz")[codec]
    assert unpack((GOLDEN / f"packed-{codec}-1.pmz").read_bytes()).tobytes() == expected.tobytes()


def test_a_stored_dataset_decodes_to_the_same_bits():
    hdf5()
    with h5py.File(GOLDEN / "filter-1.h5") as file:
        assert file["t"][...].tobytes() == np.load(GOLDEN / "packed-later-1.npz")["filter"].tobytes()


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<i2"])
def test_the_bound_holds_at_edges_and_after_each_rewrite(tmp_path, dtype, shuffle):
    values, bound = (HOLED * 10).astype(dtype), 1.3
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        options = {"chunks": (4, 20, 30), "fillvalue": values.min(), "shuffle": shuffle, **hdf5(abs_tol=bound)}
        dataset = file.create_dataset("t", values.shape, dtype, **options)
        for row in [*range(0, 36, 2), *range(1, 36, 2), 5, 5]:
            dataset[:, row] = values[:, row]
        back, size = dataset[...], dataset.id.get_storage_size()
    assert 0.5 < abs(back[:, :36].astype("f8") - values[:, :36]).max() <= bound and size < values.size
    assert (back[HOLED == MISSING] == values.min()).all() and (back[:, 36] == values.min()).all()


def test_the_filter_and_zarr_write_the_same_bytes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("t", data=HOLED, chunks=HOLED.shape, **hdf5(abs_tol=0.01))
        chunk = dataset.id.read_direct_chunk((0, 0, 0))[1]
    assert chunk == numcodecs.get_codec({"id": "postmoore", "abs_tol": 0.01}).encode(HOLED)


@pytest.mark.parametrize("quality", [{"abs_tol": 0.3}, {"bits": 9}], ids=str)
def test_a_mark_that_nobody_declared_is_kept(quality):
    codec = numcodecs.get_codec({"id": "postmoore"} | quality)
    assert ((codec.decode(codec.encode(HOLED)) == MISSING) == (HOLED == MISSING)).all()


def test_the_filter_says_what_it_cannot_do(tmp_path):
    with pytest.raises(InputError, match="the codec zfp"):
        hdf5(abs_tol=1, codec="zfp")
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        with pytest.raises(ValueError, match="integers and floats"):
            file.create_dataset("c", data=FIELD * 1j, **hdf5(abs_tol=1))
        dataset = file.create_dataset("t", data=FIELD, chunks=FIELD.shape, **hdf5(abs_tol=1))
        dataset.id.write_direct_chunk((0, 0, 0), dataset.id.read_direct_chunk((0, 0, 0))[1][:-2])
        with pytest.raises(OSError, match="filter returned failure"):
            dataset[...]


def test_programs_without_python_write_and_read(paths, tmp_path):
    data = xarray.Dataset({"t": (("time", "lat", "lon"), HOLED)}, {"lat": np.arange(37.0), "lon": np.arange(49.0)})
    data.to_netcdf(tmp_path / "a.nc", encoding={"t": {"_FillValue": MISSING}})
    script = f"""
        nccopy -F "t,$({BIN}/postmoore compress filter --abs-tol 0.01)" a.nc nccopy.nc
        h5repack -l t:CHUNK=4x20x30 -f "t:$({BIN}/postmoore compress filter --abs-tol 0.01 --h5repack)" a.nc h5repack.nc
        nccopy -c time/2,lat/30,lon/30 nccopy.nc rechunked.nc
        nccopy -F none h5repack.nc plain.nc
        cdo -s -f nc4 copy nccopy.nc cdo.nc
        h5dump -d t -b LE -o t.bin nccopy.nc
        ncdump -v t h5repack.nc"""
    assert "_, _, _" in shell(script, tmp_path, HDF5_PLUGIN_PATH=paths["plugin"])
    hdf5()
    for name in ("nccopy", "h5repack", "rechunked", "plain", "cdo"):
        with netCDF4.Dataset(tmp_path / f"{name}.nc") as file:
            back = file["t"][...]
        assert (back.mask == (HOLED == MISSING)).all() and 0.005 < abs(back.astype("f8") - HOLED).max() <= 0.01, name
        with h5py.File(tmp_path / f"{name}.nc") as file:
            assert (file["t"].id.get_storage_size() < HOLED.nbytes / 4) == (name not in ("plain", "cdo")), name
    assert abs(np.fromfile(tmp_path / "t.bin", "<f4").astype("f8") - HOLED.ravel()).max() <= 0.01
    # A process that has the plugin, and never imports postmoore.
    read = "import xarray; print(float(xarray.open_dataset('nccopy.nc').t.min()))"
    least = shell(f'{sys.executable} -c "{read}"', tmp_path, HDF5_PLUGIN_PATH=paths["plugin"])
    assert float(least) == pytest.approx(HOLED[HOLED > 0].min(), abs=0.01)


def test_netcdf4_writes_into_a_variable_that_has_the_filter(tmp_path):
    with h5py.File(tmp_path / "a.nc", "w", track_order=True) as file:
        file.create_dataset("t", FIELD.shape, "f4", chunks=(7, 20, 49), **hdf5(abs_tol=0.01))
    with netCDF4.Dataset(tmp_path / "a.nc", "r+") as file:
        file["t"][...] = FIELD
    assert 0.005 < abs(xarray.load_dataset(tmp_path / "a.nc").t.astype("f8") - FIELD).max() <= 0.01


SMALL = """
import sys, warnings
if sys.argv[1] == "alone":
    sys.modules["postmoore"] = None
import h5py, numpy as np, postmoore_codecs, zarr
from postmoore_codecs.zarr2 import PackedCodec
from postmoore_codecs.zarr3 import PackedSerializer
warnings.simplefilter("error")
values = np.load("a.npy")
three = zarr.create_array(f"{sys.argv[1]}.zarr", data=values, compressors=None,
                          serializer={"name": "postmoore", "configuration": {"abs_tol": 0.1}})
two = PackedCodec(abs_tol=0.1)
with h5py.File(f"{sys.argv[1]}.h5", "w", rdcc_nbytes=0) as file:
    dataset = file.create_dataset("t", data=values, **postmoore_codecs.hdf5(abs_tol=0.1))
    for back in (three[...], two.decode(two.encode(values)), dataset[...]):
        assert 0.05 < abs(back - values).max() <= 0.1
print(PackedSerializer.__module__, postmoore_codecs.pack(values, abs_tol=0.1, fill=[1, 2]).hex())
"""


def test_the_small_wheel_works_alone_and_beside_the_whole_package(tmp_path):
    shell(f"make -C {ROOT} -o setup wheel-codecs BIN={BIN} DIST={tmp_path}", tmp_path, XDG_DATA_HOME=str(tmp_path))
    (wheel,) = tmp_path.glob("postmoore_codecs-*-linux_*.whl")
    shell(f"{sys.executable} -m zipfile -e {wheel} site", tmp_path)
    (about,) = tmp_path.glob("site/*.dist-info/METADATA")
    assert [line for line in about.read_text().splitlines() if "Requires-Dist" in line] == [
        "Requires-Dist: numpy>=1.24"
    ]
    np.save(tmp_path / "a.npy", FIELD)
    (tmp_path / "use.py").write_text(SMALL)
    site = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    module, data = shell(f"{sys.executable} use.py beside", tmp_path, PYTHONPATH=site).split()
    assert module == "postmoore.compress.packed.zarr_codec"
    assert bytes.fromhex(data) == pack(FIELD, abs_tol=0.1, fill=[1, 2], codec="ours")
    # A distribution of the same name that comes first hides the whole package's entry points.
    (tmp_path / "site/postmoore-0.dist-info").mkdir()
    (tmp_path / "site/postmoore-0.dist-info/METADATA").write_text("Name: postmoore\nVersion: 0\n")
    assert shell(f"{sys.executable} use.py alone", tmp_path, PYTHONPATH=site).split() == [
        "postmoore_codecs.zarr3",
        data,
    ]
