"""compress.apply in the report."""

from collections.abc import Iterator

from postmoore.core.answers import where_of
from postmoore.core.blocks import Answer, Block, Finding, Section, Table, Value, case_of, varying
from postmoore.core.records import WARNING


def section(results: Section) -> Iterator[Block]:
    totals = [record for record in results.records if "written_bytes" in record.metrics]
    others = [record for record in results.records if "written_bytes" not in record.metrics]
    for first in totals[:1]:
        yield Answer(
            f"The copy{where_of(case_of(first, varying(totals))) * (len(totals) > 1)} takes ",
            *(Value(first, "written_bytes"), " in place of ", Value(first, "disk_bytes"), "."),
        )
    for record in totals[:3]:
        shard = f", shard {record.params['shard']}," if "shard" in record.params else ""
        sizes = (Value(record, "disk_bytes"), " to ", Value(record, "written_bytes"))
        yield Finding(f"{record.params['file']}{shard} went from ", *sizes, ", and was read back and verified.")
    names = [name for name in varying(results.records) if name != "variable"]
    sizes_shown = ["files", "files_kept", "disk_bytes", "written_bytes", "saving_percent", WARNING, "note"]
    yield Table.of("What was written", totals, ["file", *names, "output", *sizes_shown])
    shown = ["variable", "codec", "setting", "files", "max_abs_error", "steps_passed_percent", WARNING]
    yield Table.of("The variables that a loss was planned for", others, [*names, *shown])
