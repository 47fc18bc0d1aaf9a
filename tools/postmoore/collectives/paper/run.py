"""collectives.paper: the paper's tables, alone or beside other records."""

from collections.abc import Iterator

from postmoore.collectives.paper.experiment import PaperParams
from postmoore.collectives.paper.tables import published
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import PREDICTIONS, Result, read_records
from postmoore.core.targets import Target


def check(params: PaperParams, target: Target) -> None:
    if (params.modelled or params.measured) and target.name != "unstated":
        raise InputError(f"other machines' figures cannot stand under '{target.name}'", fix="Leave the target out.")


def run(params: PaperParams, context: Context) -> Iterator[Result]:
    check(params, context.target)
    yield from published()
    for path in filter(None, (params.modelled, params.measured)):
        for record in read_records(path):
            if record.status == "ok" and record.get("collective") == "allreduce" and "latency_s" in record.metrics:
                yield Result(
                    origin=record.origin,
                    params=record.params | {"source": record.target},
                    labels=record.labels,
                    metrics={"latency_s": record.metrics["latency_s"]},
                    samples={"latency_s": record.samples["latency_s"]} if "latency_s" in record.samples else {},
                    intervals={"latency_s": record.interval("latency_s")} if record.origin in PREDICTIONS else {},
                )
