"""compress.breakeven in the report."""

import math
from collections.abc import Iterator

from postmoore.compress.breakeven.model import Route
from postmoore.compress.codecs.legend import AS_STATED, codec_channels, codec_marks, quality_words, speed_against_size
from postmoore.core.answers import bar_chart, ranked
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, case_of, grouped, varying
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_DRAWN = 8
_MOST_LEADERS = 5
_OF_THE_CODEC = ("codec", "quality", "measured_on")


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    names = [name for name in varying(records) if name not in _OF_THE_CODEC]
    cases = grouped(records, names)[:_MOST_DRAWN]
    yield _answer(cases, names)
    if leaders := [record for of_case in cases[:2] for record in _leaders(of_case)]:
        title = "How much faster writing gets, with each codec at its best setting"
        yield bar_chart(title, leaders, "write_speedup", lambda r: f"{case_of(r, names)}, {r.params['codec']}", "case")
    for of_case in cases:
        sound = [record for record in of_case if WARNING not in record.labels]
        paying = [record for record in sound if record.labels["write_pays"]]
        if best := max(paying, key=lambda record: record.metrics["write_speedup"], default=None):
            which = best.params["codec"] + (
                f" at {quality_words(best.params['quality'])}" if "quality" in best.params else ""
            )
            yield Finding(
                f"On {_case(of_case[0])}, {len(paying)} of {len(sound)} settings make writing faster. ",
                f"With {which} it takes ",
                *(Value(best, "write_s"), " instead of ", Value(best, "plain_write_s"), "."),
            )
        else:
            yield Finding(f"On {_case(of_case[0])}, no setting that keeps its bound makes writing faster.")
    yield from (_chart(of_case, results) for of_case in cases)
    head = [*names, "codec", "quality", *(name for name in varying(records) if name == "measured_on")]
    for way, work in (("write", "compress"), ("read", "decompress")):
        shown = [
            "compression_factor",
            f"{work}_bytes_per_s",
            f"{way}_break_even_bytes_per_s",
            f"plain_{way}_s",
            f"{way}_s",
        ]
        shown += [f"{way}_speedup", f"{way}_pays_from_nodes", f"{way}_pays_from_threads", WARNING]
        note = "The nodes are for the threads of the row, and the threads for its nodes. The target may have fewer."
        timed = [record for record in records if f"{way}_s" in record.metrics]
        yield Table.of(f"Time to {way}", timed, [*head, *shown], note, folded=way == "read" or len(timed) > 40)
    saved = ["compression_factor", "saving_percent", "saved_bytes", "effective_capacity_bytes", "note"]
    yield Table.of("Storage saved", records, [*head, *saved], folded=True)


def _answer(cases: list[list[Record]], names: list[str]) -> Answer:
    """Compressing against writing the data as they are, in the first two cases."""
    parts: list[Value | str] = []
    for of_case in cases[:2]:
        where = case_of(of_case[0], names)
        paying = [record for record in of_case if WARNING not in record.labels and record.labels["write_pays"]]
        parts.append(f"; on {where}, " if parts else f"On {where}, ")
        if best := max(paying, key=lambda record: record.metrics["write_speedup"], default=None):
            codec = "compressing" if best.params["codec"] == AS_STATED else best.params["codec"]
            parts += [f"{codec} makes writing {'up to ' * (len(of_case) > 1)}", Value(best, "write_speedup"), " faster"]
        else:
            parts.append("no sound setting makes writing faster")
    return Answer(*parts, ".")


def _leaders(records: list[Record]) -> list[Record]:
    sound = ranked(
        (record for record in records if WARNING not in record.labels), "write_speedup", ["id"], highest=True
    )
    return [of_codec[0] for of_codec in grouped(sound, ["codec"])][:_MOST_LEADERS]


def _case(record: Record) -> str:
    nodes, threads = record.get("nodes"), record.get("threads")
    return f"{record.target} with {nodes:,} node{'s' * (nodes > 1)} of {threads} thread{'s' * (threads > 1)}"


def _chart(records: list[Record], results: Section) -> Chart:
    first = records[0]
    memcpy = first.params.get("storage.memcpy_bandwidth")
    memcpy = memcpy or results.targets.get(first.target, {}).get("storage", {}).get("memcpy_bandwidth")
    route = Route(per_node=first.metrics["storage_bytes_per_s"], memcpy=memcpy or math.inf)
    top = 1.3 * max(2, *(record.metrics["compression_factor"] for record in records))
    factors = [1 + (top - 1) * 0.85**step for step in range(40)]
    curve = [{"compression_factor": f, "compress_bytes_per_s": route.break_even(1, 1 / f)} for f in factors if f > 1.05]
    points = [
        {name: record.get(name) for name in ("compression_factor", "compress_bytes_per_s", "write_speedup")}
        | {"quality": quality_words(record.get("quality") or ""), "origin": record.origin}
        | codec_marks(record, "in doubt")
        for record in records
    ]
    spec = speed_against_size(
        {
            "transform": [{"filter": "!datum.codec"}],
            "mark": {"type": "line", "color": "#555555", "strokeDash": [5, 3], "aria": False},
        },
        {
            "transform": [{"filter": "datum.codec"}],
            "mark": {"type": "point", "size": 55, "strokeWidth": 2, "opacity": 1},
            "encoding": {
                **codec_channels(records, "in doubt"),
                "tooltip": [
                    {"field": "quality"},
                    {"field": "write_speedup", "type": "quantitative", "format": ".3g"},
                ],
            },
        },
    )
    rate = show(first.metrics["storage_bytes_per_s"], "B/s", digits=3)
    note = f"Above the dashed line, compressing makes a write faster. Each node gets {rate} of the file system."
    return Chart(f"Break-even on {_case(first)}", spec, records, [*curve, *points], note)
