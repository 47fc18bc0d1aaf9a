import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.core.errors import InputError
from postmoore.core.hostlist import compress_hosts, expand_hosts


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", []),
        ("n7", ["n7"]),
        ("login,n[1-3,7]", ["login", "n1", "n2", "n3", "n7"]),
        ("n[8-11]", ["n8", "n9", "n10", "n11"]),
        ("n[008-010]", ["n008", "n009", "n010"]),
        ("n[9,09]", ["n9", "n09"]),
        ("r1n[1-2],r2n1", ["r1n1", "r1n2", "r2n1"]),
    ],
)
def test_both_directions(text, names):
    assert expand_hosts(text) == names
    assert compress_hosts(names[::-1] * 2) == text


def test_several_brackets_and_spaces():
    assert expand_hosts("r[1-2]n[01, 03]-ib, x\ny") == ["r1n01-ib", "r1n03-ib", "r2n01-ib", "r2n03-ib", "x", "y"]


@pytest.mark.parametrize("text", ["n[1-3", "n1]", "n[3-1]", "n[]", "n[a]", "n[1-9999999999]", "a[1-9999]b[1-9999]"])
def test_bad_lists_are_refused(text):
    with pytest.raises(InputError, match="host list"):
        expand_hosts(text)


@given(st.sets(st.from_regex(r"(n|gpu-|r[12]n)[019]{0,3}", fullmatch=True), max_size=30))
def test_no_host_is_lost_or_invented(names):
    assert sorted(expand_hosts(compress_hosts(names))) == sorted(names)
