import os

import pytest


@pytest.fixture(autouse=True)
def _needs_the_cluster():
    if "CLUSTER" not in os.environ:
        pytest.skip("needs the Slurm and registry that `make test-cluster` starts")
