"""compress.recommend: a search for each variable, the plan, and its forecast."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from postmoore.compress.archive.listing import array_files, shown, some_of
from postmoore.compress.archive.plan import LEVELS, OPENED_BY, Entry, Plan, codecs_for, plan_text, readers_for
from postmoore.compress.forecast.sizes import forecast, left_out_label, over_budget, size_if_within, total_of
from postmoore.compress.readers import detect_format
from postmoore.compress.recommend.experiment import RecommendParams
from postmoore.compress.recommend.information import kept_bits
from postmoore.compress.recommend.sample import Catalogue, Piece, catalogue, samples
from postmoore.compress.recommend.search import Search, Trial, meets, returned_by, search, try_entry
from postmoore.compress.science.analyses import analyse
from postmoore.compress.science.criteria import Thresholds
from postmoore.core.context import Context
from postmoore.core.errors import DamagedInput, InputError, did_you_mean
from postmoore.core.records import WARNING, Result
from postmoore.core.targets import Target

TRIALS_SCHEMA = 1
_MOST_ANALYSED = 8


def check(params: RecommendParams, target: Target) -> None:
    array_files(params.files)


def run(params: RecommendParams, context: Context) -> Iterator[Result]:
    # A parameter hides the label of the same name, and `codec` must say what each variable got.
    renamed = {"codec": None, "codecs_offered": ", ".join(params.codec)} if params.codec else {}
    for result in _results(params, context):
        yield result.model_copy(update={"params": result.params | renamed})


def _results(params: RecommendParams, context: Context) -> Iterator[Result]:
    random, files = np.random.default_rng(context.seed), array_files(params.files)
    found = catalogue(files, params, random)
    if not found.opened:
        raise next(iter(found.damaged.values()))
    _refuse_unknown_dimensions(found, params)
    for path, error in found.damaged.items():
        yield Result(status="failed", message=shown(error), params={"variable": f"(file {shown(path.name)})"})
    files = [path for path in files if path not in found.damaged]
    kinds = {params.to} if params.to else {detect_format(path, params) for path in found.opened}
    codecs = _codecs(params, kinds)
    # What fits the budget is read whole. Else half goes to the search, and half to an independent forecast.
    budget = (
        params.read_budget if size_if_within(params.read_budget, files, params) is not None else params.read_budget // 2
    )
    chosen, exact, remarks, tried, searched = dict[str, Entry](), dict[str, Entry](), {}, [], 0
    for name, by_file in samples(found, budget, params, random):
        if isinstance(by_file, DamagedInput):
            yield Result(status="failed", message=shown(by_file), params={"variable": name})
            continue
        known = found.names[name]
        reason = known.why_exact or ("too small to gain" if known.is_tiny else "")
        bits = (
            {} if reason or not params.information else {"information_bits": _information(by_file, params.information)}
        )
        goal = params.model_copy(update={"bits": max(params.bits or 0, *bits.values())} if bits else {})
        outcome, final, unseen = _fit_and_check(by_file, codecs, goal, not reason)
        lossless = (
            outcome.lossless
            if outcome.lossless.pieces is final.pieces
            else try_entry(outcome.lossless.entry, final.pieces, codecs, params)
        )
        chosen[name], exact[name] = final.smallest[1], lossless.smallest[1]
        searched += sum(piece.stored.nbytes for piece in final.pieces)
        remarks[name] = f"factor {final.factor:.3g}; " + (reason or f"lossless {lossless.factor:.3g}")
        tried += _trial_rows(name, outcome)
        counts = (
            unseen | bits | ({"original_bytes": sum(known.sizes.values())} if len(found.opened) == len(files) else {})
        )
        yield _row(name, outcome, final, lossless, reason, counts, params)
    settings = params.model_dump(include={*Thresholds.model_fields, "readers", "to", "chunks", "pass_share"})
    plan = Plan(
        **settings,
        tests=params.chosen_tests,
        variables=chosen,
        if_tests_fail="tighten" if params.chosen_tests else "lossless",
    )
    (context.folder / "plan.yaml").write_text(plan_text(plan, remarks), encoding="utf-8")
    (context.folder / "trials.json").write_text(json.dumps({"schema": TRIALS_SCHEMA, "trials": tried}))
    predicted = forecast(files, [plan, plan.model_copy(update={"variables": exact})], params, budget, random)
    predicted.read_bytes += searched if predicted.is_sampled else 0
    readers = readers_for([entry.codec for entry in chosen.values()])
    total = total_of(predicted, _notes(found, len(files), predicted.read_bytes, params))
    labels = total.labels | {"opens_with": OPENED_BY[readers]} | left_out_label(params.files, found.left_out)
    yield total.model_copy(update={"artifacts": {"plan": "plan.yaml", "trials": "trials.json"}, "labels": labels})


def _codecs(params: RecommendParams, kinds: Iterable[str]) -> list[str]:
    offered = [codecs_for(params.readers, kind) for kind in kinds]
    possible = [codec for codec in offered[0] if all(codec in each for each in offered)]
    if not params.codec:
        return [codec for codec in possible if codec != "predictive-fast"]
    if unfit := [codec for codec in params.codec if codec not in possible]:
        raise InputError(f"{unfit[0]} cannot be written as Zarr", fix="Give --to netcdf, or another codec.")
    # Whatever stays exact needs a lossless codec.
    return [*params.codec, *(() if set(params.codec) & set(LEVELS) else ("deflate",))]


def _information(by_file: list[list[Piece]], share: float) -> int:
    pieces = [piece for of_file in by_file for piece in of_file]
    # Packed shorts fit float32. As float64 their last bits follow from the scale, and would pass for strong noise.
    fields = (piece.field for piece in pieces)
    kinds = (np.float32 if field.is_packed and field.raw_dtype.itemsize <= 2 else field.dtype for field in fields)
    dtype = np.result_type(*kinds, np.float16)
    return kept_bits((piece.field.decode(piece.stored) for piece in pieces), dtype, share)


def _refuse_unknown_dimensions(found: Catalogue, params: RecommendParams) -> None:
    for name in [*params.chunks, *filter(None, [params.time_dimension])]:
        if name not in found.dimensions:
            raise InputError(
                f"no variable has the dimension '{name}'", fix=did_you_mean(name, sorted(found.dimensions))
            )


def _fit_and_check(
    by_file: list[list[Piece]], codecs: Sequence[str], params: RecommendParams, may_change: bool
) -> tuple[Search, Trial, dict[str, float]]:
    """Searches on half of the files, and tries the others one by one. Each that fails joins a new search."""
    first = math.ceil(len(by_file) / 2) if may_change else len(by_file)
    seen = [piece for pieces in by_file[:first] for piece in pieces]
    outcome, checked, failures = search(seen, codecs, params, may_change), 0, 0
    for pieces in by_file[first:]:
        seen, entry = [*seen, *pieces], outcome.best.entry
        checked += entry.is_lossy
        if entry.is_lossy and try_entry(entry, pieces, codecs, params).failed:
            outcome, failures = search(seen, codecs, params), failures + 1
    final = outcome.best if outcome.best.pieces is seen else try_entry(outcome.best.entry, seen, codecs, params)
    # A factor is asked of all files together, and not of each.
    if may_change and params.factor is not None and final is not outcome.best and not meets(final, params):
        final = (outcome := search(seen, codecs, params)).best
    counts: dict[str, float] = {"file_count": len(by_file)}
    return outcome, final, counts | ({"unseen_files": checked, "unseen_failures": failures} if checked else {})


def _row(
    name: str,
    outcome: Search,
    final: Trial,
    lossless: Trial,
    reason: str,
    counts: dict[str, float],
    params: RecommendParams,
) -> Result:
    entry = final.smallest[1]
    metrics = counts | {"compression_factor": final.factor, "lossless_factor": lossless.factor}
    metrics |= {"sampled_bytes": sum(piece.stored.nbytes for piece in final.pieces)}
    metrics |= {"trials": max(map(len, outcome.trials.values()))} if outcome.trials else {}
    labels = {"codec": entry.chain, "setting": entry.setting}
    if entry.is_lossy:
        metrics |= {"max_abs_error": final.max_abs_error} | final.verdicts.metrics() | _analyses(final)
        metrics |= {"psnr_db": final.psnr} if math.isfinite(final.psnr) else {}
        labels |= final.verdicts.worst_steps()
    elif reason or outcome.trials:
        passes = any(meets(trial, params) for of_ladder in outcome.trials.values() for trial in of_ladder)
        labels["note"] = (
            f"lossless: {reason or ('no loss that passes is smaller' if passes else 'no lossy setting passes')}"
        )
    doubts = []
    if params.factor is not None and final.factor < params.factor and not reason:
        doubts.append(f"does not reach a factor of {params.factor:g}")
    units = sorted({str(unit) for piece in final.pieces if (unit := piece.field.attributes.get("units"))})
    if len(units) > 1 and entry.is_lossy and entry.abs_tol:
        doubts.append(f"its files have different units ({some_of(units)}), and all get this one bound")
    if entry.is_lossy:
        doubts += dict.fromkeys(doubt for piece in final.pieces for doubt in piece.field.doubts)
    if doubts:
        labels[WARNING] = "; ".join(doubts)
    if counts.get("unseen_failures") and entry.is_lossy:
        labels["note"] = "files that the search had not seen made this bound tighter, and others may fail it too"
    return Result(params={"variable": name}, metrics=metrics, labels=labels)


def _analyses(trial: Trial) -> dict[str, float]:
    """Each figure is that of the piece in which it is largest."""
    worst: dict[str, float] = {}
    for piece in trial.pieces[:: math.ceil(len(trial.pieces) / _MOST_ANALYSED)]:
        returned = piece.field.decode(returned_by(trial.entry, piece)[1]).values
        for name, value in analyse(piece.steps.values, piece.steps.like_original(returned)).items():
            worst[name] = max(value, worst.get(name, 0.0), key=abs)
    return worst


def _trial_rows(name: str, outcome: Search) -> list[dict[str, Any]]:
    """`depth` puts the settings of different variables on one axis: bits, or halvings of the range."""
    return [
        {"variable": name, "ladder": ladder, "setting": trial.entry.setting, "failed": trial.failed}
        | {"depth": trial.entry.bits if ladder == "bits" else math.log2(outcome.span / (trial.entry.abs_tol or 1))}
        | {"chosen": trial is outcome.best}
        for ladder, of_ladder in outcome.trials.items()
        for trial in of_ladder
        if ladder != "limits"
    ]


def _notes(found: Catalogue, files: int, read: int, params: RecommendParams) -> list[str]:
    notes = over_budget(read, params.read_budget)
    if len(found.opened) < files:
        notes.append(f"variable names are those of {len(found.opened):,} of the files, and any others stay lossless")
    return notes
