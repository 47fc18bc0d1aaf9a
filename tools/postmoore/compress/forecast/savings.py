"""A forecast in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Finding, Section, Table, Value, varying
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_STATED = 4


def totals_in(results: Section) -> list[Record]:
    return [record for record in results.records if "predicted_bytes" in record.metrics]


def which_of(record: Record, totals: list[Record]) -> str:
    return ", ".join(f"{name} {show(record.get(name))}" for name in varying(totals) if record.get(name) is not None)


def savings(results: Section) -> Iterator[Block]:
    totals = totals_in(results)
    for total in totals[:_MOST_STATED]:
        which = which_of(total, totals)
        yield Finding(
            f"With {which}, the plan shrinks the " if which else "The plan shrinks the ",
            *(Value(total, "disk_bytes"), " now on disk to ", Value(total, "predicted_bytes")),
            *(", a saving of ", Value(total, "saving_percent")),
            *(". Without loss the saving is ", Value(total, "lossless_saving_percent"), "."),
        )
    shown = [
        "file_count",
        "disk_bytes",
        "predicted_bytes",
        "saving_percent",
        "lossless_bytes",
        "lossless_saving_percent",
    ]
    shown += ["disk_factor", "disk_factor_lower", "disk_factor_upper", "sampled_bytes", WARNING]
    notes = dict.fromkeys(f"{note[0].upper()}{note[1:]}." for total in totals if (note := total.get("note")))
    note = " ".join(["An interval is given where the archive was sampled.", *notes])
    yield Table.of("The total saving", totals, [*varying(totals), *shown], note)
