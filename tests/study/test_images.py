"""What needs no Apptainer to check. tests/cluster has the rest."""

import os
import re

import pytest
from click.testing import CliRunner

from postmoore.core.facets import Host
from postmoore.core.launch import launch
from postmoore.study.commands.images import build
from support import ROOT, write


@pytest.fixture
def old_apptainer(tmp_path, monkeypatch):
    script = """
        #!/bin/sh
        [ "$1" = --version ] && echo apptainer version 1.3.4-1.el9 && exit
        echo "inside: $APPTAINERENV_LD_LIBRARY_PATH"
    """
    write(tmp_path / "apptainer", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def test_building_names_the_versions_that_it_needs(tmp_path, old_apptainer):
    def problem(name):
        return str(CliRunner().invoke(build, [name, "--folder", str(tmp_path / "images")]).exception)

    assert "needs Apptainer 1.4 or later, and this is 1.3.4" in problem("base")
    assert "SST 16 or later" in problem("noc-sst")
    stated = re.search(r"apptainer-version: (\d+)\.(\d+)", (ROOT / ".github/workflows/release.yml").read_text())
    assert (int(stated[1]), int(stated[2])) >= (1, 4)


@pytest.mark.parametrize(
    ("keys", "inside"),
    [
        ({}, ""),
        ({"environment": {"LD_LIBRARY_PATH": "/opt/a"}}, "/opt/a"),
        ({"environment": {"LD_LIBRARY_PATH": "/opt/a"}, "modules": ["b"]}, "/opt/b:/opt/a"),
        ({"environment": {"APPTAINERENV_LD_LIBRARY_PATH": "/own"}, "modules": ["b"]}, "/own"),
    ],
)
def test_the_targets_library_path_is_handed_into_its_image(tmp_path, old_apptainer, monkeypatch, keys, inside):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/of/the/login/shell")
    module = f'() {{ export LD_LIBRARY_PATH="/opt/$2:$LD_LIBRARY_PATH" PATH="{tmp_path}:$PATH"; }}'
    monkeypatch.setenv("BASH_FUNC_module%%", module)
    launch(["true"], Host(image=__file__, **keys), output=tmp_path / "out", time_limit_s=60)
    assert (tmp_path / "out").read_text().endswith(f"inside: {inside}\n")
