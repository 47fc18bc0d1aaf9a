"""One file from source to verified copy."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from postmoore.compress.archive.filters import require_suitable
from postmoore.compress.archive.layout import Stored, format_for, lay_out
from postmoore.compress.archive.listing import disk_bytes
from postmoore.compress.archive.plan import LEVELS, LOSSY_FILTERS, Plan
from postmoore.compress.archive.verify import Checked, verify
from postmoore.compress.archive.write import Copy, write_frame, write_values
from postmoore.compress.codecs.contract import Unsupported
from postmoore.compress.isolation import isolated, usual_time_limit_s
from postmoore.compress.readers import detect_format, open_fields
from postmoore.compress.readers.table import read_table, variables_of
from postmoore.compress.science.criteria import named_tests
from postmoore.compress.source import ReadOptions
from postmoore.core.errors import InputError, RunError
from postmoore.core.files import hash_of


@dataclass(frozen=True)
class Applied:
    layout: Mapping[str, Stored]
    checked: Mapping[str, Checked]


def apply_file(source: Path, output: Path, plan: Plan, options: ReadOptions) -> Applied:
    """The source is only read. The output appears whole and verified, or not at all."""
    source_kind = detect_format(source, options)
    kind = format_for(source_kind, plan.to, output)
    if source_kind == "table" and None in variables_of(read_table(source, options)):
        raise InputError("has columns of text, which would be lost", file=source, fix="`compress pack` keeps them.")
    # The name follows from the output's, so that a later run clears what a killed one left.
    scratch = output.with_name(f".{hash_of(output.name)[:12]}.part")
    shutil.rmtree(scratch, ignore_errors=True)
    with open_fields(source, options) as fields:
        passed = f"passed {', '.join(named_tests(plan.tests))}" if named_tests(plan.tests) else ""
        layout = {name: _suited(replace(own, verdict=passed)) for name, own in lay_out(fields, plan, kind).items()}
        scratch.mkdir(parents=True)
        try:
            # Each round that does not end it gives up a lossy codec or a loss, so there are few.
            for round_number in range(len(layout) * 3 + 1):
                path = scratch / f"{os.getpid()}-{round_number}{'.zarr' if kind == 'zarr' else ''}"
                copy = Copy(source, source_kind, fields, kind, layout)
                _write(copy, path)
                checked = verify(copy, path, plan)
                changes = {name: new for name, found in checked.items() if (new := _instead(layout[name], found, plan))}
                if not changes:
                    break
                layout |= changes
                _remove(path)
            _put_in_place(path, output, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        return Applied(layout, checked)


def _suited(stored: Stored) -> Stored:
    try:
        for index in stored.field.slabs() if stored.entry.codec not in LEVELS else ():
            require_suitable(stored.field, stored.entry, stored.chunks, stored.field.read(index))
    except Unsupported as error:
        return replace(stored, entry=stored.entry.rounded(), note=f"rounded instead, as {error}")
    return stored


def _write(copy: Copy, path: Path) -> None:
    write_frame(copy, path)
    if not any(stored.entry.codec in LOSSY_FILTERS for stored in copy.layout.values()):
        write_values(copy, path)
        return
    size = max(disk_bytes(copy.source), sum(stored.field.stored_bytes for stored in copy.layout.values()))
    try:
        isolated(lambda: write_values(copy, path), usual_time_limit_s(size))
    except RunError as error:
        raise RunError(f"writing {copy.source} with a lossy filter {error}") from error


def _instead(stored: Stored, found: Checked, plan: Plan) -> Stored | None:
    """How to write a variable that did not come back as the plan asks."""
    entry, subject = stored.entry, f"'{stored.field.name}' of {stored.field.path}"
    if found.broken_points and entry.codec in LEVELS:
        raise RunError(f"{subject} came back outside its bound at {found.broken_points:,} points")
    if found.broken_points:
        return replace(stored, entry=entry.rounded(), note=f"rounded instead, as {entry.codec} broke the bound")
    if not (failed := ", ".join(found.verdicts.failed(plan.pass_share))) or stored.verdict.startswith("failed"):
        return None
    if plan.if_tests_fail == "stop":
        raise RunError(f"{subject} fails {failed} at {entry.setting}, so nothing was written")
    if plan.if_tests_fail == "keep":
        return replace(stored, verdict=f"failed {failed}", note=f"fails {failed}")
    note = f"lossless, as {entry.setting} fails {failed} (`if_tests_fail: keep` in the plan allows that)"
    return replace(stored, entry=entry.exact(), note=note, verdict="")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def _put_in_place(path: Path, output: Path, scratch: Path) -> None:
    for file in [entry for entry in path.rglob("*") if entry.is_file()] if path.is_dir() else [path]:
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
    if output.is_dir() or (path.is_dir() and output.exists()):
        output.replace(scratch / "replaced")
    path.replace(output)
