"""anneal.compare: restates the machines' records in common metrics."""

from collections.abc import Iterator
from pathlib import PurePath

from postmoore.core.blocks import varying
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import LEFT_OUT, WARNING, Record, Result, read_records
from postmoore.quantum.anneal.compare.experiment import CompareParams

# A record has one origin, so the answers and the times of a machine are two records.
_ANSWERS, _TIME = "answers", "time"
_KINDS = ("anneal.solve", "gate.compare")
_NO_VARIANT = {"target", "repeat", "problem", "graph", "part", "optimum"}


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
