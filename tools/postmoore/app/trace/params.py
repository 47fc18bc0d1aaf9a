"""What the experiments that read a trace share. Light."""

from pathlib import Path

from postmoore.core.models import InputFile, Params
from postmoore.core.records import Metric


class TraceParams(Params):
    trace: InputFile
    """A file of `app record` or `app generate`, an OTF2 trace, or an mpiP report."""


def included_files(path: Path) -> list[Path]:
    """The definitions and events that an OTF2 anchor file stands for."""
    files = [path.with_suffix(".def"), *sorted(path.with_suffix("").glob("*"))] if path.suffix == ".otf2" else []
    return [file for file in files if file.is_file()]


TOTALS = {
    "ranks": Metric(label="Ranks"),
    "calls": Metric(label="Calls", deterministic=False),  # polls vary
    "messages": Metric(label="Messages"),
    "sent_bytes": Metric(label="Sent"),
    "collectives": Metric(label="Collective calls"),
    "recorded_s": Metric(label="Recorded run", deterministic=False),
    "compute_s": Metric(label="Computing", deterministic=False),
    "mpi_s": Metric(label="In MPI", deterministic=False),
    "mpi_percent": Metric(label="Share in MPI", unit="%", deterministic=False),
    "wildcard_receives": Metric(label="Wildcard receives"),
    "failed_polls": Metric(label="Polls that found nothing", deterministic=False),
    "unreplayed_calls": Metric(label="Calls that cannot be replayed"),
    "unreplayed_s": Metric(label="In those calls", deterministic=False),
}
