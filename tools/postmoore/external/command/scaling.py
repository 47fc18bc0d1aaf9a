"""Speed-up and efficiency over a sweep of ranks or threads."""

import statistics
from collections.abc import Sequence

from postmoore.core.blocks import grouped, varying
from postmoore.core.records import WARNING, Metric, Record

WIDTH = ("ranks", "threads", "nodes", "ranks_per_node")

METRICS = {
    "speedup": Metric(label="Speed-up", unit="×", better="higher", deterministic=False),
    "efficiency": Metric(label="Efficiency", better="higher", deterministic=False),
}


def cores_of(record: Record) -> int:
    return int(record.params.get("ranks", 1) * record.params.get("threads", 1))


def add_scaling(records: Sequence[Record]) -> None:
    """Against the fewest cores among the records that differ in nothing else."""
    timed = [record for record in records if record.metrics.get(str(record.labels["scaled_by"]), 0) > 0]
    for kind in grouped(timed, ["target", "scaling", "scaled_by"]):
        for series in _series(kind):
            least = min(map(cores_of, series))
            if least < max(map(cores_of, series)):
                _scale(series, [record for record in series if cores_of(record) == least])


def _series(records: list[Record]) -> list[list[Record]]:
    ignored = (*WIDTH, *growing(records), "repeat")
    return grouped(records, [name for name in varying(records) if name not in ignored])


def growing(records: Sequence[Record]) -> list[str]:
    """The parameters that give the problem's size in weak scaling: they have one value for each number of cores."""
    widths = grouped(records, WIDTH) if records[0].get("scaling") == "weak" else []
    return [
        name for name in varying(records) if widths and all(len(grouped(of_width, [name])) == 1 for of_width in widths)
    ]


def _scale(series: list[Record], narrowest: list[Record]) -> None:
    metric, least = str(series[0].labels["scaled_by"]), cores_of(narrowest[0])
    is_rate, is_weak = series[0].labels["scaled_as"] == "rate", series[0].get("scaling") == "weak"
    # Of several ways to split the fewest cores, the fastest.
    medians = [statistics.median(r.metrics[metric] for r in of_width) for of_width in grouped(narrowest, WIDTH)]
    reference = max(medians) if is_rate else min(medians)
    for record in series:
        growth = cores_of(record) / least
        # A rate counts the work of all cores already. A time in weak scaling stands for `growth` times the work.
        speedups = [
            value / reference if is_rate else reference / value * (growth if is_weak else 1)
            for value in (record.metrics[metric], *(each for each in record.samples[metric] if each > 0))
        ]
        for name, values in {"speedup": speedups, "efficiency": [each / growth for each in speedups]}.items():
            record.metrics[name], record.samples[name] = values[0], values[1:]
        record.labels |= {"cores": cores_of(record), "reference_cores": least, "speedup_in": metric}
        if is_weak and growth > 1 and all(name in (*WIDTH, "repeat") for name in varying([record, narrowest[0]])):
            doubt = "no parameter grows with the cores, so the speed-up holds only if the program's work does by itself"
            record.labels[WARNING] = "; ".join(map(str, filter(None, [record.labels.get(WARNING), doubt])))
