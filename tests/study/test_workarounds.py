"""The private parts of Snakemake and its Slurm plugin that study/execute/workarounds.py relies on."""

import hashlib
import inspect

import pytest
from snakemake.api import Workflow
from snakemake.logging import LoggerManager
from snakemake.scheduling.job_scheduler import JobScheduler

# Of the plugin's methods that are wrapped or replaced. When it changes, read them against the workarounds.
REVIEWED = "7842afe214dba535"


def test_snakemake_still_has_what_is_used():
    assert list(inspect.signature(Workflow.register_resource).parameters) == ["self", "name", "value"]
    assert isinstance(Workflow.is_main_process, property) and callable(LoggerManager.setup_logfile)
    assert "self._executor" in inspect.getsource(JobScheduler)


def test_the_slurm_plugin_is_the_one_that_was_reviewed():
    plugin = pytest.importorskip("snakemake_executor_plugin_slurm")
    parts = [plugin.Executor.check_active_jobs, plugin.query_job_status, plugin.validate_slurm_extra]
    assert hashlib.sha256("".join(map(inspect.getsource, parts)).encode()).hexdigest()[:16] == REVIEWED
    source = inspect.getsource(plugin.Executor)
    for name in ("_fallback_account_arg", "_fallback_partition", "_preemption_warning", "run_uuid"):
        assert f"self.{name}" in source
