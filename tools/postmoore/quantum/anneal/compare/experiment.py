"""anneal.compare: the same max-cut instances on gate machines, annealers and a classical solver."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from postmoore.core.blocks import Block, Cell, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Planning, Reporting
from postmoore.core.models import InputRecords, Params
from postmoore.core.records import LEFT_OUT, WARNING, Metric, Record, Result, read_records
from postmoore.quantum.anneal.params import CITATIONS

# A record has one origin, so the answers and the times of a machine are two records.
_ANSWERS, _TIME = "answers", "time"
_KINDS = ("anneal.solve", "gate.compare")
_NO_VARIANT = {"target", "repeat", "problem", "graph", "part", "optimum"}


class CompareParams(Params):
    annealing: InputRecords
    """Records of anneal.solve on max-cut files: on annealers, and without one for the classical solver."""
    gate: InputRecords | None = None
    """Records of gate.compare for qaoa on the same files."""


def run(params: CompareParams, context: Context) -> Iterator[Result]:
    given = [r for r in read_records(params.annealing) if r.kind == "anneal.solve"]
    given += [r for r in read_records(params.gate) if r.kind == "gate.compare"] if params.gate else []
    solved, gates = ([r for r in given if r.kind == kind and r.status == "ok"] for kind in _KINDS)
    if not solved or not all(r.get("problem") and r.get("input_format") == "maxcut" for r in solved):
        raise InputError("`annealing` needs results of anneal.solve, all on files with `input_format: maxcut`")
    if params.gate and not (gates and all(record.get("graph") for record in gates)):
        raise InputError("`gate` needs results of gate.compare, all for qaoa with a `graph`")
    digests: dict[str, str] = {}
    for records, key, convert in ((gates, "graph", _of_gate), (solved, "problem", _of_annealing)):
        variants = [name for name in varying(records) if name not in _NO_VARIANT]
        for record in records:
            instance = PurePath(record.params[key]).name
            digest = record.provenance.get("inputs", {}).get(record.params[key])
            if digest and digests.setdefault(instance, digest) != digest:
                raise InputError(f"the records are of two different files named '{instance}'")
            details = [f"{name} {record.get(name)}" for name in variants if record.get(name) is not None]
            details += [f"repeat {record.repeat}"] if record.repeat else []
            place = {
                "instance": instance,
                "machine": ", ".join([record.target, *details]),
                "annealing": None,
                "gate": None,
            }
            for part, approach, metrics in convert(record):
                labels = {name: record.labels[name] for name in (WARNING, LEFT_OUT) if name in record.labels}
                yield Result(
                    origin=record.origin,
                    params=place | {"part": part},
                    labels=labels | {"approach": approach, "source_record": record.id},
                    metrics={name: value for name, value in metrics.items() if value is not None},
                )
    for record in (record for record in given if record.status != "ok"):
        instance = PurePath(record.get("problem") or record.get("graph") or "").name
        yield Result(
            status="skipped",
            message=f"{record.kind} has no result here ({record.status}): {record.message}",
            params={"instance": instance, "machine": record.target, "annealing": None, "gate": None},
            labels={"source_record": record.id},
        )


_Parts = Iterator[tuple[str, str, dict[str, float | None]]]


def _share(cut: float | None, greatest: float | None) -> float | None:
    return cut / greatest if cut is not None and greatest and greatest > 0 else None


def _of_gate(record: Record) -> _Parts:
    found, approach = record.metrics.get, "QAOA without noise"
    sizes = {"qubits": found("qubits"), "instruction_bytes": found("program_bytes")}
    quality = {"cut_share": _share(found("expected_cut"), found("max_cut")), "fault_free": found("estimated_success")}
    yield _ANSWERS, approach, sizes | quality
    yield _TIME, approach, {"device_read_time_s": found("run_time_s")}


def _of_annealing(record: Record) -> _Parts:
    found, sampler = record.metrics.get, record.get("sampler") or "annealing"
    is_embedded = "part" in record.params or "instructions" in record.metrics
    approach = f"annealer, simulated by {sampler}" if is_embedded else f"classical {sampler}"
    if "part" in record.params:
        yield _TIME, approach, {name: found(name) for name in ("device_read_time_s", "device_programming_time_s")}
        return
    sizes = {"qubits": found("physical_qubits"), "instruction_bytes": found("instruction_bytes")}
    share = _share(found("mean_objective"), found("reference_objective"))
    yield _ANSWERS, approach, sizes | {"cut_share": share, "success_probability": found("success_probability")}
    if (seconds := found("time_to_solution_s")) and (reads := found("reads_to_solution")):
        yield _TIME, approach, {"classical_read_time_s": seconds / reads}


def section(results: Section) -> Iterator[Block]:
    records = results.records
    yield Finding(
        "This is no race between machines. QAOA's cuts are those of untrained angles without noise, an annealer's are "
        "a classical sampler's on its instructions, and no quantum device was run.",
        level="warning",
    )
    for title, metric in (("Qubits", "qubits"), ("Instructions", "instruction_bytes"), ("Answers", "cut_share")):
        if drawn := [record for record in records if metric in record.metrics]:
            yield _bars(title, metric, drawn, list(dict.fromkeys(map(_series, records))))
    yield _table("Size and answers", records, ("approach", "qubits", "instruction_bytes", "cut_share", "fault_free"))
    times = ("approach", "device_read_time_s", "device_programming_time_s", "classical_read_time_s")
    note = (
        "An annealer's times are assumed unless its target states them. A gate machine's time leaves out loading the "
        "program and the wait between shots."
    )
    yield _table("Times", records, times, note)


def _table(title: str, records: Sequence[Record], names: Sequence[str], note: str = "") -> Table:
    rows: list[list[Cell]] = []
    for instance in grouped(records, ["instance"]):
        for group in grouped(instance, ["machine"]):
            cells = [next((Value(r, name) for r in group if r.get(name) is not None), None) for name in names]
            rows.append([Value(group[0], "instance"), Value(group[0], "machine"), *cells])
    return Table(title, ["instance", "machine", *names], rows, note)


def _series(record: Record) -> str:
    return f"{record.get('machine')}: {record.get('approach')}"


def _bars(title: str, metric: str, records: Sequence[Record], every_series: list[str]) -> Chart:
    """A series keeps its colour from chart to chart."""
    legend = {"orient": "bottom", "direction": "vertical", "labelLimit": 520}
    rows = [{"instance": r.get("instance"), "series": _series(r), metric: r.metrics[metric]} for r in records]
    encoding = {
        "y": {"field": "instance", "type": "nominal", "sort": None, "title": None},
        "yOffset": {"field": "series", "type": "nominal", "sort": None},
        "x": {"field": metric, "type": "quantitative"},
        "color": {
            "field": "series",
            "type": "nominal",
            "scale": {"domain": every_series},
            "title": None,
            "legend": legend,
        },
    }
    return Chart(title, {"mark": "bar", "height": 230, "encoding": encoding}, records, rows)


_METHOD = (
    "Restates the results of gate.compare and anneal.solve in common metrics, each with the origin of its source. "
    "Instruction sizes leave out the streams' headers. An annealer's qubits are those of its chains, and a gate "
    "machine's those of the circuit, without any that routing passes through. The quality is the mean cut of one "
    "sample over the greatest cut. Device times come from the targets' durations. A simulator's wall time is never "
    "carried over."
)

EXPERIMENT = Experiment(
    title="Max-cut on gate machines, annealers and a classical solver, side by side",
    params=CompareParams,
    run="postmoore.quantum.anneal.compare.experiment:run",
    origin="simulated",
    metrics={
        "cut_share": Metric(label="Mean cut / greatest cut", better="higher"),
        "success_probability": Metric(label="Success probability", better="higher"),
        "fault_free": Metric(label="Chance of a shot without a fault (estimate)", better="higher"),
        "qubits": Metric(label="Qubits", better="lower"),
        "instruction_bytes": Metric(label="Size of the instructions", better="lower"),
        "device_read_time_s": Metric(label="Device time for one sample", better="lower"),
        "device_programming_time_s": Metric(label="Device time for programming", better="lower"),
        "classical_read_time_s": Metric(label="Classical time for one sample", better="lower", deterministic=False),
    },
    planning=Planning(
        # On a target that a source also has, a study would hand over only that target's records.
        default_target="unstated"
    ),
    comparing=Comparing(coordinates=("instance", "machine", "part")),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=CITATIONS,
    ),
    cli=CommandLine(
        columns=(
            "instance",
            "machine",
            "approach",
            "qubits",
            "instruction_bytes",
            "cut_share",
            "device_read_time_s",
            "classical_read_time_s",
        ),
        example="postmoore anneal compare --annealing annealers/ --gate qaoa/",
    ),
)
