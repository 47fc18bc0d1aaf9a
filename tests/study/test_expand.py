import pytest

from postmoore.core.errors import InputError
from postmoore.study.plan.describe import describe_run
from postmoore.study.plan.expand import expand
from postmoore.study.spec.studyfile import read_study
from support import write


def expansion_of(tmp_path, keys, kind="toy.square", top=""):
    body = "".join(f"    {line}\n" for line in keys.splitlines())
    expansion = expand(read_study(write(tmp_path / "s.yaml", f"experiments:\n  e:\n    kind: {kind}\n{body}{top}")))
    describe_run(expansion)
    return expansion


def swept(expansion, *names):
    return [tuple(point.params[name] for name in names) for point in expansion.all_points()]


def test_values_mean_what_the_user_meant(tmp_path):
    expansion = expansion_of(tmp_path, "x: 1e-3\ncount: 010\nflag: no\nword: [no, 010, 1e-3]")
    assert swept(expansion, "x", "count", "flag", "word") == [
        (0.001, 10, False, word) for word in ("no", "010", "1e-3")
    ]


def test_a_list_is_the_value_of_a_list_and_a_list_of_lists_sweeps(tmp_path):
    assert swept(expansion_of(tmp_path, "sizes: [1, 2]"), "sizes") == [([1, 2],)]
    assert swept(expansion_of(tmp_path, "sizes: [[1, 2], [3]]"), "sizes") == [([1, 2],), ([3],)]


def test_cases_go_together_and_exclude_compares_values_not_spellings(tmp_path):
    keys = "x: [1e-3, 2]\ncases: [{word: a, count: 1}, {word: b, count: [2, 3]}]\nexclude: [{x: 0.001, word: b}]"
    expected = [(0.001, "a", 1), (2, "a", 1), (2, "b", 2), (2, "b", 3)]
    assert swept(expansion_of(tmp_path, keys), "x", "word", "count") == expected


def test_set_sweeps_a_facet_and_repeats_have_their_own_keys(tmp_path):
    keys = "set: {storage.capacity: [1KiB, 2kB, 3B]}\nexclude: [{storage.capacity: 3}]\nrepeats: 2"
    expansion = expansion_of(tmp_path, keys)
    assert swept(expansion, "storage.capacity") == [(1024,), (1024,), (2000,), (2000,)]
    assert len({point.recipe for point in expansion.all_points()}) == 4


def test_a_glob_is_relative_to_the_study_and_keys_survive_a_move(tmp_path):
    keys = []
    for folder in (tmp_path / "here [1]", tmp_path / "there"):
        for name in ("b.txt", "a.txt", "c.dat"):
            write(folder / "data" / name, "1")
        expansion = expansion_of(folder, "file: data/*.txt", "toy.read")
        assert swept(expansion, "file") == [("data/a.txt",), ("data/b.txt",)]
        keys.append([point.recipe for point in expansion.all_points()])
    assert keys[0] == keys[1]


def test_an_import_does_not_inherit_the_studys_targets(tmp_path):
    write(tmp_path / "osu.txt", "# OSU MPI Allreduce Latency Test v5.8\n# Size Avg Latency(us)\n8 1.5\n")
    expansion = expansion_of(tmp_path, "file: osu.txt", "collectives.import", top="targets: [local]")
    assert [point.target for point in expansion.all_points()] == ["unstated"]
    with pytest.raises(InputError, match="is no repeat"):
        expansion_of(tmp_path, "file: osu.txt\nrepeats: 5", "collectives.import")


def test_an_exclude_that_drops_nothing_is_a_warning(tmp_path):
    assert "s.yaml:4: this `exclude` entry drops no point" in expansion_of(tmp_path, "exclude: [{x: 5}]").warnings[0]


@pytest.mark.parametrize(
    ("keys", "top", "message"),
    [
        ("x: 1\nwrod: a", "", ":5: unknown key 'wrod'. Did you mean 'word'"),
        ("x:\n- 1\n- two", "", ":6: x: 'two' is not a number"),
        ("x: []", "", ":4: 'x' is an empty list"),
        ("x:", "", ":4: 'x' has no value"),
        ("targets: [lcoal]", "", ":4: unknown target 'lcoal'. Did you mean 'local'"),
        ("repeats: 0", "", ":4: repeats: should be greater"),
        ("set: {storage.capcity: 1}", "", ":4: unknown key 'capcity'. Did you mean 'capacity'"),
        ("set: {host.modules: a}", "", ":4: toy.square does not read `host`"),
        ("exclude: [{y: 1}]", "", ":4: unknown key 'y'"),
        ("repeats: 1e9", "", "the limit is 200,000"),
        ("targets: [{from: e}]", "", "circle"),
        ("targets: [{from: f}]", "", ":4: there is no experiment 'f'"),
        ("", "baselin: local", ":4: unknown key 'baselin'. Did you mean 'baseline'"),
        ("", "baseline: other", ":4: no experiment runs on the baseline"),
        ("", "require: [{experiment: e, sqare: {max: 1}}]", ":4: unknown metric 'sqare'. Did you mean 'square'"),
        ("", "require: [{experiment: e, capacity_bytes: {max: 1us}}]", ":4: capacity_bytes: '1us' has no unit"),
        ("", "require: [{experiment: e, where: {wrd: a}, square: {max: 1}}]", ":4: unknown key 'wrd'"),
    ],
)
def test_mistakes_point_at_their_line(tmp_path, keys, top, message):
    with pytest.raises(InputError, match=message):
        expansion_of(tmp_path, keys, top=top)


def test_a_misspelt_kind_file_or_variable_gets_a_suggestion(tmp_path):
    write(tmp_path / "data.csv", "rain,snow\n1,2\n")
    for keys, kind, message in [
        ("", "toy.sqare", ":3: unknown kind 'toy.sqare'. Did you mean 'toy.square'"),
        ("file: date.csv", "toy.read", ":4: file: 'date.csv' does not exist. Did you mean 'data.csv'"),
        ("file: data.csv\nvar: rian\nabs_tol: 1", "compress.eval", ":4: .*'rian'. Did you mean 'rain'"),
        (
            "file: data.csv\nabs_tol: 1\ncodec: sz2",
            "compress.eval",
            ":6: codec: 'sz2' is not known. Did you mean 'sz3'",
        ),
    ]:
        with pytest.raises(InputError, match=message):
            expansion_of(tmp_path, keys, kind)
