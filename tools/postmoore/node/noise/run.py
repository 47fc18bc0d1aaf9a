"""Times a fixed quantum of work on every CPU at once, and finds the detours and the slow cores."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postmoore import _native
from postmoore.core.context import Context
from postmoore.core.hostlist import compress_cpus
from postmoore.core.records import PART, TARGET_WARNING, WARNING, Label, Result
from postmoore.node.noise.experiment import NoiseParams
from postmoore.node.topology import allowed_cpus, confinement

_DISTRIBUTION = "distribution.json"
_STEPS = 15_000  # about 25 µs
_UNDISTURBED = 0.05  # the quantile that stands for a quantum which nothing interrupted
_DETOUR = 1.2  # times a core's median
_WINDOWS = 10

Seconds = NDArray[np.floating[Any]]


def run(params: NoiseParams, context: Context) -> Iterator[Result]:
    # One CPU of each core: two that share one would only measure each other.
    cpus = sorted({cpu.core: cpu.number for cpu in reversed(allowed_cpus())}.values())
    seconds = dict(zip(cpus, _native.node.quantum_seconds(cpus, _STEPS, params.duration), strict=True))
    (context.folder / _DISTRIBUTION).write_text(json.dumps(distribution(seconds)))
    for result in assess(seconds, params.max_noise):
        if result.params[PART] == "node":
            result.artifacts["distribution"] = _DISTRIBUTION
            result.labels |= {"note": confined} if (confined := confinement()) else {}
        yield result


def assess(seconds: Mapping[int, Seconds], max_noise: float) -> Iterator[Result]:
    cores = {cpu: _of_core(quanta.astype(np.float64)) for cpu, quanta in seconds.items()}
    # The lower of two middle values, so that of two cores the slower one stands out.
    usual = float(np.quantile([core.metrics["quantum_s"] for core in cores.values()], 0.5, method="lower"))
    for cpu, core in cores.items():
        core.params = {PART: "core", "cpu": cpu}
        core.metrics["slowness"] = core.metrics["quantum_s"] / usual
    each = {name: [core.metrics.get(name, 0.0) for core in cores.values()] for name in _NODE_VALUES}
    slow = [cpu for cpu, core in cores.items() if core.metrics["slowness"] > 1 + max_noise]
    worst = max(cores, key=lambda cpu: cores[cpu].metrics["lost_fraction"])
    metrics = {name: float(combine(each[name])) for name, combine in _NODE_VALUES.items()} | {"slow_cores": len(slow)}
    if metrics["detour_rate_hz"]:
        metrics["detour_s"] = float(np.average(each["detour_s"], weights=each["detour_rate_hz"]))
    else:
        del metrics["detour_s"], metrics["longest_detour_s"]
    doubts = []
    if metrics["lost_fraction"] > max_noise:
        doubts.append(f"CPU {worst} lost {metrics['lost_fraction']:.1%} of its time to noise")
    if slow:
        doubts.append(f"CPU {compress_cpus(slow)} ran up to {metrics['slowness'] - 1:.1%} slower than the median core")
    labels: dict[str, Label] = {"cores": len(cores), "noisiest_cpu": worst}
    labels |= {"slow_cpus": compress_cpus(slow)} if slow else {}
    if doubts:
        labels[WARNING] = " and ".join(doubts)
        labels[TARGET_WARNING] = f"it is too noisy, as {labels[WARNING]}"
    yield Result(params={PART: "node"}, metrics=metrics, samples=cores[worst].samples, labels=labels)
    yield from cores.values()


# A parallel step ends with its slowest core, so most of the node's figures are its worst core's.
_NODE_VALUES: dict[str, Any] = {
    "lost_fraction": max,
    "quantum_s": np.median,
    "quantum_p99_s": max,
    "slowness": max,
    "detour_rate_hz": np.mean,
    "detour_s": max,
    "longest_detour_s": max,
}


def _of_core(seconds: Seconds) -> Result:
    undisturbed, median, tail = np.quantile(seconds, [_UNDISTURBED, 0.5, 0.99])
    detours = seconds[seconds > _DETOUR * median] - median

    def lost(part: Seconds) -> float:
        return max(0.0, 1 - float(undisturbed / part.mean()))

    metrics = {"lost_fraction": lost(seconds), "quantum_s": median, "quantum_p99_s": tail}
    metrics["detour_rate_hz"] = detours.size / seconds.sum()
    metrics |= {"detour_s": detours.mean(), "longest_detour_s": detours.max()} if detours.size else {}
    windows = [lost(part) for part in np.array_split(seconds, min(_WINDOWS, seconds.size))]
    return Result(metrics=metrics, samples={"lost_fraction": windows})


def distribution(seconds: Mapping[int, Seconds]) -> list[tuple[float, float]]:
    """Times, each with the share of all quanta that took at least as long."""
    pooled = np.sort(np.concatenate(list(seconds.values())))
    counts = np.unique(np.geomspace(1, pooled.size, 80).round().astype(int))
    return [(float(pooled[-count]), float(count / pooled.size)) for count in counts]
