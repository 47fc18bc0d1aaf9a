"""collectives.run in the report."""

from collections.abc import Iterator, Sequence

from postmoore.collectives.answers import answer
from postmoore.collectives.curves import curves
from postmoore.collectives.timings_section import charts, doubts, fallbacks, tables
from postmoore.core.blocks import Block, Finding, Section, Value, grouped
from postmoore.core.output import show
from postmoore.core.records import Record


def section(results: Section) -> Iterator[Block]:
    for part in (answer, _speedups, charts, doubts, fallbacks, _sums, tables):
        yield from part(results.records)


def _sums(records: Sequence[Record]) -> Iterator[Finding]:
    for summed in grouped((record for record in records if "bit_identical" in record.labels), ["target"]):
        subject = f"Floating-point sums on {summed[0].target}"
        if differing := sorted({r.params["message_bytes"] for r in summed if not r.labels["bit_identical"]}):
            yield Finding(f"{subject} differ between runs or ranks at {show(differing, 'B')}.", level="warning")
        else:
            # Two numbers have only one sum.
            caveat = ", as they must be on 2 ranks" if all(record.params["ranks"] == 2 for record in summed) else ""
            yield Finding(f"{subject} were bit-identical from run to run{caveat}.")


def _speedups(records: Sequence[Record]) -> Iterator[Block]:
    faster = [record for record in records if "offload_speedup" in record.metrics]
    for series in grouped(faster, ["target", "collective"]):
        least, most = (pick(series, key=lambda record: record.metrics["offload_speedup"]) for pick in (min, max))
        yield Finding(
            f"On {least.target}, SHARP's speed-up of {least.params['collective']} runs from ",
            Value(least, "offload_speedup"),
            f" at {show(least.params['message_bytes'], 'B')} to ",
            Value(most, "offload_speedup"),
            f" at {show(most.params['message_bytes'], 'B')}.",
        )
    note = "The time on the hosts over that with SHARP, in alternating launches. Only sizes with accepted evidence."
    yield from curves("Offload speed-up", faster, "message_bytes", "offload_speedup", note)
