"""anneal.compare in the report."""

from collections.abc import Iterator, Sequence

from postmoore.core.answers import phrase, ranked
from postmoore.core.blocks import Answer, Block, Cell, Chart, Finding, Section, Table, Value, grouped
from postmoore.core.records import Record


def section(results: Section) -> Iterator[Block]:
    records = results.records
    yield from _answer(records)
    yield Finding(
        "This is no race between machines. QAOA's cuts are those of untrained angles without noise, an annealer's are "
        "a classical sampler's on its instructions, and no quantum device was run.",
        level="warning",
    )
    for title, metric in (("Answers", "cut_share"), ("Qubits", "qubits"), ("Instructions", "instruction_bytes")):
        if drawn := [record for record in records if metric in record.metrics]:
            yield _bars(
                title, metric, drawn, list(dict.fromkeys(_series(r) for r in records if r.get("part") != "time"))
            )
    yield _table("Size and answers", records, ("approach", "qubits", "instruction_bytes", "cut_share", "fault_free"))
    times = ("approach", "device_read_time_s", "device_programming_time_s", "classical_read_time_s")
    note = (
        "An annealer's times are assumed unless its target states them. A gate machine's time leaves out loading the "
        "program and the wait between shots."
    )
    yield _table("Times", records, times, note)


def _answer(records: Sequence[Record]) -> Iterator[Answer]:
    """The best annealer against the best gate machine, or else against the next machine, on the first instance."""
    for instance in grouped((record for record in records if "cut_share" in record.metrics), ["instance"])[:1]:
        machines = ranked(instance, "cut_share", ["machine"], highest=True)
        quantum = [record for record in machines if "qubits" in record.metrics] or machines
        best, *rest = quantum
        rival = next((r for r in rest if r.get("approach") != best.get("approach")), rest[0] if rest else None)
        yield Answer(
            *(
                f"On {best.get('instance')}, the mean cut is ",
                Value(best, "cut_share"),
                f" of the greatest on {_machine(best)}",
            ),
            *(phrase(", against ", Value(rival, "cut_share"), f" on {_machine(rival)}") if rival else []),
            ".",
        )


def _machine(record: Record) -> str:
    return f"{record.get('machine')} ({str(record.get('approach')).partition(',')[0]})"


def _table(title: str, records: Sequence[Record], names: Sequence[str], note: str = "") -> Table:
    rows: list[list[Cell]] = []
    for instance in grouped(records, ["instance"]):
        for group in grouped(instance, ["machine"]):
            cells = [next((Value(r, name) for r in group if r.get(name) is not None), None) for name in names]
            rows.append([Value(group[0], "instance"), Value(group[0], "machine"), *cells])
    return Table(title, ["instance", "machine", *names], rows, note)


def _series(record: Record) -> str:
    return f"{record.get('machine')}: {record.get('approach')} ({record.origin})"


def _bars(title: str, metric: str, records: Sequence[Record], every_series: list[str]) -> Chart:
    """A series keeps its colour from chart to chart."""
    legend = {"labelLimit": 520}
    rows = [
        {"instance": r.get("instance"), "series": _series(r), metric: r.metrics[metric], "origin": r.origin}
        for r in records
    ]
    encoding = {
        "y": {"field": "instance", "type": "nominal", "sort": None, "title": None},
        "yOffset": {"field": "series", "type": "nominal", "sort": None},
        "x": {"field": metric, "type": "quantitative"},
        "color": {
            "field": "series",
            "type": "nominal",
            "scale": {"domain": every_series},
            "title": None,
            "legend": legend,
        },
    }
    return Chart(title, {"mark": "bar", "width": 230, "height": 230, "encoding": encoding}, records, rows)
