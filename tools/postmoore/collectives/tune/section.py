"""collectives.tune in the report."""

from collections.abc import Iterator
from itertools import islice

from postmoore.collectives.answers import subject_of
from postmoore.collectives.curves import curves, describe, distinguishing
from postmoore.collectives.timings_section import doubts, setting_table
from postmoore.core.answers import counted
from postmoore.core.blocks import Answer, Block, Cell, Finding, Section, Table, Value, grouped, span
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_DRAWN = 6


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    yield from _answer(records)
    yield from doubts(records)
    names = ["target", "ranks", *distinguishing(records, ["algorithm", "message_bytes"])]
    points = grouped(records, ["point"])
    for number, sweep in enumerate(points):
        title = describe(sweep[0], names) + (f", repeat {sweep[0].repeat}" if sweep[0].repeat else "")
        tuned = [record for record in sweep if record.params["algorithm"] == "tuned"]
        yield _verdict(title, tuned)
        yield _best(title, sweep, tuned, folded=number >= _MOST_DRAWN)
    for sweep in islice(grouped(records, names), _MOST_DRAWN):
        sound = [r for r in sweep if r.params["algorithm"] in ("default", r.get("algorithm_ran"))]
        note = "A forced algorithm is drawn only at the sizes where it really ran."
        yield from curves(f"Each algorithm: {describe(sweep[0], names)}", sound, "message_bytes", "latency_s", note)
    yield setting_table(records)
    columns = [*names, "message_bytes", "algorithm", "algorithm_ran", "latency_s", "p99_s", WARNING]
    yield Table.of("Every result", records, columns, folded=True)


def _answer(records: list[Record]) -> Iterator[Answer]:
    tuned = [record for record in records if record.params["algorithm"] == "tuned"]
    for sweep in grouped(tuned, ["point"])[:1]:
        subject = subject_of(sweep, with_size=False) + f" of {sweep[0].target}"
        gains, losses = ([record for record in sweep if record.get("gain") == word] for word in ("faster", "slower"))
        loss = f", and slower at {len(losses)}" * bool(losses)
        if gains:
            sizes = f" faster than the library's own choice at {len(gains)} of {counted(len(sweep), 'size')}{loss}."
            yield Answer(f"Tuning makes {subject} ", *span(gains, "tuning_speedup"), sizes)
        else:
            yield Answer(
                f"Tuning was not shown to make {subject} faster at any of {counted(len(sweep), 'size')}{loss}."
            )


def _verdict(title: str, tuned: list[Record]) -> Finding:
    def sizes(verdict: str) -> str:
        return show([record.params["message_bytes"] for record in tuned if record.get("gain") == verdict], "B")

    parts = [f"the file is {verdict} at {sizes(verdict)}" for verdict in ("faster", "slower") if sizes(verdict)]
    if not parts:
        parts = ["no gain beyond noise" if sizes("none beyond noise") else "no gain could be judged"]
    return Finding(f"On {title}: {', and '.join(parts)}.", level="warning" if sizes("slower") else "note")


def _best(title: str, records: list[Record], tuned: list[Record], folded: bool) -> Table:
    defaults = {r.params["message_bytes"]: r for r in records if r.params["algorithm"] == "default"}
    rows: list[list[Cell]] = []
    for record in tuned:
        default = defaults.get(record.params["message_bytes"])
        before = [Value(default, name) if default else None for name in ("algorithm_ran", "latency_s")]
        after = [Value(record, name) for name in ("chosen", "latency_s", "tuning_speedup", "gain")]
        rows.append([Value(record, "message_bytes"), *before, *after])
    headings = ["Size", "Default", "Without the file", "Best", "With the file", "tuning_speedup", "Gain"]
    note = "The times come from fresh launches, not from the sweep that made the choice."
    return Table(f"The best algorithm for each size: {title}", headings, rows, note, folded)
