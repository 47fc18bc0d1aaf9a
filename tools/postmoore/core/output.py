"""Results on standard output, and everything else on standard error."""

import csv
import io
import json
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click
from rich.cells import cell_len

from postmoore.core.blocks import varying
from postmoore.core.errors import InputError, RunError, Unavailable, describe_os_error
from postmoore.core.records import LEFT_OUT, WARNING, Record, to_lines
from postmoore.core.runfolder import ExperimentInfo
from postmoore.core.units import format_quantity, unit_of

_MOST_COLUMNS = 20  # a single record with more is printed downwards

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "jsonl"], case_sensitive=False),
    default="table",
    show_default=True,
    help="csv and jsonl have every field, in base units.",
)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """Ends the program with one message and the right exit status, in place of a traceback."""
    try:
        yield
    except MemoryError:
        tell("Error: the memory ran out. Allow more of it (`ulimit -v`), or give a smaller input.")
        sys.exit(1)
    except (InputError, RunError, Unavailable, OSError) as error:
        tell(f"Error: {describe_os_error(error) if isinstance(error, OSError) else error}")
        sys.exit(2 if isinstance(error, InputError | FileNotFoundError | PermissionError | NotADirectoryError) else 1)


def printable(text: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in "\n\t" else repr(char)[1:-1] for char in text)


def show(value: Any, unit: str = "", digits: int = 4) -> str:
    """A parameter, label or metric as people read it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return format_quantity(value, unit, digits)
    if isinstance(value, list | tuple):
        return ", ".join(show(item, unit, digits) for item in value)
    if isinstance(value, dict):
        return ", ".join(f"{key}={show(item, unit, digits)}" for key, item in value.items())
    return str(value)


def unit_for(name: str, info: ExperimentInfo) -> str:
    return info.metrics[name].unit if name in info.metrics else info.param_units.get(name) or unit_of(name)


def show_field(record: Record, name: str, info: ExperimentInfo) -> str:
    return (show if name in record.metrics else show_setting)(record.get(name), unit_for(name, info))


def show_setting(value: Any, unit: str = "") -> str:
    """What was asked is shown in full, so that two settings never read the same. Only a very long number is rounded."""
    text = show(value, unit, digits=10)
    if not isinstance(value, int | float) or not re.search(r"\.\d{6}", text):
        return text
    if unit == "B/s" and not re.search(r"\.\d{3}", binary := show(value, "B", digits=10)):
        return f"{binary}/s"
    return f"{value:,} B" if unit == "B" and isinstance(value, int) else show(value, unit)


def in_words(name: str) -> str:
    """A parameter's name within a sentence, whose value carries the unit: `message size`."""
    name = re.sub(r"_tol$", "_tolerance", re.sub(r"_(bytes_per_s|s)$", "", name))
    return name.replace("_bytes", "_size").replace("_", " ")


def heading(name: str, info: ExperimentInfo) -> str:
    if name in info.metrics:
        return info.metrics[name].label
    # Values and axes carry the unit themselves.
    name = re.sub(r"_(bytes_per_s|s)$", "", name)
    words = re.sub(r"_tol$", "_tolerance", name).replace("_", " ").replace(".", " ").capitalize()
    return (
        re.sub(r"(?i)\b(cpu|gpu|isa|mpi|numa)(?=s?\b)", lambda found: found[1].upper(), words)
        if name.islower()
        else name
    )


def spreadsheet_text(value: Any) -> Any:
    """Keeps a spreadsheet from taking text for a formula."""
    if isinstance(value, list | dict):
        return json.dumps(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value


def flat_fields(record: Record) -> dict[str, Any]:
    """One row of a tidy table. A name that is taken gets its part as a prefix."""
    names = ("kind", "experiment", "target", "repeat", "attempt", "origin", "status", "message", "id")
    row = {name: getattr(record, name) for name in names}
    for part in ("params", "metrics", "labels"):
        row |= {f"{part}.{name}" if name in row else name: value for name, value in getattr(record, part).items()}
    return row


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[str] = ()) -> None:
    """Never cuts or wraps a cell: a line that is too long for the terminal is better than half a number."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [
        max(1, *map(len, title.split()), *(cell_len(row[index]) for row in cells), 0)
        for index, title in enumerate(headings)
    ]
    wrapped = [textwrap.wrap(printable(title), width) for title, width in zip(headings, widths, strict=True)]
    height = max(map(len, wrapped), default=0)
    head = zip(*([""] * (height - len(title)) + title for title in wrapped), strict=True)

    def line(row: Sequence[str]) -> str:
        padding = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        parts = zip(headings, row, padding, strict=True)
        return "  ".join(pad + cell if title in right else cell + pad for title, cell, pad in parts).rstrip()

    rule = ["─" * (sum(widths) + 2 * (len(widths) - 1))] if height else []
    print("\n".join([*map(line, head), *rule, *map(line, cells)]))


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    names, text = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(spreadsheet_text, names))
    writer.writerows([spreadsheet_text(row.get(name)) for name in names] for row in rows)
    return text.getvalue()


def print_rows(rows: Sequence[Mapping[str, Any]], output_format: str) -> None:
    """For commands whose results are not records. The table shows units that the names' suffixes give."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    if output_format == "jsonl":
        sys.stdout.writelines(json.dumps(row, allow_nan=False) + "\n" for row in rows)
    elif output_format == "csv":
        sys.stdout.write(csv_text(rows))
    else:
        print_table(names, [[show(row.get(name), unit_of(name)) for name in names] for row in rows])


def print_records(records: Sequence[Record], info: ExperimentInfo, output_format: str) -> None:
    if output_format == "jsonl":
        sys.stdout.write(to_lines(records))
        return
    if output_format == "csv":
        print_rows([flat_fields(record) for record in records], "csv")
        return
    wanted = [
        *(name for name in varying(records) if name not in info.columns),
        *(info.columns or info.metrics),
    ]
    names = [name for name in [*wanted, "origin"] if any(record.get(name) is not None for record in records)]
    remarks = [_remark(record) for record in records]
    marks = {remark: f"[{number}]" for number, remark in enumerate(dict.fromkeys(filter(None, remarks)), 1)}
    rows = [
        [
            *(show_field(record, name, info) for name in names),
            f"{record.status} {marks.get(remark, '')}".strip(),
        ]
        for record, remark in zip(records, remarks, strict=True)
    ]
    right = [metric.label for metric in info.metrics.values()]
    headings = [*(heading(name, info) for name in names), "Status"]
    if len(rows) == 1 and len(headings) > _MOST_COLUMNS:
        print_table(["", ""], list(zip(headings, rows[0], strict=True)))
    else:
        print_table(headings, rows, right)
    for remark, mark in marks.items():
        print(printable(f"{mark} {remark}"))
    for parts in left_out_of(records):
        print(printable(parts))


def left_out_of(records: Sequence[Record]) -> list[str]:
    """What the readers of these records' inputs did not read, as sentences."""
    summaries = dict.fromkeys(record.labels[LEFT_OUT] for record in records if LEFT_OUT in record.labels)
    return [f"Left out of {summary}." for summary in summaries]


def _remark(record: Record) -> str:
    parts = (record.message, record.labels.get(WARNING), record.labels.get("note"))
    return "; ".join(str(part) for part in parts if part)
