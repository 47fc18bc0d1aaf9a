"""gate.compare: one circuit in one format on one machine, for each way to feed the controller."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.files import write_text
from postmoore.core.records import Label, Result
from postmoore.quantum.gate.circuits import maxcut
from postmoore.quantum.gate.circuits.sources import Source, source_of
from postmoore.quantum.gate.compare.experiment import CompareParams
from postmoore.quantum.gate.compile.compiler import compile_source
from postmoore.quantum.gate.compile.emitting import STREAM, keys_of, write_program
from postmoore.quantum.gate.machine.device import Device
from postmoore.quantum.gate.machine.execution import PER_CONTROLLER, STORED, Feed, crossings, feed_for
from postmoore.quantum.gate.machine.keys import GateKeys
from postmoore.quantum.gate.machine.timing import Schedule, Supply, schedule
from postmoore.quantum.gate.stream.code import Code, Part, Program
from postmoore.quantum.gate.stream.codec import DoesNotFit, rounding_errors
from postmoore.quantum.gate.stream.isa import GateFormat, load_isa
from postmoore.quantum.gate.stream.listing import words_and_text
from postmoore.quantum.gate.stream.masks import IS_PAIR, MEASURES, TAKES_TIME, among
from postmoore.quantum.gate.stream.operations import BRANCHES, OP

# Stalls below this share of the run time do not count as falling behind.
STALL_ALLOWANCE = 0.01
Metrics = dict[str, float]


@dataclass(frozen=True)
class Case:
    source: Source
    isa: GateFormat
    device: Device
    program: Program
    parts: list[Part]
    code: Code

    @cached_property
    def durations(self) -> NDArray[np.float64]:
        if np.isnan(durations := self.device.durations(self.code)).any():
            raise InputError("the circuit has a delay in dt", file=self.source.path, fix="Give the target a qpu.dt.")
        return durations

    @cached_property
    def ideal(self) -> Schedule:
        return schedule(self.code, self.program.outline, self.durations, self.device.keys.feedback_latency)

    def timed(self, supply: Supply | None) -> Schedule:
        """With the cost of synchronising controllers."""
        keys, each = self.device.keys, self.isa.controller_qubits
        has_several = each is not None and self.active.max(initial=0) >= each
        durations = self.durations + crossings(self.code, self.isa) * keys.sync_latency
        feedback = keys.feedback_latency + has_several * keys.sync_latency
        return schedule(self.code, self.program.outline, durations, feedback, supply)

    @cached_property
    def touches(self) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        """A row and a qubit for each time that an instruction other than a delay works on one."""
        code = self.code
        rows, pairs = np.flatnonzero((TAKES_TIME & ~among("delay"))[code.op]), np.flatnonzero(IS_PAIR[code.op])
        return np.concatenate([rows, pairs]), np.concatenate([code.target[rows], code.control[pairs]])

    @cached_property
    def active(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.bincount(self.touches[1]))

    @cached_property
    def angle_errors(self) -> Metrics:
        """A rotation that is off by e turns the state by at most e / 2, and such turns add at worst."""
        errors = rounding_errors(self.code, self.isa)
        bound = np.sin(min(errors.sum() / 2, np.pi / 2)) ** 2
        return {"max_angle_error_rad": errors.max(initial=0), "angle_infidelity": bound}


def run(params: CompareParams, context: Context) -> Iterator[Result]:
    seed, isa, keys = context.seed or 0, load_isa(params.isa), keys_of(context.target)
    source = source_of(params, seed)
    if source.surface:
        source.surface.check_fits_memory()
    try:
        with source.refusals_located():
            compiled = compile_source(source, isa, keys, seed)
            parts = list(compiled.program.parts())
            case = Case(source, isa, compiled.device, compiled.program, parts, Code.joined(p.code for p in parts))
            yield from _results(case, params, seed, context.folder)
    except DoesNotFit as error:
        yield Result(status="skipped", message=str(error), params={"executions": None})


def _results(case: Case, params: CompareParams, seed: int, folder: Path) -> Iterator[Result]:
    isa, source, keys = case.isa, case.source, case.device.keys
    if not (executions := [way for way in params.executions if way != PER_CONTROLLER or isa.controller_qubits]):
        raise DoesNotFit(f"the format {isa.name} has a single controller", "")
    shared = _of_circuit(case, seed)
    artifacts = _words_artifact(case, folder) if params.circuit == "half-adder" else {}
    for execution in dict.fromkeys(executions):
        counts = write_program(case.program, isa, folder / STREAM, loops=execution == STORED)
        (folder / STREAM).unlink()
        feed = feed_for(execution, case.parts, case.code, isa, keys)
        actual = case.timed(feed.supply)
        metrics = shared | counts | _of_supply(case, feed) | _of_time(case, actual)
        if case.device.has_errors and not source.surface:
            metrics["estimated_success"] = _success(case, actual)
        if params.simulate:
            metrics |= _fidelities(case, actual)
        limits = _limits(metrics, execution, is_endless=source.surface is not None)
        metrics["keeps_up"] = int(not limits)
        labels: dict[str, Label] = {"verdict": ", ".join(limits) or "keeps up", **_remarks(case)}
        if source.surface:
            labels["code_distance"] = source.surface.distance
        coordinates = {"executions": None, "execution": execution}
        yield Result(params=coordinates, labels=labels, metrics=metrics, artifacts=artifacts)


def _of_circuit(case: Case, seed: int) -> Metrics:
    source, code, isa = case.source, case.code, case.isa
    pairs = int(IS_PAIR[code.op].sum())
    metrics: Metrics = {"qubits": source.qubits, "addressable_qubits": isa.addressable_qubits, "two_qubit_gates": pairs}
    if pairs and case.device.couplers is None:
        metrics["routing_overhead"] = 1.0
    elif pairs:
        unrouted = compile_source(source, isa, GateKeys(gates=tuple(case.device.gates)), seed).program.code()
        if needed := int(IS_PAIR[unrouted.op].sum()):
            metrics["routing_overhead"] = pairs / needed
    if isa.controller_qubits:
        metrics["controller_crossings"] = int(crossings(code, isa).sum())
    return metrics | case.angle_errors | (maxcut.cuts(source.graph, source.circuit) if source.graph else {})


def _of_supply(case: Case, feed: Feed) -> Metrics:
    keys, size, ideal = case.device.keys, case.isa.word.word_bytes, case.ideal
    is_measure = MEASURES[case.code.op]
    # A result word answers each word that measures.
    readout = size * int(np.count_nonzero(feed.supply.words[is_measure]))
    metrics: Metrics = {
        "program_bytes": feed.program_bytes,
        "macro_bytes": feed.macro_bytes,
        "memory_bytes": feed.memory_bytes,
        "memory_load": feed.memory_bytes / max(keys.controller_memory, 1),
        "bandwidth_bytes_per_s": feed.bandwidth,
        "readout_bytes": readout,
    }
    if not ideal.length:
        return metrics
    order = np.argsort(ideal.starts, kind="stable")
    starts, sent = ideal.starts[order], np.concatenate([[0], np.cumsum(feed.path_words[order])])
    # The peak is over the time of the shortest gate, within which a controller has no slack.
    timed = case.durations[(case.durations > 0) & (case.code.op != OP["delay"])]
    window = timed.min() if timed.size else ideal.length
    peak = (sent[np.searchsorted(starts, starts + window * (1 - 1e-6))] - sent[:-1]).max() * size / window
    backlog = sent[1:] - starts * feed.bandwidth / size
    needed = int(np.ceil((backlog - np.minimum.accumulate(backlog - np.diff(sent))).max() - 1e-6))
    mean = sent[-1] * size / ideal.length
    if each := feed.supply.link_qubits:
        readout = size * int(np.bincount(case.code.target[is_measure] // np.int64(each)).max(initial=0))
    return metrics | {
        "mean_issue_bytes_per_s": mean,
        "peak_issue_bytes_per_s": peak,
        "load": mean / feed.bandwidth + feed.macro_words.sum() / keys.macro_rate / ideal.length,
        "peak_load": peak / feed.bandwidth,
        "queue_needed_words": needed,
        "queue_load": needed / keys.queue_depth,
        "readout_bytes_per_s": readout / ideal.length,
        "readout_load": readout / ideal.length / (keys.readout_bandwidth or keys.link_bandwidth),
    }


def _of_time(case: Case, actual: Schedule) -> Metrics:
    ideal, synchronised, time = case.ideal.length, case.timed(None).length, actual.length
    metrics = {"ideal_time_s": ideal, "run_time_s": time, "stall_time_s": time - synchronised}
    if ideal:
        metrics["slowdown"] = time / ideal
    if case.isa.controller_qubits:
        metrics["sync_time_s"] = synchronised - ideal
    if actual.branch_latency:
        metrics["branch_latency_s"] = actual.branch_latency
        metrics["deadline_fraction"] = actual.branch_latency / case.device.keys.feedback_deadline
    t2 = case.device.lifetime("t2", case.active) if case.active.size else None
    if t2 is not None:
        metrics["t2_fraction"] = time / t2.min()
    if code := case.source.surface:
        rows = len(case.code) - len(case.parts[-1].code)
        metrics["round_time_s"] = (actual.starts + actual.durations)[:rows].max() / code.rounds
        metrics |= {} if t2 is None else {"round_t2_fraction": metrics["round_time_s"] / t2.min()}
    return metrics


def _success(case: Case, actual: Schedule) -> float:
    """A qubit is idle between its first and last instruction, wherever none works on it."""
    success = np.prod(1 - case.device.errors(case.code)) * (1 - case.angle_errors["angle_infidelity"])
    (rows, qubits), width = case.touches, case.program.outline.qubits
    first, last = np.full(width, np.inf), np.zeros(width)
    np.minimum.at(first, qubits, actual.starts[rows])
    np.maximum.at(last, qubits, (actual.starts + actual.durations)[rows])
    idle = np.maximum(last - first - np.bincount(qubits, case.durations[rows], width), 0)[case.active]
    t1, t2 = (case.device.lifetime(name, case.active) for name in ("t1", "t2"))
    t1 = np.full(len(idle), np.inf) if t1 is None else t1
    t2 = 2 * t1 if t2 is None else np.minimum(t2, 2 * t1)
    return float(success * np.prod(1 / 2 + np.exp(-idle / t1) / 6 + np.exp(-idle / t2) / 3))


def _fidelities(case: Case, actual: Schedule) -> Metrics:
    t1, t2 = (case.device.lifetime(name, case.active) for name in ("t1", "t2"))
    if t1 is None or t2 is None or case.source.surface:
        return {}
    from postmoore.quantum.gate.machine import decoherence

    if not decoherence.can_simulate(case.code):
        return {}
    best = decoherence.fidelity(case.code, case.ideal, t1, t2)
    is_on_time = np.array_equal(actual.starts, case.ideal.starts)
    reached = best if is_on_time else decoherence.fidelity(case.code, actual, t1, t2)
    return {"fidelity": reached, "fidelity_lost": best - reached}


def _limits(metrics: Metrics, execution: str, is_endless: bool) -> list[str]:
    """Why it does not keep up. A queue that starts full hides a shortfall only from a run that ends."""
    stalls = metrics["stall_time_s"] > STALL_ALLOWANCE * metrics["ideal_time_s"]
    is_starved = metrics.get("load", 0) > 1 and (stalls or is_endless)
    path_load = metrics.get("mean_issue_bytes_per_s", 0) / metrics["bandwidth_bytes_per_s"]
    path = "macros" if path_load < metrics.get("load", 0) / 2 else "memory" if execution == STORED else "link"
    limits = {
        "memory too small": metrics["memory_load"] > 1,
        f"{path} too slow": is_starved,
        "fits the queue only": metrics.get("load", 0) > 1 and not is_starved,
        "stalls on peaks": stalls and not is_starved,
        "readout too slow": metrics.get("readout_load", 0) > 1,
        "misses the deadline": metrics.get("deadline_fraction", 0) > 1,
    }
    return [name for name, applies in limits.items() if applies]


def _remarks(case: Case) -> dict[str, Label]:
    if among("while", "until")[case.code.op].any():
        return case.source.labels("the run length is unbounded: each while loop is counted once")
    has_branches = among(*BRANCHES)[case.code.op].any()
    return case.source.labels() | ({"note": "every branch is counted as taken"} if has_branches else {})


def _words_artifact(case: Case, folder: Path) -> dict[str, str]:
    rows = list(words_and_text(case.code, case.isa))
    write_text(folder / "words.json", json.dumps({"schema": 1, "rows": rows}) + "\n")
    return {"words": "words.json"}
