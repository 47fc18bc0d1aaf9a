"""Each experiment is one folder with the same few files."""

import ast
from pathlib import Path

import pytest

import postmoore
from postmoore.core import registry

PACKAGE = Path(postmoore.__file__).parent
FOLDERS = {
    kind: entry.module.rpartition(".")[0]
    for kind, entry in registry.entries(registry.EXPERIMENTS).items()
    if entry.module.startswith("postmoore.")
}


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("kind", FOLDERS)
def test_the_files_of_an_experiment(kind):
    folder, experiment = FOLDERS[kind], registry.experiment(kind)
    assert folder.removesuffix("_").endswith(f".{kind}")
    assert registry.entries(registry.EXPERIMENTS)[kind].value == f"{folder}.experiment:EXPERIMENT"
    assert experiment.run == f"{folder}.run:run"
    assert experiment.planning.check in (None, f"{folder}.run:check")
    assert experiment.reporting.section is None or experiment.reporting.section.__module__ == f"{folder}.section"


@pytest.mark.parametrize("kind", FOLDERS)
def test_no_experiment_imports_another(kind):
    others = tuple(f"{folder}." for other, folder in FOLDERS.items() if other != kind)
    files = PACKAGE.joinpath(*FOLDERS[kind].split(".")[1:]).rglob("*.py")
    assert [(path.name, name) for path in files for name in imports_in(path) if name.startswith(others)] == []
