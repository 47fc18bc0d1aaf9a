"""Damaged formats, and streams that are damaged under good checksums."""

import json
import struct
import zlib

import pytest

from fuzzing import fuzz
from postmoore import InputError, anneal_decode, gate_decode
from postmoore.quantum.anneal.stream import isa, outputs
from postmoore.quantum.anneal.stream import words as stream
from postmoore.quantum.gate.circuits.surface import SurfaceCode
from postmoore.quantum.gate.compile.emitting import write_program
from postmoore.quantum.gate.compile.raising import write_qasm
from postmoore.quantum.gate.stream.codec import native_codec
from postmoore.quantum.gate.stream.isa import load_isa
from postmoore.quantum.gate.stream.listing import assemble, write_listing
from postmoore.quantum.isa.formats import BUILT_IN
from support import ROOT

GOLDEN = ROOT / "tests" / "golden"


def frames_of(data):
    frames, at = [], 12
    while at < len(data):
        frames.append(data[at + 8 : (at := at + 12 + struct.unpack_from("<I", data, at)[0]) - 4])
    return {"header": frames[0], "words": b"".join(frames[1:])}


def framed(header, words):
    data = b"\x89PMISA\r\n\x01\0\0\0"
    crc = zlib.crc32(data)
    for channel, payload in ((2**32 - 2, header), (0, words), (2**32 - 1, b"")):
        frame = struct.pack("<II", len(payload), channel) + payload
        crc = zlib.crc32(frame, crc)
        data += frame + struct.pack("<I", crc)
    return data


def fuzz_frame(read, data, part, folder, rounds):
    frames = frames_of(data)

    def reframed(path):
        path.write_bytes(framed(**frames | {part: path.read_bytes()}))
        read(path)

    fuzz(reframed, folder / "stream", frames[part], rounds)


def decode_gates(path):
    write_listing(path, path.with_suffix(".lst"))
    write_qasm(gate_decode(path), path.with_suffix(".qasm"), 3)


@pytest.mark.parametrize("part", ["header", "words"])
def test_a_damaged_gate_stream(tmp_path, part):
    fuzz_frame(decode_gates, (GOLDEN / "gate-stream-1.pmq").read_bytes(), part, tmp_path, 80)


@pytest.mark.parametrize("name", ["gate-32", "gate-mask", "gate-controllers", "gate-cisc", "gate-multi-message"])
def test_damaged_words_of_each_addressing(tmp_path, name):
    write_program(SurfaceCode(2, 3).program(), load_isa(name), tmp_path / "whole", loops=True)
    fuzz_frame(gate_decode, (tmp_path / "whole").read_bytes(), "words", tmp_path, 60)


@pytest.mark.parametrize("part", ["header", "words"])
def test_a_damaged_annealing_stream(tmp_path, part):
    def read(path):
        decoded = stream.decode(data := path.read_bytes())
        outputs.listing(decoded.problem, decoded.program)
        json.dumps([anneal_decode(data, physical=physical).to_serializable() for physical in (False, True)])

    fuzz_frame(read, (GOLDEN / "anneal-1.isa").read_bytes(), part, tmp_path, 150)


def test_a_damaged_listing(tmp_path):
    sample = (GOLDEN / "gate-listing-1.lst").read_bytes()
    fuzz(lambda path: assemble(path, tmp_path / "out"), tmp_path / "a.lst", sample)


@pytest.mark.parametrize("name", ["gate-mask", "gate-controllers", "anneal-48"])
def test_a_damaged_format(tmp_path, name):
    read = isa.load if name.startswith("anneal") else lambda path: native_codec(load_isa(path))
    fuzz(read, tmp_path / "mine.yaml", (BUILT_IN / f"{name}.yaml").read_bytes(), 60)


def test_a_misspelt_field_is_named(tmp_path):
    (tmp_path / "mine.yaml").write_text((BUILT_IN / "gate-64.yaml").read_text().replace("opcode:", "op:"))
    with pytest.raises(InputError, match="takes the unsigned fields opcode, target, control"):
        load_isa(tmp_path / "mine.yaml")


@pytest.mark.parametrize("labels", [b"[1,1e999,3]", b"[1,1,3]", b"[1,99999999999999999999,3]"])
def test_labels_must_name_different_variables(labels):
    frames = frames_of((GOLDEN / "anneal-1.isa").read_bytes())
    with pytest.raises(InputError, match="has a label twice"):
        anneal_decode(framed(frames["header"].replace(b"[1,2,3]", labels), frames["words"]))
