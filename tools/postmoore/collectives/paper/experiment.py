"""collectives.paper: its parameters and metrics."""

from postmoore.collectives import family
from postmoore.collectives.family import SHARP_PAPER
from postmoore.collectives.paper.section import section
from postmoore.collectives.paper.tables import SPREADS
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Planning, Reporting
from postmoore.core.models import InputRecords, Params


class PaperParams(Params):
    modelled: InputRecords | None = None
    """Records of collectives.model, to set beside the tables."""
    measured: InputRecords | None = None
    """Records of collectives.run or collectives.import, to set beside the tables."""


_METHOD = (
    "The figures are those of the paper's Tables 1 and 2: OSU's allreduce on Switch-IB 2, with multicast. It "
    "names neither the datatype, taken here as the float of OSU at the time, nor where the ranks of Table 2 "
    "lay, taken as 8 nodes with one rank of each communicator. Rows with a `source` are copies of that target's."
)

EXPERIMENT = Experiment(
    title="The SHARP paper's latencies, beside modelled and measured ones",
    params=PaperParams,
    run="postmoore.collectives.paper.run:run",
    origin="published",
    metrics={"latency_s": family.METRICS["latency_s"]} | SPREADS,
    planning=Planning(check="postmoore.collectives.paper.run:check", default_target="unstated"),
    comparing=Comparing(coordinates=(*family.MATCH, "total_osts", "source"), match=family.MATCH),
    reporting=Reporting(
        section=section,
        method=_METHOD,
        citations=(SHARP_PAPER,),
    ),
    cli=CommandLine(
        columns=("table", "offload", "nodes", "ranks", "message_bytes", "latency_s"),
        example="postmoore collectives paper --target sharp-128",
    ),
)
