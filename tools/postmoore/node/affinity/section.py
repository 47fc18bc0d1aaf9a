"""node.affinity in the report."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from postmoore.core.answers import counted
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, case_of, varying
from postmoore.core.records import WARNING, Record

COLUMNS = ("ranks", "threads", "crowded_threads", "overlapping_ranks", "idle_cores", "split_threads", "openmp")

_MOST_PICTURES = 3  # for each record


def section(results: Section) -> Iterator[Block]:
    names = varying(results.records)
    faulty = [record for record in results.records if WARNING in record.labels]
    example, total = (faulty or results.records)[0], len(results.records)
    if faulty:
        lead = f"{len(faulty)} of {counted(total, 'placement')} {'is' if len(faulty) == 1 else 'are'} faulty: on "
    else:
        lead = f"{'The placement is' if total == 1 else f'All {total} placements are'} sound: on "
    yield Answer(
        *(
            f"{lead}{case_of(example, names)}, the threads that must wait for a CPU number ",
            Value(example, "crowded_threads"),
        ),
        *(", and the idle cores ", Value(example, "idle_cores"), "."),
    )
    for record in sorted(results.records, key=lambda record: WARNING not in record.labels):
        case = case_of(record, names)
        if WARNING in record.labels:
            yield Finding(f"{case}: {record.labels[WARNING]}.", level="warning")
        else:
            yield Finding(f"{case}: every thread has a CPU of its own, and every core is used.")
        alike: dict[str, list[dict[str, Any]]] = {}
        for node in json.loads(results.artifact(record, "masks") or "[]"):
            alike.setdefault(json.dumps([node["cpus"], [rank["masks"] for rank in node["ranks"]]]), []).append(node)
        for first, *others in list(alike.values())[:_MOST_PICTURES]:
            title = f"Masks on {first['node']}" + (f" and {len(others)} more like it" if others else "")
            yield _picture(f"{title} ({case})", first, record)
    yield Table.of("Every placement", results.records, ["target", *names, *COLUMNS])


def _picture(title: str, node: dict[str, Any], record: Record) -> Chart:
    """A row for each thread, under rows for the topology. Neighbouring CPUs are one bar, which keeps it small."""
    cpus, rows = node["cpus"], []

    def bars(row: str, kinds: list[str | None]) -> None:
        for kind, run in groupby(enumerate(kinds), key=lambda each: each[1]):
            places = [place for place, _ in run]
            if kind:
                rows.append({"row": row, "from": places[0], "to": places[-1] + 1, "kind": kind.partition("#")[0]})

    for level, name in enumerate(("sockets", "NUMA nodes", "cores")):
        bars(name, [f"topology#{cpu[level]}" for cpu in cpus])
    threads = {
        f"rank {number if rank['rank'] is None else rank['rank']}"
        + f", thread {thread}" * (len(rank["masks"]) > 1): mask
        for number, rank in enumerate(node["ranks"])
        for thread, mask in enumerate(rank["masks"])
    }
    claims = {cpu[3]: sum(cpu[3] in mask for mask in threads.values()) for cpu in cpus}
    for name, mask in threads.items():
        bars(name, [None if cpu[3] not in mask else "its own" if claims[cpu[3]] == 1 else "shared" for cpu in cpus])
    bars("in no mask", [None if claims[cpu[3]] else "idle" for cpu in cpus])
    ticks = [place + 0.5 for place in range(0, len(cpus), -(-len(cpus) // 24))]
    axis = {"values": ticks, "labelExpr": f"{[cpu[3] for cpu in cpus]}[floor(datum.value)]", "grid": False}
    colours = {"topology": "#bbbbbb", "its own": "#0072b2", "shared": "#e69f00", "idle": "#000000"}
    encoding = {
        "x": {
            "field": "from",
            "type": "quantitative",
            "title": "CPU",
            "axis": axis | {"title": "CPU"},
            "scale": {"nice": False},
        },
        "x2": {"field": "to"},
        "y": {"field": "row", "type": "nominal", "sort": None, "title": None, "axis": {"labelOverlap": True}},
        "color": {
            "field": "kind",
            "type": "nominal",
            "title": None,
            "scale": {"domain": list(colours), "range": list(colours.values())},
        },
    }
    spec = {"mark": {"type": "rect", "stroke": "white"}, "encoding": encoding}
    return Chart(title, spec | {"width": 480, "height": min(18 * (len(threads) + 4), 600)}, [record], rows)
