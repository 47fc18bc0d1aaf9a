"""node.noise: its parameters, metrics and section."""

import json
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, case_of, grouped, varying
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Reporting
from postmoore.core.launch import Resources
from postmoore.core.models import Number, Params, Seconds
from postmoore.core.records import PART, WARNING, Record, observed, timing

DISTRIBUTION = "distribution.json"
_MOST_CURVES = 10


class NoiseParams(Params):
    duration: Annotated[Seconds, Field(ge=0.01, le=600)] = 5.0
    """How long every core works. A detour that comes less often may be missed."""
    max_noise: Annotated[Number, Field(gt=0)] = 0.05
    """The target is too noisy to trust if a core loses more than this share, or is this much slower than the rest."""


def section(results: Section) -> Iterator[Block]:
    nodes, cores = ([record for record in results.records if record.params[PART] == part] for part in ("node", "core"))
    noisiest = sorted(nodes, key=lambda record: (WARNING not in record.labels, -record.metrics["lost_fraction"]))
    for worst, *_ in grouped(noisiest, ["target"]):
        if WARNING in worst.labels:
            yield Finding(f"{worst.target} was too noisy to trust: {worst.labels[WARNING]}.", level="warning")
        else:
            lead = f"{worst.target} was quiet: no core was slow, and the noisiest lost a share of "
            yield Finding(lead, Value(worst, "lost_fraction"), " of its time.")
    names, shown = varying(nodes), noisiest[:_MOST_CURVES]
    yield _distribution(results, shown, names)
    points = {record.point for record in shown}
    yield _each_core([record for record in cores if record.point in points], names)
    yield Table.of("Each node", nodes, ["target", *names, *EXPERIMENT.metrics, "slow_cpus"])
    yield Table.of("Each core", cores, ["target", *varying(cores), *EXPERIMENT.metrics], folded=True)


def _distribution(results: Section, nodes: list[Record], names: list[str]) -> Chart:
    rows = [
        {"quantum_s": seconds, "share": share, "case": case_of(record, names)}
        for record in nodes
        for seconds, share in json.loads(results.artifact(record, "distribution") or "[]")
    ]
    log = {"type": "quantitative", "scale": {"type": "log", "nice": False}}
    encoding = {
        "x": {"field": "quantum_s"} | log,
        "y": {"field": "share", "title": "Share that took at least as long", "axis": {"format": "~e"}} | log,
        "color": {"field": "case", "type": "nominal", "title": None},
    }
    note = "All cores together. A quiet node's curve falls straight down."
    return Chart("The time of the same work", {"mark": "line", "encoding": encoding}, nodes, rows, note)


def _each_core(cores: list[Record], names: list[str]) -> Chart:
    rows = [{"cpu": r.params["cpu"], "case": case_of(r, names)} | r.metrics for r in cores]
    encoding = {
        "x": {"field": "cpu", "type": "ordinal", "title": "CPU", "axis": {"labelOverlap": True, "labelAngle": 0}},
        "color": {"field": "case", "type": "nominal", "title": None},
    }
    mark = {"type": "point", "filled": True, "size": 50}
    views = [
        {"mark": mark, "width": 420, "height": 100, "encoding": encoding | {"y": {"field": y, "type": "quantitative"}}}
        for y in ("lost_fraction", "quantum_s")
    ]
    return Chart("Each core", {"vconcat": views}, cores, rows)


_METHOD = (
    "Every core at once repeats the same 15,000 dependent integer steps, which touch no memory. The time lost is "
    "what a core's mean exceeds its 5th percentile by. A detour is a quantum over 1.2 times the core's median, and "
    "its length is the excess. A node's lost share and tail are its worst core's. The test says nothing of "
    "memory, the network, or times at which it did not run."
)

EXPERIMENT = Experiment(
    title="System noise: detours and slow cores under fixed work",
    params=NoiseParams,
    run="postmoore.node.noise.run:run",
    origin="measured",
    metrics={
        "lost_fraction": timing("Share of time lost"),
        "quantum_s": timing("Time of a quantum"),
        "quantum_p99_s": timing("Its 99th percentile"),
        "slowness": observed("Over the median core", "×"),
        "slow_cores": timing("Slow cores"),
        "detour_rate_hz": timing("Detours on a core"),
        "detour_s": observed("Mean detour"),
        "longest_detour_s": observed("Longest detour"),
    },
    needs=Needs(timed=True, resources=lambda params: Resources(whole_node=True), packages=("numpy",)),
    comparing=Comparing(is_diagnostic=True, coordinates=(PART, "cpu")),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=("Cook, Kurth, Austin, Williams and Deslippe, Performance Variability on Xeon Phi, 2017",),
    ),
    cli=CommandLine(example="postmoore node noise --duration 2s"),
)
