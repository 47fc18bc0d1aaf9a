"""Words, streams and listings, without the compiler."""

import json
import math
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.core.errors import InputError
from postmoore.quantum.gate.circuits.surface import SurfaceCode
from postmoore.quantum.gate.compile.emitting import write_program
from postmoore.quantum.gate.compile.repeats import expanded, with_loops
from postmoore.quantum.gate.stream.code import Code, Outline, Part, Program
from postmoore.quantum.gate.stream.codec import encode
from postmoore.quantum.gate.stream.files import open_stream
from postmoore.quantum.gate.stream.isa import load_isa
from postmoore.quantum.gate.stream.listing import assemble, write_listing
from postmoore.quantum.gate.verify.verdicts import decoded_equals_compiled
from postmoore.quantum.isa.formats import BUILT_IN, format_names
from postmoore.quantum.isa.stream import write_stream
from support import ROOT

FORMATS = {name: load_isa(name) for name in format_names("gate")}
GOLDEN = ROOT / "tests" / "golden"
qubit = st.integers(0, 4) | st.integers(0, 599)
angle = st.floats(-20, 20) | st.sampled_from([0.5, 1e12, 4 * math.pi - 1e-13, -2 * math.pi, 2 * math.pi])
row = st.one_of(
    st.tuples(st.sampled_from(["x", "h", "reset"]), qubit, st.just(0), st.just(0.0)),
    st.tuples(st.just("rz"), qubit, st.just(0), angle),
    st.tuples(st.just("cx"), qubit, qubit, st.just(0.0)).filter(lambda r: r[1] != r[2]),
    st.tuples(st.just("rzz"), qubit, qubit, angle).filter(lambda r: r[1] != r[2]),
    st.tuples(st.sampled_from(["measure", "measure_reset"]), qubit, qubit, st.just(0.0)),
    st.tuples(st.just("delay"), qubit, st.integers(0, 5), st.floats(0, 1e300)),
    st.tuples(st.just("barrier"), qubit, st.integers(0, 1), st.just(0.0)),
    st.tuples(st.sampled_from(["zero", "one"]), st.just(0), qubit, st.just(0.0)),
    st.tuples(st.sampled_from(["if", "end", "barrier_all"]), st.just(0), st.just(0), st.just(0.0)),
)


def program_of(rows, size=600):
    return Program(Outline(qubits=size, clbits=size), lambda: [Part(Code.of(rows[:5])), Part(Code.of(rows[5:]), "qft")])


@given(st.sampled_from(sorted(FORMATS)), st.lists(row, max_size=12), st.integers(1, 4), st.booleans())
def test_a_stream_decodes_to_its_program_and_its_listing_to_its_bytes(tmp_path, name, rows, times, loops):
    program = program_of(rows * times)
    write_program(program, FORMATS[name], tmp_path / "a", loops)
    with open_stream(tmp_path / "a") as stream:
        assert decoded_equals_compiled(stream, program).outcome == "equal"
    write_listing(tmp_path / "a", tmp_path / "a.lst")
    assemble(tmp_path / "a.lst", tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("name", "rows", "words"),
    [
        ("gate-64", [("cx", 3, 1, 0)], [7 << 60 | 3 << 30 | 1]),
        ("gate-64", [("rz", 2, 0, -math.pi)], [2 << 60 | 2 << 30 | 3 << 28]),
        ("gate-64", [("rzz", 2, 1, math.pi)], [10 << 60 | 2 << 30 | 1, 1 << 60 | 2**28 << 30]),
        ("gate-64", [("one", 0, 9, 0), ("if", 0, 0, 0)], [2 << 30 | 9, 3 << 30]),
        ("gate-32", [("measure", 2**14 - 1, 5, 0)], [11 << 28 | (2**14 - 1) << 14 | 5]),
        ("gate-128", [("cx", 3, 1, 0)], [7 << 124 | 3 << 62 | 1]),
        ("gate-multi-message", [("cx", 3, 1, 0), ("x", 2, 0, 0)], [7 << 60 | 3, 1 << 60 | 1, 5 << 60 | 2]),
        ("gate-mask", [("cx", 3, 1, 0), ("cx", 67, 65, 0)], [7 << 124 | 3 << 94 | 1 << 64 | 1 << 63]),
        ("gate-controllers", [("cx", 259, 1, 0)], [14 << 30 | 1, 15 << 30, 7 << 60 | 3 << 30 | 1]),
    ],
)
def test_words_are_those_of_the_specification(name, rows, words):
    size = FORMATS[name].word.word_bytes
    assert encode(Code.of(rows), FORMATS[name]).data == b"".join(word.to_bytes(size, "little") for word in words)


def test_the_reach_is_the_papers():
    reach = [FORMATS[f"gate-{name}"].addressable_qubits for name in ("64", "128", "multi-message")]
    assert reach == [1_073_741_824, 2**62, 2**60]


@pytest.mark.parametrize(
    "bad", [("x", 2**14, 0, 0), ("cx", 0, 2**14, 0), ("measure", 0, 2**14, 0), ("one", 0, 2**14, 0)]
)
def test_one_past_a_field_is_refused(bad):
    with pytest.raises(InputError, match=f"'{bad[0]}' needs .* 16,384, and the format gate-32 holds 0 to 16,383"):
        encode(Code.of([bad]), FORMATS["gate-32"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("control: 30", "control: 31", "take 65 bits"),
        ("barrier: 15", "barrier: 16", r":22: 'barrier' is 16, and the opcode field holds 0 to 15"),
        ("barrier: 15", "barrier: 14", "both 14"),
        ("rzz", "rzzz", "Did you mean 'rzz'"),
        ("  operand: 1\n", "", "lacks 'operand'"),
        ("pair", "mask", "takes the unsigned fields"),
        ("addressing", "angle_bits: 31\naddressing", "an argument has 30 bits"),
    ],
)
def test_a_users_format_is_checked(tmp_path, old, new, message):
    (tmp_path / "f.yaml").write_text((BUILT_IN / "gate-64.yaml").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_isa(tmp_path / "f.yaml")


@pytest.mark.parametrize(
    "word", [5 << 60 | 9 << 30, 5 << 60 | 1, 7 << 60, 1 << 60, 10 << 60 | 1, 99 << 30, 11 << 60 | 2]
)
def test_a_bad_word_under_a_good_checksum_is_refused_with_its_offset(tmp_path, word):
    header = {"format": FORMATS["gate-64"].model_dump(mode="json"), "circuit": {"qubits": 2, "clbits": 2}}
    with write_stream(tmp_path / "s", "gate", header) as stream:
        stream.write(struct.pack("<QQ", 5 << 60, word))
    offset = (tmp_path / "s").stat().st_size - 12 - 4 - 8
    with open_stream(tmp_path / "s") as stream, pytest.raises(InputError, match=f"offset {offset}"):
        stream.whole()


def test_the_rounds_of_a_surface_code_become_one_loop():
    code = SurfaceCode(5, 40).program().code()
    folded = with_loops(code, 2**14)
    assert len(folded) == 2 + (80 + 24 + 24) + 25
    again = Code.joined(expanded([folded], 10**4))
    assert all(map(np.array_equal, again.columns, code.columns))


def test_generated_streams_take_constant_memory(tmp_path):
    peaks = []
    for rounds in (200, 2000):
        tracemalloc.start()
        write_program(SurfaceCode(15, rounds).program(), FORMATS["gate-64"], tmp_path / "s")
        with open_stream(tmp_path / "s") as stream:
            assert sum(map(len, stream.running())) == rounds * (840 + 448) + 225
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cx q0", "written like"),
        ("x q700", "outside q0 to"),
        ("t q0", "no opcode for 't'"),
        ("cnot q0 q1", "no operation"),
    ],
)
def test_a_bad_listing_is_refused_by_line(tmp_path, text, message):
    write_program(program_of([("x", 0, 0, 0)]), FORMATS["gate-64"], tmp_path / "a")
    write_listing(tmp_path / "a", tmp_path / "a.lst")
    (tmp_path / "a.lst").write_text((tmp_path / "a.lst").read_text() + text)
    with pytest.raises(InputError, match=f"a.lst:6: .*{message}"):
        assemble(tmp_path / "a.lst", tmp_path / "b")
    assert not (tmp_path / "b").exists()


def test_version_1_still_opens_and_needs_only_the_specification(tmp_path):
    assemble(GOLDEN / "gate-listing-1.lst", tmp_path / "s")
    data = (GOLDEN / "gate-stream-1.pmq").read_bytes()
    with open_stream(GOLDEN / "gate-stream-1.pmq") as old, open_stream(tmp_path / "s") as new:
        rows = list(Code.joined(old.running()).rows())
        assert rows == list(Code.joined(new.running()).rows())
    assert rows[-3:] == [("measure_reset", 0, 1, 0.0), ("h", 0, 0, 0.0), ("measure_reset", 0, 2, 0.0)]
    assert ("delay", 1, 1, 10.0) in rows
    at, crc, frames = 12, zlib.crc32(data[:12]), []
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4], "little")
        crc = zlib.crc32(data[at:end], crc)
        assert data[end : end + 4] == crc.to_bytes(4, "little")
        frames.append(data[at + 8 : end])
        at = end + 4
    assert json.loads(frames[0])["circuit"]["global_phase"] == 0.25
    assert frames[1][:8] == (6 << 60).to_bytes(8, "little")
