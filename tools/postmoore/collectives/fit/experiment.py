"""collectives.fit: its parameters, metrics and section."""

from collections.abc import Iterator
from typing import Annotated, Literal

from postmoore.collectives.curves import describe, distinguishing, log_axis
from postmoore.collectives.model.experiment import Modelled
from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.models import NAME, AnyCase, InputRecords, OneOrMore, Params, Positive
from postmoore.core.records import WARNING, Metric
from postmoore.models.fabric.facet import PARAMETERS

FIT = "fit"
FITTED = PARAMETERS | {"eager_limit": "B"}
METRIC_OF = {name: name + {"s": "_s", "B": "_bytes", "B/s": "_bytes_per_s"}[unit] for name, unit in FITTED.items()}


class FitParams(Params):
    records: InputRecords
    """Measured, imported or published records: a run folder or its records.jsonl."""
    collectives: Annotated[tuple[Modelled, ...], OneOrMore] = ("allreduce", "barrier")
    """Those to fit. Benchmarks give a broadcast's mean over ranks, which is less than the model's last rank."""
    of: str | None = None
    """The target whose records are used, where there are several and none is this one."""
    statistic: Annotated[Literal["median", "mean", "pipelined mean"], AnyCase] | None = None
    """The one to use, where the records have several."""
    buffer: Annotated[Literal["host", "device"], AnyCase] | None = None
    """The one to use, where the records have both."""
    run: Positive | None = None
    """The run of an imported log to use, where its runs were not set up alike."""
    assume: Annotated[Literal["sharp", "host"], AnyCase] | None = None
    """Where records ran whose log does not show it."""
    keep: Annotated[tuple[Annotated[str, NAME], ...], OneOrMore] = ()
    """Parameters that stay as the target has them, such as hop_latency."""


_ERRORS = ("points", "median_error_percent", "worst_error_percent", "log_log_error_percent", "spread_percent")


def section(results: Section) -> Iterator[Block]:
    for records in grouped(results.records, ["point"]):
        checks = [record for record in records if "check" in record.params]
        points = [record for record in records if "check" not in record.params]
        fit = next((record for record in checks if record.params["check"] == FIT), None)
        if fit is None:
            continue
        yield Finding(
            *(Value(fit, "parameters"), f" parameters were fitted to {fit.get('fitted_to')}. The median error is "),
            *(Value(fit, "median_error_percent"), ". That is a fit, not a validation: see the points left out."),
        )
        yield from [Finding(f"Note that {fit.get('caveats')}.")] if fit.get("caveats") else []
        yield from [Finding(f"Here {fit.get(WARNING)}.", level="warning")] if fit.get(WARNING) else []
        note = "Each row but the first leaves those points out, fits the rest, and predicts them."
        yield Table.of("Errors", checks, ["check", *_ERRORS], note)
        rows = [(name, Value(fit, metric)) for name, metric in METRIC_OF.items() if metric in fit.metrics]
        yield Table("Fitted parameters", ["Key", "Value"], rows)
        names = distinguishing(points, ["message_bytes", "ranks", "datatype", "op", "osts", "communicators"])
        dots = [
            {name: r.get(name) for name in ("message_bytes", "residual_percent")}
            | {"series": describe(r, names) or FIT}
            for r in points
            if r.get("message_bytes")
        ]
        if dots:
            encoding = {
                "x": log_axis("message_bytes", (dot["message_bytes"] for dot in dots)),
                "y": {"field": "residual_percent", "type": "quantitative"},
                "color": {"field": "series", "title": None, "legend": {"orient": "bottom", "direction": "vertical"}},
            }
            spec = {"mark": {"type": "point", "filled": True, "size": 40}, "encoding": encoding}
            yield Chart("Residuals", spec, points, dots, "Above zero, the model is too slow.")
        columns = [*varying(points), "latency_s", "residual_percent", "left_out_error_percent"]
        yield Table.of("Every point", points, columns, folded=True)


def _percent(label: str) -> Metric:
    return Metric(label=label, unit="%")


_METHOD = (
    "The jobs of a point are pooled by their median. The parameters that bear on some point are found by robust "
    "least squares on log(predicted / observed), from the target's own values and on its topology, with the "
    "job packed onto the first nodes. The eager limit is tried at each size. An error is predicted over observed, "
    "less one. The fit is then repeated without every fourth inner size, without each setting of outstanding "
    "operations, communicators or ranks, without the top quarter of sizes, and without each number of nodes. "
    "The first two give the error in a prediction's interval. The log-log line goes through the last three "
    "sizes below the top quarter, and the spread is the error of taking the other jobs' median for a job."
)

EXPERIMENT = Experiment(
    title="The fabric model fitted to records, with its error on points left out",
    params=FitParams,
    run="postmoore.collectives.fit.run:run",
    origin="modelled",
    metrics={
        "median_error_percent": Metric(label="Median error", unit="%", better="lower"),
        "worst_error_percent": Metric(label="Worst error", unit="%", better="lower"),
        "log_log_error_percent": _percent("Log-log line's median error"),
        "spread_percent": _percent("Run-to-run spread"),
        "points": Metric(label="Points"),
        "parameters": Metric(label="Parameters"),
        "latency_s": Metric(label="Modelled latency"),
        "residual_percent": _percent("Residual"),
        "left_out_error_percent": _percent("Worst when left out"),
    }
    | {metric: Metric(label=name.replace("_", " ").capitalize()) for name, metric in METRIC_OF.items()},
    planning=Planning(default_target="unstated", product="target"),
    needs=Needs(facets=("fabric",)),
    comparing=Comparing(
        coordinates=(
            *("check", "collective", "offload", "nodes", "ranks", "message_bytes", "communicators", "algorithm"),
            *("datatype", "op", "total_osts", "osts", "fragment", "multicast", "channels"),
        )
    ),
    reporting=Reporting(
        section=section,
        method=_METHOD,
    ),
    cli=CommandLine(
        argument="records",
        exports=(Export(("-o", "--output"), "target", "Write the fitted target, a .yaml file."),),
        columns=("message_bytes", "latency_s", "residual_percent", "left_out_error_percent", "check", *_ERRORS),
        example="postmoore collectives fit results/allreduce --target sharp-128 -o fitted.yaml",
    ),
)
