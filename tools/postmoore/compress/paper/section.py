"""compress.paper in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Section, Table, Value, grouped


def section(results: Section) -> Iterator[Block]:
    names = ["setting", "codec", "source", "size_fraction", "compress_bytes_per_s", "decompress_bytes_per_s"]
    rows = [
        [Value(record, name) for name in names]
        for of_setting in grouped(results.records, names[:2])
        for record in of_setting
    ]
    note = "The paper ran SZ and zfp as of 2017, on a Core i7-6700. Ours are today's releases on this target."
    yield Table("Random data, in the paper and here", names, rows, note)
