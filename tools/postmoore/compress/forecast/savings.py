"""A forecast in the report."""

from collections.abc import Iterator

from postmoore.core.answers import ranked, where_of
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, varying
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_STATED = 4


def totals_in(results: Section) -> list[Record]:
    return [record for record in results.records if "predicted_bytes" in record.metrics]


def which_of(record: Record, totals: list[Record]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {show(record.get(name))}" for name in varying(totals) if record.get(name) is not None
    )


def savings(results: Section) -> Iterator[Block]:
    totals = totals_in(results)
    for best in ranked(totals, "saving_percent", ["id"], highest=True)[:1]:
        yield Answer(
            f"The {'best ' * (len(totals) > 1)}plan{where_of(which_of(best, totals))} shrinks ",
            *(Value(best, "disk_bytes"), " to ", Value(best, "predicted_bytes"), ": it saves "),
            *(Value(best, "saving_percent"), ", against ", Value(best, "lossless_saving_percent"), " without loss."),
        )
        yield _sizes(best)
    for total in totals:
        yield from [Finding(f"Here {total.labels[WARNING]}.", level="warning")] if WARNING in total.labels else []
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


def _sizes(total: Record) -> Chart:
    stages = {"On disk now": "disk_bytes", "Without loss": "lossless_bytes", "With the plan": "predicted_bytes"}
    rows = [
        {"stored": stage, "archive_bytes": total.metrics[name], "origin": total.origin}
        for stage, name in stages.items()
    ]
    encoding = {
        "x": {"field": "archive_bytes", "type": "quantitative"},
        "y": {"field": "stored", "type": "nominal", "title": None, "sort": None},
    }
    spec = {"mark": {"type": "bar", "color": "#0072b2"}, "width": 230, "height": {"step": 26}, "encoding": encoding}
    return Chart("The size of the archive", spec, [total], rows)
