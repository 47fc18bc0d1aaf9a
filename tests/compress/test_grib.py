"""GRIB through `pack --lossless` and `unpack`, against what ecCodes sees."""

from collections import Counter

import eccodes
import netCDF4
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.packed.api import PackOptions
from postmoore.compress.packed.files import pack_file, unpack_file
from postmoore.compress.readers import open_fields
from support import run_here

RAIN = {"centre": 7, "productDefinitionTemplateNumber": 8, "parameterCategory": 1, "parameterNumber": 8}
RAIN |= {"typeOfStatisticalProcessing": 1}


def grid(west=10, north=44, by_columns=0, westward=0, northward=0):
    longitudes, latitudes = (
        [west % 360, (west + 3) % 360][:: 1 - 2 * westward],
        [north, north - 2][:: 1 - 2 * northward],
    )
    keys = {"Ni": 4, "Nj": 3, "iDirectionIncrementInDegrees": 1, "jDirectionIncrementInDegrees": 1}
    keys |= {"jPointsAreConsecutive": by_columns, "iScansNegatively": westward, "jScansPositively": northward}
    for end, longitude, latitude in zip(("First", "Last"), longitudes, latitudes, strict=True):
        keys |= {f"longitudeOf{end}GridPointInDegrees": longitude, f"latitudeOf{end}GridPointInDegrees": latitude}
    return keys


def message(first, sample="regular_ll_sfc_grib2", **keys):
    """Its values count up from `first`."""
    handle = eccodes.codes_grib_new_from_samples(sample)
    for key, value in (grid() | {"bitsPerValue": 16} | keys if "regular" in sample else keys).items():
        eccodes.codes_set(handle, key, value)
    size = eccodes.codes_get(handle, "Nx") * eccodes.codes_get(handle, "Ny")
    eccodes.codes_set_values(handle, first + np.arange(float(size)))
    return eccodes.codes_get_message(handle)


def seen_by_eccodes(messages):
    """Each value with its level, step, latitude and longitude."""
    points = Counter()
    for each in messages:
        handle = eccodes.codes_new_from_message(each)
        place = [eccodes.codes_get(handle, key, float) for key in ("level", "endStep")]
        triples = eccodes.codes_get_array(handle, "latLonValues").reshape(-1, 3)
        points.update((value, *place, round(lat, 6), round(lon % 360, 6)) for lat, lon, value in triples)
    return points


def seen_in_netcdf(path):
    points = Counter()
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        for variable in file.get_variables_by_attributes(GRIB_paramId=lambda value: value is not None):

            def spread(start, variable=variable):
                (coordinate,) = (file[name] for name in variable.coordinates.split() if name.startswith(start))
                shape = [
                    n if axis in coordinate.dimensions else 1
                    for axis, n in zip(variable.dimensions, variable.shape)  # noqa: B905
                ]
                assert set(coordinate.dimensions) <= set(variable.dimensions)
                return np.broadcast_to(np.reshape(coordinate[...], shape), variable.shape).ravel()

            columns = map(spread, (variable.GRIB_typeOfLevel, "step", "latitude", "longitude"))
            for value, level, step, lat, lon in zip(variable[...].ravel(), *columns, strict=True):
                points.update([(value, level, step, round(lat, 6), round(lon % 360, 6))] * (not np.isnan(value)))
    return points


def round_trip(tmp_path, messages):
    (tmp_path / "a.grib").write_bytes(b"".join(messages))
    packing = PackOptions(lossless=True, codec="zstd").packing()
    rows = pack_file(tmp_path / "a.grib", tmp_path / "a.pmz", packing, ReadOptions(), None)
    unpack_file(tmp_path / "a.pmz", tmp_path / "a.nc", 1)
    assert seen_in_netcdf(tmp_path / "a.nc") == seen_by_eccodes(dict.fromkeys(messages))
    return [row["variable"] for row in rows]


KINDS = st.one_of(
    st.fixed_dictionaries({"parameterCategory": st.just(2), "parameterNumber": st.sampled_from([2, 3])}),
    st.fixed_dictionaries({"parameterCategory": st.just(16), "parameterNumber": st.sampled_from([241, 242])}),
    st.sampled_from(["0-6", "3-6", "0-9"]).map(lambda hours: RAIN | {"stepRange": hours}),
    st.fixed_dictionaries({"step": st.sampled_from([0, 12]), "generatingProcessIdentifier": st.integers(1, 2)}),
)
LEVELS = st.sampled_from([(100, 700), (100, 400), (100, 250), (103, 3), (103, 30)])
GRIDS = st.builds(grid, st.sampled_from([10, -2]), st.sampled_from([44, 1]), *[st.integers(0, 1)] * 3)


@settings(max_examples=12)
@given(st.lists(st.tuples(KINDS, LEVELS, st.integers(0, 1), st.integers(0, 2)), min_size=1, max_size=7), GRIDS, GRIDS)
def test_every_message_comes_back_in_its_place_or_is_named(tmp_path, drawn, one_grid, other_grid):
    messages = [
        message(
            100 * first, **(other_grid if is_other else one_grid), **kind, typeOfFirstFixedSurface=surface, level=at
        )
        for kind, (surface, at), is_other, first in drawn
    ]
    messages.append(messages[0])
    round_trip(tmp_path, messages)
    with open_fields(tmp_path / "a.grib", ReadOptions()) as fields:
        repeats = {number for number, each in enumerate(messages, start=1) if each in messages[: number - 1]}
        assert fields.ledger.left_out.keys() == repeats
        assert fields.ledger.read == set(range(1, len(messages) + 1)) - repeats


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ([RAIN | {"stepRange": "0-6"}, RAIN | {"stepRange": "3-6"}], ["tp_0", "tp_3"]),
        ([RAIN | {"stepRange": "0-3"}, RAIN | {"stepRange": "3-6"}], ["tp"]),
        ([{"parameterCategory": 16, "parameterNumber": n} for n in (241, 242)], ["unknown_241", "unknown_242"]),
        ([{"productDefinitionTemplateNumber": 6, "percentileValue": n, "step": n} for n in (10, 90)], ["t_10", "t_90"]),
        ([{"generatingProcessIdentifier": n} for n in (81, 96)], ["t_81", "t_96"]),
        ([grid(north=44) | {"step": 1}, grid(north=20) | {"step": 2}], ["t", "t_2"]),
        ([{}, {}], ["t_1", "t_2"]),
    ],
)
def test_what_tells_messages_apart_names_their_variables(tmp_path, keys, names):
    assert round_trip(tmp_path, [message(50 * number, **stated) for number, stated in enumerate(keys)]) == names


def test_an_accumulation_keeps_its_start(tmp_path):
    round_trip(tmp_path, [message(0, **RAIN, stepRange=hours) for hours in ("3-6", "0-3")])
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        assert (file["startStep"][:].tolist(), file["step"][:].tolist()) == ([0, 3], [3, 6])


@pytest.mark.parametrize("by_columns", [0, 1])
@pytest.mark.parametrize("sample", ["regular_ll_sfc_grib1", "rotated_ll_sfc_grib2", "polar_stereographic_sfc_grib2"])
def test_other_grids(tmp_path, sample, by_columns):
    round_trip(tmp_path, [message(0, sample, jPointsAreConsecutive=by_columns, bitsPerValue=16)])


def test_a_message_with_a_damaged_start_is_named(tmp_path, capfd):
    first, second, third = (message(0, step=step) for step in range(3))
    (tmp_path / "a.grib").write_bytes(first + b"GRIP" + second[4:] + third + bytes(20))
    words = f"a.grib: message at byte {len(first)} ({len(second)} bytes that are not GRIB)"
    (row,) = run_here("compress.eval", tmp_path, file=tmp_path / "a.grib", codec="zstd", lossless=True)
    assert row.labels["left_out"] == words
    pack_file(tmp_path / "a.grib", tmp_path / "a.pmz", PackOptions(lossless=True).packing(), ReadOptions(), None)
    assert words in capfd.readouterr().err


def test_a_message_with_several_fields(tmp_path):
    parts, several = [message(50 * step, step=step) for step in range(3)], eccodes.codes_grib_multi_new()
    for part in parts:
        eccodes.codes_grib_multi_append(eccodes.codes_new_from_message(part), 4, several)
    with (tmp_path / "a.grib").open("wb") as file:
        eccodes.codes_grib_multi_write(several, file)
    with open_fields(tmp_path / "a.grib", ReadOptions()) as fields:
        assert fields["t"].read_all().values[:, 0, 0].tolist() == [0, 50, 100] and not fields.ledger.left_out
