import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.core.errors import InputError
from postmoore.quantum.isa.layout import Layout
from postmoore.quantum.isa.stream import read_stream, write_hex, write_stream


@given(st.lists(st.tuples(st.integers(1, 64), st.booleans()), min_size=1, max_size=5), st.data())
def test_words_equal_those_built_from_python_integers(shape, data):
    fields = {f"f{n}": width for n, (width, _) in enumerate(shape)}
    signed = tuple(name for name, (_, is_signed) in zip(fields, shape, strict=True) if is_signed)
    layout = Layout(bits=-(-sum(fields.values()) // 8) * 8, fields=fields, signed=signed)
    values = {name: data.draw(st.integers(*layout.limits(name))) for name in fields}
    word = 0
    for name, width in fields.items():
        word = word << width | values[name] % 2**width
    packed = layout.pack({name: [value] for name, value in values.items()})
    assert packed == (word << layout.bits - sum(fields.values())).to_bytes(layout.word_bytes, "little")
    assert {name: int(array[0]) for name, array in layout.unpack(packed).items()} == values


@pytest.mark.parametrize("value", [512, -513])
def test_one_past_the_limit_is_refused(value):
    with pytest.raises(InputError, match="'v': its 10 bits hold -512 to 511"):
        Layout(bits=16, fields={"v": 10}, signed=("v",)).pack({"v": np.array([0, value])})


def blocks_of(path):
    with read_stream(path, "gate") as stream:
        return stream.header, [(block.channel, block.data) for block in stream]


def test_every_changed_byte_and_every_cut_is_refused_with_an_offset(tmp_path):
    path = tmp_path / "s"
    with write_stream(path, "gate", {"a": 1}) as stream:
        stream.write(b"12345678")
        stream.write(b"abcd", channel=3)
    assert blocks_of(path) == ({"a": 1}, [(0, b"12345678"), (3, b"abcd")])
    whole = path.read_bytes()
    changed = [whole[:n] + bytes([whole[n] ^ 4]) + whole[n + 1 :] for n in range(len(whole))]
    without_a_block = whole[: whole.index(b"1234") - 8] + whole[whole.index(b"abcd") - 8 :]
    for data in [*changed, *(whole[:n] for n in range(len(whole))), whole + b"x", without_a_block]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=r"offset \d+"):
            blocks_of(path)


def test_the_hex_image_has_a_word_a_line(tmp_path):
    write_hex(tmp_path / "h", [bytes([1, 2, 3, 4]), b"", bytes([5, 0xAB])], 2)
    assert (tmp_path / "h").read_text() == "0201\n0403\nab05\n"
