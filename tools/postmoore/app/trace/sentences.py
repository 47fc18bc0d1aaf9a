"""What the report says of any trace. Light."""

from collections.abc import Iterator, Sequence

from postmoore.core.blocks import Answer, Finding, Value
from postmoore.core.records import WARNING, Record


def mpi_share(totals: Sequence[Record]) -> Answer:
    """Of the trace that spends the most in MPI."""
    record = max(totals, key=lambda record: record.metrics.get("mpi_percent", 0))
    which = f"Of {len(totals)} traces, " if len(totals) > 1 else ""
    name = f"{which}{record.labels['trace_of']}"
    start = f"{name[0].upper()}{name[1:]}, on {record.metrics['ranks']:,} ranks, "
    traffic: list[Value | str] = [
        Value(record, "messages"),
        " messages and ",
        Value(record, "collectives"),
        " collective calls.",
    ]
    traffic += [" The trace is partial."] * bool(record.labels.get("is_partial"))
    if "mpi_percent" not in record.metrics:
        return Answer(f"{start}makes ", *traffic)
    return Answer(f"{start}spends ", Value(record, "mpi_percent"), " of its time in MPI, with ", *traffic)


def warnings(records: Sequence[Record]) -> Iterator[Finding]:
    """Each doubt once, with the targets that it concerns."""
    targets: dict[str, dict[str, None]] = {}
    for record in records:
        for doubt in filter(None, str(record.labels.get(WARNING, "")).split("; ")):
            targets.setdefault(doubt, {})[record.target] = None
    for doubt, names in targets.items():
        yield Finding(f"On {' and '.join(names)}, {doubt}.", level="warning")
