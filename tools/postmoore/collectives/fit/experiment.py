"""collectives.fit: its parameters and metrics."""

from typing import Annotated, Literal

from postmoore.collectives.family import Modelled
from postmoore.collectives.fit.metrics import ERRORS, METRIC_OF
from postmoore.collectives.fit.section import section
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.models import NAME, AnyCase, InputRecords, OneOrMore, Params, Positive
from postmoore.core.records import Metric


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


_METHOD = (
    "The jobs of a point are pooled by their median. The parameters that bear on some point are found by robust "
    "least squares on log(predicted / observed), from the target's own values and on its topology, with the "
    "job packed onto the first nodes. The eager limit is tried at each size. An error is predicted over observed, "
    "less one. The fit is then repeated without every fourth inner size, without each setting of outstanding "
    "operations, communicators or ranks, without the top quarter of sizes, and without each number of nodes. "
    "Where the formulas miss a curve by a mean of more than 5%, its residuals are interpolated between its sizes. "
    "The first two checks give the error in a prediction's interval. The log-log line goes through the last three "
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
        "log_log_error_percent": Metric(label="Log-log line's median error", unit="%"),
        "spread_percent": Metric(label="Run-to-run spread", unit="%"),
        "points": Metric(label="Points"),
        "parameters": Metric(label="Parameters"),
        "latency_s": Metric(label="Modelled latency"),
        "residual_percent": Metric(label="Residual", unit="%"),
        "left_out_error_percent": Metric(label="Worst when left out", unit="%"),
    }
    | {metric: Metric(label=name.replace("_", " ").capitalize()) for name, metric in METRIC_OF.items()},
    planning=Planning(default_target="unstated", product="target", revision=2),
    needs=Needs(facets=("fabric",), prices=lambda params: True),  # the fitted target copies them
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
        columns=("message_bytes", "latency_s", "residual_percent", "left_out_error_percent", "check", *ERRORS),
        example="postmoore collectives fit results/allreduce --target sharp-128 -o fitted.yaml",
    ),
)
