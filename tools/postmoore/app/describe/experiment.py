"""app.describe: its metrics."""

from postmoore.app.describe.section import section
from postmoore.app.trace.params import TOTALS, TraceParams, included_files
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Planning, Reporting
from postmoore.core.records import PART, Metric

EXPERIMENT = Experiment(
    title="What a trace holds: its traffic, its sizes, and its time by call",
    params=TraceParams,
    run="postmoore.app.describe.run:run",
    origin="imported",
    metrics=TOTALS | {"call_s": Metric(label="In this call")},
    planning=Planning(includes={"trace": included_files}),
    comparing=Comparing(
        headline=("sent_bytes",), is_diagnostic=True, coordinates=(PART, "call", "up_to_bytes", "pair")
    ),
    reporting=Reporting(
        section=section,
        method=(
            "Messages and bytes are those of the program's own point-to-point calls. A collective call is counted on "
            "each rank. Times are means over the ranks, except that of the whole run, and are those of the machine "
            "that it was recorded on. An mpiP report has no peers, and gives sizes to four digits, as a mean for each "
            "place in the program."
        ),
    ),
    cli=CommandLine(
        argument="trace",
        exports=(Export(("--matrix",), "matrix", "Write the traffic matrix, as CSV.", is_text=True),),
        columns=(
            *(PART, "call", "up_to_bytes", "pair", "ranks", "calls", "messages", "sent_bytes", "collectives"),
            *("recorded_s", "call_s", "mpi_percent"),
        ),
        example="postmoore app describe melt.trace",
    ),
)
