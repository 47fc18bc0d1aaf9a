"""One output, from its source to a verified copy."""

import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from postmoore.compress.apply.likeness import copy_mode
from postmoore.compress.archive.default_fill import for_netcdf
from postmoore.compress.archive.filters import require_suitable
from postmoore.compress.archive.joined import join
from postmoore.compress.archive.layout import Stored, format_for, lay_out
from postmoore.compress.archive.listing import disk_bytes, shown
from postmoore.compress.archive.plan import LEVELS, LOSSY_FILTERS, Plan
from postmoore.compress.archive.verify import Checked, verify
from postmoore.compress.archive.write import Copy, write_frame, write_values
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.codecs.contract import Unsupported
from postmoore.compress.isolation import usual_time_limit_s
from postmoore.compress.readers import Fields, detect_format, open_fields
from postmoore.compress.readers.cf import NOT_NUMERIC
from postmoore.compress.readers.table import read_table, variables_of
from postmoore.compress.staging import write_whole
from postmoore.core.errors import InputError, RunError
from postmoore.core.records import LEFT_OUT

_MOST_TIGHTENINGS = 3


def apply_file(source: Path, output: Path, plan: Plan, options: ReadOptions) -> dict[str, Any]:
    """Gives the file's part of the manifest. The output appears whole and verified, or not at all."""
    source_kind, time_limit_s = detect_format(source, options), None
    kind = format_for(source_kind, plan.to, output)
    if source_kind == "table" and None in variables_of(read_table(source, options)):
        raise InputError("has columns of text, which would be lost", file=source, fix="`compress pack` keeps them.")
    if any(entry.codec in LOSSY_FILTERS for entry in plan.variables.values()):  # they are known to hang
        with open_fields(source, options) as fields:
            size = max(disk_bytes(source), sum(field.stored_bytes for field in fields.values()))
        time_limit_s = (3 + _MOST_TIGHTENINGS) * usual_time_limit_s(size)  # for each time that it is written
    if "zarr" in (kind, source_kind):
        import_module("zarr")  # once, and not in each file's process

    def write(path: Path) -> dict[str, Any]:
        with open_fields(source, options) as fields:
            copy = Copy(source, source_kind, fields, kind, {})
            if copy.enters_netcdf:
                fitted = {name: for_netcdf(field, plan.entry_for(name).fill or ()) for name, field in fields.items()}
                copy = replace(copy, fields=fitted)
            layout = {name: _suited(planned) for name, planned in lay_out(copy.fields, plan, kind).items()}
            found = _write_until_sound(replace(copy, layout=layout), path, plan)
        copy_mode(source, path)
        # A copy of NetCDF or HDF5 has even what their readers leave out.
        return found | ({} if source_kind in ("netcdf", "hdf5") else _left_out(fields, source_kind))

    output.parent.mkdir(parents=True, exist_ok=True)
    found = write_whole(output, write, time_limit_s)
    return {"source_bytes": disk_bytes(source), "output_bytes": disk_bytes(output)} | found


def apply_joined(root: Path, files: list[Path], dimension: str, output: Path, plan: Plan) -> dict[str, Any]:
    """As `apply_file`, for many files that become one store."""

    def write(path: Path) -> dict[str, Any]:
        outline, fields = join(files, root, dimension)
        layout = {name: _suited(planned) for name, planned in lay_out(fields, plan, "zarr").items()}
        found = _write_until_sound(Copy(root, "joined", fields, "zarr", layout, outline), path, plan)
        copy_mode(files[0], path)
        return found

    output.parent.mkdir(parents=True, exist_ok=True)
    found = write_whole(output, write)
    return {"source_bytes": sum(map(disk_bytes, files)), "output_bytes": disk_bytes(output)} | found


def _left_out(fields: Fields, kind: str) -> dict[str, str]:
    for name, reason in list(fields.ledger.left_out.items()):
        if kind == "zarr" and reason == NOT_NUMERIC:
            fields.ledger.take(name)
    return {LEFT_OUT: shown(fields.ledger.summary())} if fields.ledger.left_out else {}


def _write_until_sound(copy: Copy, path: Path, plan: Plan) -> dict[str, Any]:
    """Each round that does not end it gives up a lossy codec, a part of a loss or all of it, so there are few."""
    while True:
        write_frame(copy, path)
        write_values(copy, path)
        checked, layout = verify(copy, path, plan), dict(copy.layout)
        changes = {name: new for name, found in checked.items() if (new := _instead(layout[name], found, plan))}
        if not changes:
            dimensions = sorted({name for stored in layout.values() for name in stored.field.dimensions})
            variables = {name: _described(stored, checked.get(name)) for name, stored in layout.items()}
            return {"variables": variables, "dimensions": dimensions}
        copy = replace(copy, layout=layout | changes)
        _remove(path)


def _described(stored: Stored, found: Checked | None) -> dict[str, Any]:
    receipt: dict[str, Any] = {
        "codec": stored.entry.chain,
        "setting": stored.entry.setting,
        "chunks": list(stored.chunks),
    }
    if found:
        figures = {"max_abs_error": found.max_abs_error} | found.verdicts.metrics()
        receipt |= {key: figures[key] for key in ("max_abs_error", "steps", "steps_passed_percent") if key in figures}
    note = "; ".join(filter(None, [stored.note, *(stored.field.doubts if stored.entry.is_lossy else ())]))
    return receipt | ({"note": note} if note else {})


def _suited(stored: Stored) -> Stored:
    try:
        for index in stored.field.slabs() if stored.entry.codec not in LEVELS else ():
            require_suitable(stored.field, stored.entry, stored.chunks, stored.field.read(index))
    except Unsupported as error:
        return replace(stored, entry=stored.entry.rounded(), note=f"rounded instead, as {error}")
    return stored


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
    if plan.if_tests_fail == "tighten" and stored.tightenings < _MOST_TIGHTENINGS:
        note = stored.note if stored.tightenings else f"tighter than planned, as {entry.setting} fails {failed}"
        return _suited(replace(stored, entry=entry.tighter(), note=note, tightenings=stored.tightenings + 1))
    note = f"lossless, as {entry.setting} fails {failed} (`if_tests_fail: keep` in the plan allows that)"
    return replace(stored, entry=entry.exact(), note=note, verdict="")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
