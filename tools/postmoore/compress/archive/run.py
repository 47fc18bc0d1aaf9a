"""compress.apply: a file, or a shard of a tree that a later run can take up."""

import os
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from postmoore.compress.archive import manifest
from postmoore.compress.archive.apply import apply_file
from postmoore.compress.archive.experiment import ApplyParams
from postmoore.compress.archive.layout import format_for
from postmoore.compress.archive.listing import array_files, holds_arrays, is_tree, some_of, walk
from postmoore.compress.archive.plan import Plan, read_plan
from postmoore.core.context import Context
from postmoore.core.errors import NO_ROOM, InputError, RunError, describe_os_error, did_you_mean
from postmoore.core.files import hash_of
from postmoore.core.records import WARNING, Result
from postmoore.core.targets import Target

TOTAL = "(all)"
_SUFFIXES = {"netcdf": ".nc", "hdf5": ".h5", "zarr": ".zarr"}

Receipt = dict[str, Any]


def _plan_of(params: ApplyParams) -> Plan:
    plan = read_plan(params.plan)
    variables = {
        name: entry.model_copy(update={"chunks": entry.chunks | params.chunks})
        for name, entry in plan.variables.items()
    }
    return plan.model_copy(
        update={"to": params.to or plan.to, "chunks": plan.chunks | params.chunks, "variables": variables}
    )


def check(params: ApplyParams, target: Target) -> None:
    source, output = params.file.resolve(), Path(params.output)
    read_plan(params.plan)
    if (
        output.resolve().is_relative_to(source)
        or source.is_relative_to(output.resolve())
        or output.resolve() == params.plan.resolve()
    ):
        raise InputError("is an input, lies inside one or holds one", file=output, fix="Give -o another name.")
    if is_tree(params.file):
        array_files([params.file])
        if output.exists() and not is_tree(output):
            raise InputError("is not a folder, and the input is one", file=output)
    elif params.shard:
        raise InputError("is one file, and `shard` divides the files of a folder", file=params.file)
    elif is_tree(output):
        raise InputError(
            "is a folder", file=output, fix=f"Give the name of a file, such as {output / params.file.name}."
        )
    elif params.to and format_for("", params.to, output) != params.to:
        raise InputError(f"has the suffix of another format than {params.to}", file=output)


def run(params: ApplyParams, context: Context) -> Iterator[Result]:
    check(params, context.target)
    plan, output = _plan_of(params), Path(params.output)
    if not is_tree(params.file):
        if os.path.lexists(output) and not params.overwrite:
            raise InputError("is there already", file=output, fix="Give --overwrite, or another name.")
        yield from _summary([apply_file(params.file, output, plan, params)], 0, plan, [], True)
        return
    found = {str(path.relative_to(params.file)): path for path in walk(params.file)}
    names = [name for name, path in found.items() if holds_arrays(path)]
    places = {name: _place(name, plan) for name in names}
    if twice := [place for place, count in Counter(places.values()).items() if count > 1]:
        raise InputError(f"holds two files that would both become {twice[0]}", file=params.file)
    sources = {found[name].resolve() for name in names}
    if linked := [place for place in places.values() if (output / place).resolve() in sources]:
        raise InputError("is an input, through a link", file=output / linked[0], fix="Give -o another name.")
    number, shards = map(int, (params.shard or "1/1").split("/"))
    receipts, kept = [], 0
    output.mkdir(parents=True, exist_ok=True)
    manifest.write_manifest(output, names)
    for name in names[number - 1 :: shards]:
        receipt, is_new = _take_up(name, places[name], plan, params)
        if receipt["status"] == "ok":
            receipts.append(receipt)
            kept += not is_new
        else:
            yield Result(status="failed", message=receipt["message"], params={"variable": f"(file {name})"})
    manifest.write_manifest(output, names)
    if receipts:
        others = [name for name in found if name not in places and number == 1]
        yield from _summary(receipts, kept, plan, others, shards == 1)
    elif not names[number - 1 :: shards]:
        yield Result(params={"variable": TOTAL}, metrics={"files": 0}, labels={"note": "no file falls to this shard"})


def _place(name: str, plan: Plan) -> str:
    if plan.to is None or format_for("", "unknown", Path(name)) == plan.to:
        return name
    has_known_suffix = format_for("", "unknown", Path(name)) != "unknown"
    return (str(Path(name).with_suffix("")) if has_known_suffix else name) + _SUFFIXES[plan.to]


def _take_up(name: str, place: str, plan: Plan, params: ApplyParams) -> tuple[Receipt, bool]:
    """The file's receipt, and whether it was written now."""
    tree = Path(params.output)
    source, output, earlier = params.file / name, tree / place, manifest.read_receipt(tree, name) or {}
    asked = {"source": name, "output": place, "plan": hash_of(plan.model_dump(mode="json", exclude_defaults=True))[:16]}
    asked_now = asked | {"source_stamp": manifest.stamp(source)}
    is_intact = output.exists() and earlier.get("output_stamp") == manifest.stamp(output)
    if is_intact and earlier["status"] == "ok" and all(earlier[key] == value for key, value in asked_now.items()):
        return earlier, False
    # A receipt that says `started` is of a run that was stopped, perhaps just after the file was in place.
    is_ours = earlier.get("output") == place and (is_intact or earlier["status"] == "started")
    try:
        if os.path.lexists(output) and not (is_ours or params.overwrite):
            raise InputError("is there already, and is not what this tool left", file=output, fix="Give --overwrite.")
        manifest.write_receipt(tree, asked_now | {"status": "started"})
        receipt = asked_now | {"status": "ok"} | apply_file(source, output, plan, params)
        receipt |= {"sha256": manifest.checksum(output), "output_stamp": manifest.stamp(output)}
    except (InputError, RunError, OSError) as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise  # the other files would fail too, and a study runs such a point again by itself
        message = describe_os_error(error) if isinstance(error, OSError) else str(error)
        receipt = asked_now | {"status": "failed", "message": message}
        receipt |= {"output_stamp": manifest.stamp(output)} if is_ours and output.exists() else {}
    manifest.write_receipt(tree, receipt)
    return receipt, True


def _summary(receipts: list[Receipt], kept: int, plan: Plan, others: list[str], is_all: bool) -> Iterator[Result]:
    """A row for each way in which a variable with a planned loss was stored, and one for the sizes."""
    rows: dict[tuple[str, str, str, str], list[dict[str, Any]]] = {}
    for receipt in receipts:
        for name, own in receipt["variables"].items():
            if "max_abs_error" in own or "note" in own:
                rows.setdefault((name, own["codec"], own["setting"], own.get("note", "")), []).append(own)
    ways = Counter[str]()
    for (name, codec, setting, note), files in sorted(rows.items()):
        metrics: dict[str, float] = {"files": len(files)}
        metrics |= {"max_abs_error": max(own["max_abs_error"] for own in files)} if "max_abs_error" in files[0] else {}
        if steps := sum(own.get("steps", 0) for own in files):
            passed = sum(own.get("steps", 0) * own.get("steps_passed_percent", 0) for own in files)
            metrics["steps_passed_percent"] = passed / steps
        ways[name] += 1
        row = {"variable": f"{name} ({ways[name]})" if ways[name] > 1 else name}
        yield Result(
            params=row, metrics=metrics, labels={"codec": codec, "setting": setting} | ({WARNING: note} if note else {})
        )
    before, after = (sum(receipt[key] for receipt in receipts) for key in ("source_bytes", "output_bytes"))
    metrics = {"files": len(receipts), "disk_bytes": before, "written_bytes": after}
    metrics |= {"saving_percent": 100 * (1 - after / before)} | ({"files_kept": kept} if kept else {})
    remarks = _unused(receipts, plan, is_all)
    if others:
        remarks.append(f"not copied, as not NetCDF, HDF5 or Zarr: {some_of(others)}")
    labels = {"note": "; ".join(remarks)} if remarks else {}
    yield Result(params={"variable": TOTAL}, metrics=metrics, labels=labels)


def _unused(receipts: list[Receipt], plan: Plan, is_all: bool) -> list[str]:
    """A misspelt name would else go unseen. It loses nothing, so it is no error.

    A shard sees only some of the files, so it names only what looks like a slip.
    """
    names = {name for receipt in receipts for name in receipt["variables"]}
    used, dimensions = set(map(plan.key_for, names)), {name for receipt in receipts for name in receipt["dimensions"]}
    remarks = []
    unplanned = sorted(name for name in names if plan.key_for(name) is None)
    unused = [key for key, entry in plan.variables.items() if entry.is_lossy and key not in used]
    if unused := [key for key in unused if is_all or get_close_matches(key, unplanned, cutoff=0.75)]:
        hint = did_you_mean(unused[0], unplanned)
        remarks.append(f"no variable here fits the plan's {some_of(unused)}" + (f" ({hint})" if "mean" in hint else ""))
    asked = [*plan.chunks, *(name for key in used if key for name in plan.variables[key].chunks)]
    unknown = [name for name in dict.fromkeys(asked) if name not in dimensions]
    if unknown := [name for name in unknown if is_all or get_close_matches(name, dimensions, cutoff=0.75)]:
        remarks.append(f"chunks are given for {some_of(unknown)}, and no variable here has such a dimension")
    return remarks
