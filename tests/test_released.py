"""What has been released keeps working."""

import dataclasses

from postmoore import Experiment
from postmoore.core import registry
from support import ROOT
from surface import surface

RELEASED = (ROOT / "tests/golden/surface-1.txt").read_text().splitlines()
FLAT = [line.split()[-1] for line in RELEASED if line.startswith("argument Experiment ")]


def test_no_released_command_flag_key_or_argument_is_gone():
    assert set(RELEASED) - set(surface()) - {f"argument Experiment {name}" for name in FLAT} == set()


def test_an_experiment_takes_and_gives_each_released_argument():
    known = registry.experiment("compress.eval")
    assert Experiment(**{name: getattr(known, name) for name in FLAT}) == known
    for name in FLAT:
        assert getattr(dataclasses.replace(known, **{name: "changed"}), name) == "changed"
