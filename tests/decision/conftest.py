import itertools

import pytest
import yaml

from postmoore.core.context import Context
from postmoore.core.runfolder import Run
from postmoore.core.targets import build_target
from postmoore.decision.step import decide
from postmoore.external.import_.params import ImportParams
from postmoore.external.import_.run import run as read_rows
from postmoore.study.execute.store import make_records
from postmoore.study.plan.describe import describe_run
from postmoore.study.plan.expand import expand
from postmoore.study.spec.studyfile import read_study
from support import write


@pytest.fixture
def decided(tmp_path):
    """The run of a study that imports one table, made in this process. `change` may edit the imported records."""
    numbers = itertools.count()

    def run_of(table, targets, change=None, require=(), **decision):
        folder = tmp_path / str(next(numbers))
        write(folder / "t.csv", table)
        experiments = {"apps": {"kind": "import", "file": "t.csv", "targets": list(targets)}}
        study = {"baseline": "old", "targets": targets, "experiments": experiments, "decision": decision}
        text = yaml.safe_dump(study | {"require": list(require)}, sort_keys=False)
        expansion = expand(read_study(write(folder / "study.yaml", text)))
        records = []
        for point in expansion.all_points():
            results = list(read_rows(ImportParams(**point.values), Context(build_target(point.target, {}), folder)))
            records += make_records(point, point.recipe, 1, results, {})
        for record in records if change else ():
            change(record)
        return decide(Run(folder, describe_run(expansion), records))

    return run_of
