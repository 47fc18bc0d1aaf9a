"""Chooses the engine, and checks what it is asked before any job starts."""

from collections.abc import Callable
from pathlib import Path

from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import Label
from postmoore.core.targets import Target
from postmoore.noc.engines import fast
from postmoore.noc.engines.policy import load_policy
from postmoore.noc.engines.sst import Sst
from postmoore.noc.engines.system import Counts
from postmoore.noc.facet import Noc
from postmoore.noc.params import SimulationParams
from postmoore.noc.traffic.trace import read_trace
from postmoore.noc.traffic.workloads import Workload, check_workload

Engine = Callable[[Noc, Workload], Counts]


def engine_for(name: str, context: Context) -> Engine:
    return Sst(context).simulate if name == "sst" else fast.simulate


def check_simulation(params: SimulationParams, target: Target, needs_sst_model: bool = False) -> None:
    noc: Noc = target.facet("noc")
    check_workload(params, noc)
    if params.trace:
        read_trace(params.trace, len(noc.core_tiles))
    if isinstance(noc.switch.policy, Path):
        if params.engine == "sst" or needs_sst_model:
            raise InputError("SST cannot run a policy in Python", fix="Use the fast engine, or a built-in policy.")
        load_policy(noc.switch.policy, noc)


def warning_about(workload: Workload, engine: str) -> dict[str, Label]:
    """With what was left out of its trace."""
    labels = workload.ledger.labels() if workload.ledger else {}
    if engine != "sst" and workload.shared_lines:
        labels["warning"] = f"cores share {workload.shared_lines:,} lines, and the fast engine has no coherence traffic"
    return labels
