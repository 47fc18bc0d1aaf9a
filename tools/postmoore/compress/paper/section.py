"""compress.paper in the report."""

from collections.abc import Iterator, Sequence

from postmoore.core.answers import bar_chart
from postmoore.core.blocks import Answer, Block, Section, Table, Value, grouped
from postmoore.core.records import Record


def section(results: Section) -> Iterator[Block]:
    yield from _answer(results.records)
    names = ["setting", "codec", "source", "size_fraction", "compress_bytes_per_s", "decompress_bytes_per_s"]
    rows = [
        [Value(record, name) for name in names]
        for of_setting in grouped(results.records, names[:2])
        for record in of_setting
    ]
    note = "The paper ran SZ and zfp as of 2017, on a Core i7-6700. Ours are today's releases on this target."
    yield Table("Random data, in the paper and here", names, rows, note)


def _answer(records: Sequence[Record]) -> Iterator[Block]:
    """The paper's first codec that ran here too."""
    alike = grouped(records, ["setting", "codec"])
    sources = next(
        ({r.params["source"]: r for r in same} for same in alike if len(grouped(same, ["source"])) > 1), None
    )
    if not sources:
        yield Answer("None of the paper's settings was run here.")
        return
    ours, paper = sources["here"], sources["paper"]
    yield Answer(
        f"At {ours.params['setting']}, {ours.params['codec']} leaves ",
        *(Value(ours, "size_fraction"), " of the size of random data, against ", Value(paper, "size_fraction")),
        " in the paper.",
    )
    shown = [record for same in alike for record in same]
    yield bar_chart("Size here and in the paper", shown, "size_fraction", _name, "run")


def _name(record: Record) -> str:
    return ", ".join(record.params[name] for name in ("codec", "setting", "source"))
