import pytest

from postmoore.core import registry
from postmoore.core.context import Context
from postmoore.core.models import validate
from postmoore.core.targets import build_target

collect_ignore_glob = [] if registry.installed_version("qiskit") else ["test_*.py"]


@pytest.fixture
def run(tmp_path):
    """Runs a gate experiment in this process, and gives its results."""

    def results(kind, circuit, qpu=None, **values):
        experiment = registry.experiment(f"gate.{kind}")
        params = validate(experiment.params, {"circuit": circuit, **values})
        context = Context(build_target("t", {"qpu": qpu}), tmp_path, seed=params.seed)
        found = list(registry.function(experiment.run)(params, context))
        assert all(result.metrics.keys() <= experiment.metrics.keys() for result in found)
        return found

    return results
