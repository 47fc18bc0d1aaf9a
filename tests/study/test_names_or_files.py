from pathlib import Path

from postmoore.core.models import Params
from postmoore.core.options import values_from
from postmoore.study.spec.axes import Files, _values


class Either(Params):
    source: str | Path


def test_a_parameter_that_takes_a_name_or_a_file_fingerprints_only_files(tmp_path):
    (tmp_path / "a.txt").touch()
    name, file = _values("source", ["built-in", str(tmp_path / "*.txt")], Either.model_fields["source"])
    assert name == "built-in"
    assert isinstance(file, Files)
    assert list(file.paths.values()) == [tmp_path / "a.txt"]


def test_commas_sweep_names_but_stay_in_a_files_name():
    assert values_from(Either, {"source": ("a,b",)}) == {"source": ["a", "b"]}
    assert values_from(Either, {"source": ("a,b.txt",)}) == {"source": "a,b.txt"}
