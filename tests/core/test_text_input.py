import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.core.errors import InputError
from postmoore.core.files import locate_input
from postmoore.core.tables.delimited import read_delimited
from postmoore.core.text import read_text
from postmoore.core.yamlfile import read_yaml

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_encoding_and_line_end_reads_the_same(tmp_path, encoding, line_end):
    text = "name: Zürich\ntime: 5 µs\n"
    (tmp_path / "f").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_text(tmp_path / "f") == text


def test_binary_data_is_refused_with_its_line(tmp_path):
    (tmp_path / "f").write_bytes(b"some\nordinary text\nthen \0\x01")
    with pytest.raises(InputError, match="f:3: holds binary"):
        read_text(tmp_path / "f")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", ":3: duplicate key 'a', first given on line 1"),
        ("a:\n\tb: 1\n", ":2: .*not tabs"),
        ("a: 1\nb: [1, 2\nc: 3\n", ":2: is not valid YAML"),
        ("a: *.nc\n", "in quotes"),
        ("a: &x [*x]\n", "limit"),
        ("", "is empty"),
    ],
)
def test_yaml_errors_give_the_line(tmp_path, text, message):
    (tmp_path / "f").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "f")


def test_yaml_merges_anchors(tmp_path):
    (tmp_path / "f").write_text("a: &a {x: 1, y: 2}\nb: {<<: *a, y: no}\n")
    assert read_yaml(tmp_path / "f")["b"] == {"x": "1", "y": "no"}


def table_of(tmp_path, text, decimal=None):
    (tmp_path / "t.csv").write_text(text)
    table = read_delimited(tmp_path / "t.csv", decimal)
    return table.header, [[table.number(row, column) for column in range(len(row.cells))] for row in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2000\n-3,0.25\n",
        "a;b\n1,5;2000\n-3;0,25\n",
        "a;b\n1,5;2.000\n−3;0,25\n",
        'a,b\n1.5,"2,000"\n-3,.25\n',
        'a,b\n"1,5",2000\n-3,"0,25"\n',
        "sep=|\na|b\n1.5|2e3\n-3|0.25\n",
        "Run 7 of 2024\n\na\tb\n1.5\t2 000\n\n-3\t0.25\n\t\n",
        "Results,\n# a comment\na,b,\n1.5,2000,\n,,\n-3,0.25,\n",
        "a,b\nmm,m/s\n1.5,2000\n-3,0.25\n",
        "a,b\n-,-\n1.5,2000\n-3,0.25\n",
        "a   b\n1.5 2000\n-3  2.5D-1\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert table_of(tmp_path, text) == (["a", "b"], [[1.5, 2000], [-3, 0.25]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1,500;2\n", ":2: '1,500' could be"),
        ("a\n1,5\n2,25\n", ":2: '1,5' could be"),
        ("a;b\n1,5;2.25\n", "another decimal mark"),
        ("a,b\n1,2\n3\n4,5\n", ":3: has 1 cells"),
        ("a,b\n1,2\n3,4x\n5,6\n", ":3: '4x' in column 'b'"),
        ("a,b\n3,4x\n1,2\n5,6\n", ":2: '4x' in column 'b'"),
        ("a\n9007199254740993\n", "more digits than float64"),
        ("a\n4x\n1\n5\n", ":2: '4x'"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table_of(tmp_path, text)


def test_the_decimal_mark_can_be_given(tmp_path):
    assert table_of(tmp_path, "a\n1,5\n2,250\n", "comma") == (["a"], [[1.5], [2.25]])


def test_a_gap_in_the_first_row_is_data(tmp_path):
    header, rows = table_of(tmp_path, "a\nNA\n2\n")
    assert header == ["a"] and math.isnan(rows[0][0]) and rows[1] == [2]


@given(st.lists(st.lists(st.floats(allow_nan=False), min_size=3, max_size=3), min_size=1), st.sampled_from(",;\t "))
def test_any_numbers_survive(tmp_path, rows, separator):
    assert table_of(tmp_path, "\n".join(separator.join(map(repr, row)) for row in rows)) == (None, rows)


def test_a_broken_link_is_named_as_one(tmp_path):
    (tmp_path / "data.csv").symlink_to("moved.csv")
    with pytest.raises(InputError, match=r"is a link to moved\.csv, which does not exist"):
        locate_input(tmp_path / "data.csv")
