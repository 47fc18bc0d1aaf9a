"""The fabric model's errors on the SHARP paper's tables and on real logs, and its speed at 100,000 nodes."""

import statistics
from pathlib import Path

from collective_logs import FOLDER, LOGS, points_of
from pairs import lacks_peer, print_figures, seconds

from postmoore.collectives.fit.run import fit
from postmoore.collectives.import_.experiment import ImportParams
from postmoore.collectives.import_.run import results_of
from postmoore.collectives.model.experiment import ModelParams
from postmoore.collectives.model.run import predict
from postmoore.collectives.paper import tables as paper
from postmoore.core.targets import TargetLibrary
from postmoore.models.fabric.facet import Fabric

SHARP_128 = TargetLibrary(Path()).load("sharp-128").facet("fabric")


def checks(results, fabric, **options):
    _, fitted = fit(points_of(results, fabric, **options), fabric)
    return {result.params["check"]: result.metrics for result in fitted if "check" in result.params}


def errors(metrics):
    text = f"median {metrics['median_error_percent']:.1f}%, worst {metrics['worst_error_percent']:.1f}%"
    text += f"; log-log {metrics['log_log_error_percent']:.1f}%" if "log_log_error_percent" in metrics else ""
    return text + (f"; run to run {metrics['spread_percent']:.1f}%" if "spread_percent" in metrics else "")


def figures():
    tables = checks(paper.published(), SHARP_128)
    what = f"The fit to the paper's {tables['fit']['points']} figures, with {tables['fit']['parameters']} parameters"
    yield what, errors(tables["fit"]), "4% and 15%, with at most 10"
    yield "Table 2, each setting left out", errors(tables["settings"]), "median 15%"
    yield "Table 1, top quarter of sizes left out", errors(tables["top sizes"]), "none"
    tops = []
    for name, stated, options in LOGS:
        tops.append(checks(results_of(ImportParams(file=FOLDER / name, **stated)), Fabric(), **options)["top sizes"])
        yield f"`{name}`, top quarter left out", errors(tops[-1]), "median 15%"
    ours, line = (statistics.median(top[f"{n}_error_percent"] for top in tops) for n in ("median", "log_log"))
    yield f"The median of those {len(tops)} logs", f"{ours:.1f}%; log-log {line:.1f}%", "15%"
    params = ModelParams(nodes=100_000, sizes="4B..1MiB")
    dragonfly = Fabric(routers_per_group=56, groups=69, global_links=14, nodes_per_switch=26)
    for name, fabric in (("fat tree", SHARP_128), ("dragonfly", dragonfly)):
        taken = statistics.median(seconds(lambda fabric=fabric: list(predict(params, fabric))) for _ in range(15))
        yield f"19 sizes on both paths for 100,000 nodes of a {name}, without start-up", f"{taken:.2f} s", "under 1 s"


if not FOLDER.exists():
    lacks_peer(f"the logs in {FOLDER}")
print_figures(figures())
