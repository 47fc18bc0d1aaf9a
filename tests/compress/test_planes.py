from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore import InputError, read_planes, write_planes
from postmoore.compress.planes.levels import levels_of
from support import ROOT, postmoore, rows_of, shared

ODD = {
    8: [0, 1 << 63, 1, 0x7FF0 << 48, 0xFFF0 << 48, 0x7FF8 << 48, (0x7FF0 << 48) + 1, (0x7FF0 << 48) - 1, 1 << 52],
    4: [0, 1 << 31, 1, 0x7F80 << 16, 0xFF80 << 16, 0x7FC0 << 16, (0x7F80 << 16) + 1, (0x7F80 << 16) - 1, 1 << 23],
}


@given(st.data(), st.sampled_from([4, 8]))
def test_any_split_keeps_the_bound_and_the_special_values(tmp_path_factory, data, size):
    words = data.draw(st.lists(st.sampled_from(ODD[size]) | st.integers(0, 256**size - 1), max_size=40))
    values = np.tile(
        np.append(np.array(words, f"u{size}").view(f"f{size}"), np.array([-9999, -9999.01], f"f{size}")), 30
    )
    ends = [0, *sorted(data.draw(st.sets(st.integers(1, size - 1)))), size]
    path, split = tmp_path_factory.getbasetemp() / "any.pmp", np.diff(ends).tolist()
    write_planes(path, values, split=split, fill=-9999)
    with np.errstate(invalid="ignore"):
        plain = np.isfinite(values) & (abs(values) >= np.finfo(values.dtype).tiny) & (values != -9999)
    for kept in levels_of(split):
        back = read_planes(path, bytes=kept)
        assert back[~plain].tobytes() == values[~plain].tobytes()
        bound = 2.0 ** -(8 * kept - (11 if size == 8 else 8))
        assert (abs(back[plain].astype(float) / values[plain] - 1) <= bound).all()
    assert back.tobytes() == values.tobytes()


def test_a_midpoint_never_becomes_a_fill_value(tmp_path):
    fill = np.float32(1 + 2**-8)
    write_planes(tmp_path / "a.pmp", np.array([1, fill], "f4"), fill=fill)
    first, second = read_planes(tmp_path / "a.pmp", bytes=2)
    assert 1 < first < fill == second


def test_it_reads_only_the_bytes_that_are_asked_for(tmp_path):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    values = np.random.default_rng(0).normal(size=(70, 70, 70)).astype(">f8").T
    write_planes(tmp_path / "a.pmp", values, split=(2, 1, 1, 4))
    assert (read_planes(tmp_path / "a.pmp") == values).all()
    if not Path("/proc/self/io").exists():
        pytest.skip("this kernel does not count what a process reads")
    before = bytes_read()
    read_planes(tmp_path / "a.pmp", bytes=3)
    assert 0 <= bytes_read() - before - 3 * values.size < 1000


def test_damage_and_impossible_requests_are_refused(tmp_path):
    write_planes(path := tmp_path / "a.pmp", np.array([1.5, -9999, 3]), split=(2, 2, 4), fill=-9999)
    with pytest.raises(InputError, match="allows 2, 4, 8"):
        read_planes(path, bytes=3)
    with pytest.raises(InputError, match="does not add up to the 4 bytes"):
        write_planes(path, np.zeros(3, "f4"), split=(2, 1, 1, 4))
    whole = path.read_bytes()
    for at in range(len(whole)):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            path.write_bytes(data)
            with pytest.raises(InputError):
                read_planes(path)


def test_version_1_still_opens():
    path = ROOT / "tests" / "golden" / "planes-1.pmp"
    assert np.array_equal(read_planes(path), [[np.pi, 0, -9999], [np.inf, np.nan, 5e-324]], equal_nan=True)
    assert np.array_equal(read_planes(path, bytes=2), [[3.1875, 0, -9999], [np.inf, np.nan, 5e-324]], equal_nan=True)


def test_the_commands_keep_the_land_of_a_real_field(tmp_path):
    rows = rows_of(
        "compress", "split", shared("fields/pop_ocean.nc"), tmp_path / "t.pmp", "--var", "t", "--split", "2,2"
    )
    assert [(row["bytes"], row["max_rel_error"]) for row in rows] == [(2, 2**-8), (4, 0)]
    postmoore("compress", "join", tmp_path / "t.pmp", tmp_path / "t.npy", "--bytes", 2)
    assert np.count_nonzero(np.load(tmp_path / "t.npy") != np.float32(9.96921e36)) == 86354
