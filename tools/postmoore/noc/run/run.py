"""noc.run: one simulation."""

import json
from collections.abc import Iterator

from postmoore.core.context import Context
from postmoore.core.files import write_text
from postmoore.core.records import WARNING, Result
from postmoore.core.targets import Target
from postmoore.noc.engines.choice import check_simulation, engine_for, warning_about
from postmoore.noc.engines.sst_model import write_model
from postmoore.noc.facet import Noc
from postmoore.noc.metrics import details_of, metrics_of
from postmoore.noc.run.experiment import RunParams
from postmoore.noc.traffic.workloads import build_workload


def check(params: RunParams, target: Target) -> None:
    check_simulation(params, target, needs_sst_model=bool(params.sst_model))


def run(params: RunParams, context: Context) -> Iterator[Result]:
    noc: Noc = context.target.facet("noc")
    workload = build_workload(params, noc, context.seed or 0)
    counts = engine_for(params.engine, context)(noc, workload)
    write_text(context.folder / "details.json", json.dumps(details_of(counts, noc)) + "\n")
    artifacts = {"details": "details.json"}
    if params.engine == "sst":
        artifacts["statistics"] = "sst/statistics.csv"
    if params.sst_model:
        write_model(noc, workload, context.folder / "sst")
        artifacts["sst"] = "sst"
    labels = {"policy": noc.switch.policy_name, "mesh": noc.mesh} | warning_about(workload, params.engine)
    if params.offered_load and (extra := counts.responses - len(workload.addresses)) > 0:
        doubt = f"{extra:,} evictions add to the offered load: lower `elements`, or raise noc.l2.size"
        labels[WARNING] = f"{labels[WARNING]}; {doubt}" if WARNING in labels else doubt
    # Whether the model was kept changes no number, and must not keep rows from matching.
    yield Result(params={"sst_model": None}, labels=labels, metrics=metrics_of(counts, noc), artifacts=artifacts)
