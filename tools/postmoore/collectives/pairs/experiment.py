"""collectives.pairs: its parameters and metrics."""

from typing import Annotated

from pydantic import Field

from postmoore.collectives import family
from postmoore.collectives.pairs.section import section
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.launch import Resources
from postmoore.core.models import Bytes, Count, Number, Params, Seconds
from postmoore.core.records import Metric, rate


class PairsParams(Params):
    nodes: Annotated[Count, Field(ge=3)]
    """How many nodes to test. It takes three to tell a slow node from its partner."""
    partners: Annotated[Count, Field(ge=2)] = 2
    """The least number of partners for each node. With nodes − 1, every link is tested."""
    size: Annotated[Bytes, Field(ge=4, le=2**30, multiple_of=4)] = 2**20
    """The message size for the bandwidth."""
    latency_factor: Annotated[Number, Field(gt=1)] = 2.0
    """A pair is slow above this many times the usual latency. Leave room for the hops between switches."""
    bandwidth_factor: Annotated[Number, Field(gt=1)] = 1.3
    """A pair is slow below the usual bandwidth divided by this."""
    budget: Annotated[Seconds, Field(ge=0)] = 0.5
    """The time for one measurement of one pair."""


_METHOD = (
    "One rank runs on each node. In each round all nodes are paired off, and each pair measures half the round "
    "trip of 8 B and the rate of 64 messages in flight, in one direction. The usual speed is the better quartile "
    "of all pairs, so a fault that slows them all is not found. Slow pairs are measured again alone and keep "
    "their better figures, and each suspect then meets up to two sound nodes. A node is slow if all its pairs "
    "are; a link is slow if both its ends are quick with others. The row `all` holds the usual speed."
)

EXPERIMENT = Experiment(
    title="Slow nodes and links",
    params=PairsParams,
    run="postmoore.collectives.pairs.run:run",
    origin="measured",
    metrics={
        "latency_s": family.METRICS["latency_s"],
        "bandwidth_bytes_per_s": rate("Bandwidth"),
        "slow_node_count": Metric(label="Slow node count", better="lower", deterministic=False),
        "slow_link_count": Metric(label="Slow link count", better="lower", deterministic=False),
    },
    planning=Planning(product="hosts"),
    needs=Needs(
        timed=True,
        launches=True,
        resources=lambda params: Resources(nodes=params.nodes, ranks=params.nodes),
        packages=("mpi4py",),
        extra="mpi",
    ),
    comparing=Comparing(coordinates=("pair", "collective", "ranks", "message_bytes"), match=family.MATCH),
    reporting=Reporting(
        section=section,
        method=_METHOD,
    ),
    cli=CommandLine(
        exports=(Export(("-o", "--output"), "hosts", "Save the slow nodes as a host list for sbatch --exclude."),),
        columns=("pair", "latency_s", "bandwidth_bytes_per_s", "verdict", "slow_nodes", "slow_links"),
        example="postmoore collectives pairs --nodes 64 --target cluster -o slow.txt",
    ),
)
