"""collectives.import: its parameters and metrics."""

from typing import Annotated, Literal

from postmoore.collectives import family
from postmoore.collectives.family import Collective, Datatype
from postmoore.collectives.import_.section import section
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Planning, Reporting
from postmoore.core.models import AnyCase, InputFile, Params, Positive
from postmoore.core.records import rate, timing


class ImportParams(Params):
    file: InputFile
    """The output of OSU, the Intel MPI Benchmarks or nccl-tests."""
    collective: Collective | None = None
    """Where the log does not name it, as in older nccl-tests."""
    ranks: Positive | None = None
    """Where the log does not give them, as in OSU."""
    nodes: Positive | None = None
    """Where the log does not give them."""
    datatype: Datatype | None = None
    """Where the log does not name it, as in OSU before 7.1."""
    offload: Annotated[Literal["sharp", "host"], AnyCase] | None = None
    """What its author says was asked for. The evidence still comes from the log alone."""
    separate_runs: bool = False
    """Keeps a file's runs apart even where it shows no difference between them."""


EXPERIMENT = Experiment(
    title="Results from logs of OSU, the Intel MPI Benchmarks and nccl-tests",
    params=ImportParams,
    run="postmoore.collectives.import_.run:run",
    origin="imported",
    metrics=family.METRICS
    | {
        "fastest_rank_s": timing("Fastest rank"),
        "in_place_latency_s": timing("Latency in place"),
        "bandwidth_bytes_per_s": rate("Bandwidth"),
        "overlap_fraction": rate("Overlap"),
    },
    planning=Planning(default_target="unstated"),
    comparing=Comparing(
        coordinates=("message_bytes", "run", "op", "buffer", "statistic", "communicators", "mode", "group"),
        match=family.MATCH,
    ),
    reporting=Reporting(
        section=section,
        method=(
            "The numbers are the log's own. OSU and the Intel MPI Benchmarks give the mean over ranks of each rank's "
            "mean, with a barrier between calls. nccl-tests queues its calls back to back, so its `pipelined mean` is "
            "another quantity; the latency is its time out of place. Where the ranks are known and the log has no bus "
            "bandwidth, it is computed from the latency. SHARP evidence is read from the lines of the same run."
        ),
    ),
    cli=CommandLine(
        argument="file",
        columns=(
            "collective",
            "ranks",
            "communicators",
            "mode",
            "message_bytes",
            "latency_s",
            "slowest_rank_s",
            "bus_bandwidth_bytes_per_s",
            "bandwidth_bytes_per_s",
            "offload_evidence",
        ),
        example="postmoore collectives import osu_allreduce.out --ranks 128",
    ),
)
