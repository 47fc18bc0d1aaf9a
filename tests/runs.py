"""Run folders made from numbers, for tests of what reads them."""

import itertools

from postmoore.core.records import Metric, Record, to_lines
from postmoore.core.runfolder import ExperimentInfo, Run, RunInfo

_numbers = itertools.count()
LATENCY = Metric(label="Latency", unit="s", better="lower", deterministic=False)


def record(seconds=None, size=8, params=None, **fields):
    """Without seconds, a point that failed as a whole."""
    number = f"{next(_numbers):016x}"
    head = {"id": number, "point": number, "kind": "k.run", "experiment": "e", "target": "t", "origin": "measured"}
    if seconds is None:
        return Record(**head | fields, status="failed", message="it broke")
    return Record(**head | fields, params={"message_bytes": size} | (params or {}), metrics={"latency_s": seconds})


def jobs(values, **fields):
    return [record(value, repeat=repeat, **fields) for repeat, value in enumerate(values)]


def run_of(records, folder=None, metric=LATENCY, match=None, **fields):
    experiments = {
        each.experiment: ExperimentInfo(kind=each.kind, title="", metrics={"latency_s": metric}, match=match)
        for each in records
    }
    info = RunInfo(**{"postmoore": "0", "name": "n", "targets": {}, "experiments": experiments} | fields)
    if folder:
        folder.mkdir(exist_ok=True)
        (folder / "run.json").write_text(info.model_dump_json())
        (folder / "records.jsonl").write_text(to_lines(records))
    return Run(folder, info, records)
