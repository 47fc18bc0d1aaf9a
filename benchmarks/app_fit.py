"""The fabric fit between the sizes that it saw, and streaming aggregation against a log with SHARP off and on."""

import statistics

import numpy as np
from collective_logs import FOLDER, LOGS, points_of
from pairs import lacks_peer, print_figures

from postmoore.collectives.fit.calibrate import calibrate
from postmoore.collectives.fit.validation import corrections_of, errors_of
from postmoore.collectives.import_.experiment import ImportParams
from postmoore.collectives.import_.run import results_of
from postmoore.models.fabric.facet import Fabric

BOTH_WAYS = "nccl-sharp-off-then-on.out"
LONG = 2**28


def left_out(points, start):
    """By a point's number, its error when its size is left out. The smallest and the largest always stay."""
    errors, sizes = {}, [point.params["message_bytes"] for point in points]
    for size in sorted(set(sizes))[1:-1]:
        rest = [point for point, own in zip(points, sizes, strict=True) if own != size]
        fabric, numbers = calibrate(rest, start, ()), [number for number, own in enumerate(sizes) if own == size]
        errors |= errors_of(points, numbers, fabric, corrections_of(rest, fabric))
    return errors


def spread(errors):
    errors = np.abs(list(errors))
    return f"median {np.median(errors):.1%}, worst {errors.max():.1%}, of {len(errors)}"


def inner_sizes():
    pooled, medians = [], []
    for name, stated, options in LOGS:
        points = points_of(results_of(ImportParams(file=FOLDER / name, **stated)), Fabric(), **options).points
        errors = list(left_out(points, Fabric()).values())
        pooled, medians = pooled + errors, [*medians, statistics.median(map(abs, errors))]
        yield f"`{name}`", spread(errors), "median 5%"
    yield f"All points of those {len(LOGS)} logs", spread(pooled), "median 5%"
    yield "The median of the logs' medians", f"{statistics.median(medians):.1%}", "5%"


def streaming():
    """The log's banners say which run is which. Each GPU has its own adapter, and so counts as a node."""
    results = list(results_of(ImportParams(file=FOLDER / BOTH_WAYS)))
    for result in results:
        result.params["nodes"] = result.params["ranks"]
        result.labels["ran_on"] = "sharp" if result.params["run"] == 2 else "host"
    start = Fabric(streaming_bandwidth=1e10)
    points = points_of(results, start).points
    off, on = ([n for n, point in enumerate(points) if point.plan.path == path] for path in ("host", "sharp"))
    errors = left_out(points, start)
    yield "SHARP off and on in one fit: off", spread(errors[n] for n in off if n in errors), "none"
    yield "The same: on, by streaming aggregation", spread(errors[n] for n in on if n in errors), "none"
    gains = [(1 + errors[a]) / (1 + errors[b]) - 1 for a, b in zip(off, on, strict=True) if a in errors]
    yield "The same: SHARP's speed-up", spread(gains), "none"

    of_hosts = calibrate([points[n] for n in off], start, ())
    blind = of_hosts.model_copy(update={"streaming_bandwidth": of_hosts.stream_bandwidth})
    long = [n for n in on if points[n].params["message_bytes"] >= LONG]
    what = "On, from 256 MiB, with nothing of that run seen, streaming at the hosts' rate"
    yield what, spread(error for _, error in errors_of(points, long, blind)), "none"


if not FOLDER.exists():
    lacks_peer(f"the logs in {FOLDER}")
print_figures(row for rows in (streaming(), inner_sizes()) for row in rows)
