"""node.noise in the report."""

import json
from collections.abc import Iterator

from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, case_of, grouped, varying
from postmoore.core.records import PART, WARNING, Record
from postmoore.node.noise.metrics import METRICS

_MOST_CURVES = 10


def section(results: Section) -> Iterator[Block]:
    nodes, cores = ([record for record in results.records if record.params[PART] == part] for part in ("node", "core"))
    noisiest = sorted(nodes, key=lambda record: (WARNING not in record.labels, -record.metrics["lost_fraction"]))
    for worst in noisiest[:1]:
        verdict = "was too noisy to trust" if WARNING in worst.labels else "was quiet"
        verdict += f", and is the worst of {len(nodes)} measurements" * (len(nodes) > 1)
        lead = f"{worst.target} {verdict}: its noisiest core lost a share of "
        yield Answer(lead, Value(worst, "lost_fraction"), " of its time.")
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
    yield Table.of("Each node", nodes, ["target", *names, *METRICS, "slow_cpus"])
    yield Table.of("Each core", cores, ["target", *varying(cores), *METRICS], folded=True)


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
