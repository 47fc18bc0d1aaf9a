"""compress.apply: a file, or a shard of a tree that a later run can take up."""

import os
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from postmoore.compress.apply import manifest
from postmoore.compress.apply.experiment import ApplyParams
from postmoore.compress.apply.likeness import copy_others, make_folder, make_links
from postmoore.compress.apply.one_file import apply_file, apply_joined
from postmoore.compress.archive.layout import format_for
from postmoore.compress.archive.listing import MANY_FILES, array_files, is_tree, read_tree, room_taken, shown, some_of
from postmoore.compress.archive.plan import Plan, read_plan
from postmoore.core.context import Context
from postmoore.core.errors import NO_ROOM, InputError, RunError, describe_os_error, did_you_mean
from postmoore.core.files import hash_of
from postmoore.core.records import LEFT_OUT, WARNING, Result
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
    plan = _plan_of(params)
    if (
        output.resolve().is_relative_to(source)
        or source.is_relative_to(output.resolve())
        or output.resolve() == params.plan.resolve()
    ):
        raise InputError("is an input, lies inside one or holds one", file=output, fix="Give -o another name.")
    if (params.concat or params.copy_others) and not is_tree(params.file):
        raise InputError("is one file, and `concat` and `copy_others` are for a folder", file=params.file)
    if params.concat:
        array_files([params.file])
        if params.shard or params.copy_others:
            raise InputError("`concat` writes one store, so it takes neither `shard` nor `copy_others`")
        if format_for("", params.to, output) != "zarr" or is_tree(output):
            raise InputError("must be a Zarr store, for `concat`", file=output, fix="Give a name that ends in .zarr.")
    elif is_tree(params.file):
        array_files([params.file])
        if output.exists() and not is_tree(output):
            raise InputError("is not a folder, and the input is one", file=output)
        named = format_for("", "folder", output)
        if named != "folder" and not named == plan.to == "zarr":
            fix = f"Name a folder without that suffix. With --to {named}, each file in it gets that format."
            raise InputError("is named like one file, but a folder is copied file by file", file=output, fix=fix)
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
    if (params.concat or not is_tree(params.file)) and os.path.lexists(output) and not params.overwrite:
        raise InputError("is there already", file=output, fix="Give --overwrite, or another name.")
    if params.concat:
        yield from _join(params, params.concat, plan, output)
        return
    if not is_tree(params.file):
        receipt = apply_file(params.file, output, plan, params)
        yield from _variable_rows([receipt])
        yield _total([receipt], [(params.file, output)], False, 0, _unused([receipt], plan, True), [])
        return
    tree = read_tree(params.file)
    names, aliases = tree.files, tree.links | tree.hard_links
    places = {
        name: _place(name, plan) for name in [*names, *(name for name in aliases if not is_tree(params.file / name))]
    }
    if twice := [place for place, count in Counter(places.values()).items() if count > 1]:
        raise InputError(f"holds two files that would both become {shown(twice[0])}", file=params.file)
    sources = {(params.file / name).resolve() for name in names}
    if linked := [place for place in places.values() if (output / place).resolve() in sources]:
        raise InputError("is an input, through a link", file=output / linked[0], fix="Give -o another name.")
    number, shards = map(int, (params.shard or "1/1").split("/"))
    receipts, kept = [], 0
    make_folder(params.file, output, Path())
    manifest.write_manifest(output, names)
    for name in names[number - 1 :: shards]:
        receipt, is_new = _take_up(name, places[name], plan, params)
        if receipt["status"] == "ok":
            receipts.append(receipt)
            kept += not is_new
        else:
            yield Result(
                status="failed", message=shown(receipt["message"]), params={"variable": f"(file {shown(name)})"}
            )
    for name in make_links(tree, params.file, output, places, params.overwrite):
        message = f"{shown(name)} is a link, and its place in the copy is taken. Delete what is there."
        yield Result(status="failed", message=message, params={"variable": f"(file {shown(name)})"})
    copied = 0
    if params.copy_others and number == 1:
        ours = {*places.values(), manifest.MANIFEST, manifest.RECEIPTS}
        for name in (taken := copy_others(tree, params.file, output, ours, params.overwrite)):
            message = f"{shown(name)} was not copied, as its place is taken."
            yield Result(status="failed", message=message, params={"variable": f"(file {shown(name)})"})
        copied = len(tree.others) - len(taken)
    manifest.write_manifest(output, names)
    if receipts:
        yield from _variable_rows(receipts)
        pairs = [(params.file / receipt["source"], output / receipt["output"]) for receipt in receipts]
        left_out = [shown(tree.ledger.summary())] if number == 1 else []
        total = _total(receipts, pairs, len(names) >= MANY_FILES, kept, _unused(receipts, plan, shards == 1), left_out)
        yield total.model_copy(update={"metrics": total.metrics | ({"files_copied": copied} if copied else {})})
    elif not names[number - 1 :: shards]:
        yield Result(params={"variable": TOTAL}, metrics={"files": 0}, labels={"note": "no file falls to this shard"})


def _join(params: ApplyParams, dimension: str, plan: Plan, output: Path) -> Iterator[Result]:
    tree = read_tree(params.file)
    receipt = apply_joined(params.file, [params.file / name for name in tree.files], dimension, output, plan)
    yield from _variable_rows([receipt])
    before, after = receipt["source_bytes"], receipt["output_bytes"]
    metrics = {"files": len(tree.files), "disk_bytes": before, "written_bytes": after}
    labels = {"note": "; ".join(_unused([receipt], plan, True)), LEFT_OUT: shown(tree.ledger.summary())}
    yield Result(
        params={"variable": TOTAL},
        metrics=metrics | {"saving_percent": 100 * (1 - after / before)},
        labels={name: text for name, text in labels.items() if text},
    )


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
        make_folder(params.file, tree, Path(name).parent)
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


def _variable_rows(receipts: list[Receipt]) -> Iterator[Result]:
    """A row for each way in which a variable with a planned loss was stored."""
    rows: dict[tuple[str, str, str, str], list[dict[str, Any]]] = {}
    for receipt in receipts:
        for name, of_file in receipt["variables"].items():
            if "max_abs_error" in of_file or "note" in of_file:
                rows.setdefault((name, of_file["codec"], of_file["setting"], of_file.get("note", "")), []).append(
                    of_file
                )
    ways = Counter[str]()
    for (name, codec, setting, note), files in sorted(rows.items()):
        metrics: dict[str, float] = {"files": len(files)}
        metrics |= (
            {"max_abs_error": max(of_file["max_abs_error"] for of_file in files)} if "max_abs_error" in files[0] else {}
        )
        if steps := sum(of_file.get("steps", 0) for of_file in files):
            passed = sum(of_file.get("steps", 0) * of_file.get("steps_passed_percent", 0) for of_file in files)
            metrics["steps_passed_percent"] = passed / steps
        ways[name] += 1
        row = {"variable": f"{name} ({ways[name]})" if ways[name] > 1 else name}
        yield Result(
            params=row, metrics=metrics, labels={"codec": codec, "setting": setting} | ({WARNING: note} if note else {})
        )


def _total(
    receipts: list[Receipt],
    pairs: list[tuple[Path, Path]],
    are_many: bool,
    kept: int,
    remarks: list[str],
    left_out: list[str],
) -> Result:
    """`pairs` has each receipt's source and copy."""
    rooms = [[room_taken(path, are_many) for path in pair] for pair in pairs]
    before, after = map(sum, zip(*rooms, strict=True))
    metrics: dict[str, float] = {"files": len(receipts), "disk_bytes": before, "written_bytes": after}
    metrics |= {"saving_percent": 100 * (1 - after / before)} | ({"files_kept": kept} if kept else {})
    if before + after != sum(receipt["source_bytes"] + receipt["output_bytes"] for receipt in receipts):
        remarks = [*remarks, "many files are counted in whole blocks of 4 KiB"]
    grown = [shown(source.name) for (source, _), (old, new) in zip(pairs, rooms, strict=True) if new > old]
    left_out = [*filter(None, left_out), *(receipt[LEFT_OUT] for receipt in receipts if LEFT_OUT in receipt)]
    labels = {
        "note": "; ".join(remarks),
        WARNING: f"the copy is larger than its source: {some_of(grown)}" if grown else "",
        LEFT_OUT: some_of(left_out),
    }
    return Result(params={"variable": TOTAL}, metrics=metrics, labels={k: text for k, text in labels.items() if text})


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
