"""collectives.paper in the report."""

from collections.abc import Iterator
from itertools import zip_longest

from postmoore.collectives.answers import subject_of
from postmoore.collectives.curves import curves, describe, distinguishing, nodes_follow_ranks
from postmoore.collectives.paper.tables import SPREADS
from postmoore.core.answers import phrase
from postmoore.core.blocks import Answer, Block, Finding, Section, Table, Value, grouped
from postmoore.core.records import WARNING, Record


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    second = [record for record in records if record.get("osts")]
    first = [record for record in records if not record.get("osts")]
    yield from _answer(first)
    if alone := {record.get("source") for record in first if record.get("single_node")}:
        yield Finding(
            f"The figures of {', '.join(sorted(alone))} come from one node, and say nothing about a network.",
            level="warning",
        )
    for warned in grouped((record for record in records if record.get(WARNING)), ["source"]):
        source, example = warned[0].get("source"), warned[0].get(WARNING)
        yield Finding(f"{len(warned)} of the figures of {source} carry a warning, such as: {example}.", level="warning")
    yield from curves("Latency of allreduce", first, "message_bytes", "latency_s")
    yield _side_by_side("Table 1: latency by size", first, ["message_bytes"])
    yield _side_by_side("Table 2: communicators of 8 ranks at once", second, ["message_bytes", "osts", "communicators"])
    spread = [record for record in first if record.get("table")]
    yield Table.of("The spread in Table 1", spread, ["offload", "message_bytes", *SPREADS], folded=True)


def _answer(records: list[Record]) -> Iterator[Answer]:
    """At the paper's smallest size, with the model's figure for the same call."""
    stated = [record for record in records if record.origin == "published"]
    for same in sorted(grouped(stated, ["message_bytes"]), key=lambda same: same[0].params["message_bytes"]):
        paths = {record.get("offload"): record for record in same}
        if (host := paths.get("host")) and (sharp := paths.get("sharp")):
            call = ("message_bytes", "offload", "nodes", "ranks")
            ours = [r for r in records if r.origin == "modelled" and all(r.get(n) == sharp.get(n) for n in call)]
            yield Answer(
                f"In the paper, SHARP cuts {subject_of([sharp])} from ",
                *(Value(host, "latency_s"), " to ", Value(sharp, "latency_s")),
                *(phrase(", where the model gives ", Value(ours[0], "latency_s")) if len(ours) == 1 else []),
                ".",
            )
            return


def _side_by_side(title: str, records: list[Record], across: list[str]) -> Table:
    """A column for each source and setting, in which repeats and the paper's totals of operations take a row each."""
    implied = ["ranks"] if "communicators" in across else ["nodes"] if nodes_follow_ranks(records) else []
    names = distinguishing(records, [*across, *implied])

    def column(record: Record) -> str:
        return (describe(record, names) or "Latency") + ", extrapolated" * bool(record.get("extrapolated"))

    columns, rows = list(dict.fromkeys(map(column, records))), []
    shown = [*across, *(["total_osts"] if "osts" in across else [])]
    for alike in sorted(grouped(records, across), key=lambda alike: [alike[0].get(name) or 1 for name in across]):
        for cells in zip_longest(*([record for record in alike if column(record) == name] for name in columns)):
            first = next(filter(None, cells))
            head = [Value(first, name) if first.get(name) or name != "communicators" else "1" for name in shown]
            rows.append([*head, *(Value(cell, "latency_s") if cell else None for cell in cells)])
    return Table(title, [*shown, *columns], rows)
