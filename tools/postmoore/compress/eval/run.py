"""compress.eval: one codec at one quality, on each chosen variable of a file."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from postmoore.compress import codecs
from postmoore.compress.arrays.compare import Survey, compare, survey
from postmoore.compress.arrays.field import Array, Field, Slab
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.codecs.contract import Bounds, Unsupported
from postmoore.compress.eval.experiment import EvalParams
from postmoore.compress.eval.slices import save_cut
from postmoore.compress.eval.trial import Trial, run_trial
from postmoore.compress.isolation import usual_time_limit_s
from postmoore.compress.packed.arrays import Packing
from postmoore.compress.planes.levels import kept_bits
from postmoore.compress.readers import open_fields, select
from postmoore.compress.science.analyses import analyse
from postmoore.compress.science.criteria import TESTS
from postmoore.compress.science.steps import Timeline, timeline_of
from postmoore.compress.science.verdicts import Steps, Verdicts
from postmoore.core.context import Context
from postmoore.core.errors import DamagedInput, InputError, RunError
from postmoore.core.records import WARNING, Result
from postmoore.core.targets import Target

# The analyses take about 80 bytes for each point.
_MOST_SCIENCE_POINTS = 2**24
# A variable is held whole, several times.
_MOST_POINTS = 2**33


def check(params: EvalParams, target: Target) -> None:
    options = ReadOptions(**{name: getattr(params, name) for name in ReadOptions.model_fields})
    _check_file(params.file, params.file.stat().st_ctime_ns, options, params.variable)


@lru_cache(maxsize=1024)
def _check_file(path: Path, changed_ns: int, options: ReadOptions, variable: str | None) -> None:
    with open_fields(path, options) as fields:
        for field in select(fields, variable, path):
            if field.size > _MOST_POINTS:
                cause = f"'{field.name}' has {field.size:,} points, and the limit of `eval` is 2^33"
                raise InputError(cause, file=path, fix="`compress recommend` samples a variable of any size.")


def run(params: EvalParams, context: Context) -> Iterator[Result]:
    with open_fields(params.file, params, params.fill or ()) as fields:
        names = [str(params.codec)]
        names += [names[0] + codecs.GUARANTEED] if params.guarantee and names[0] in codecs.OUTSIDE_LOSSY else []
        for number, (field, codec) in enumerate(itertools.product(select(fields, params.variable, params.file), names)):
            row = {"variable": field.name, "codec": codec}
            try:
                result = _evaluate(
                    timeline_of(field, fields, params.time_dimension),
                    codec,
                    params,
                    context.folder / f"cut-{number}.npz",
                )
                yield result.model_copy(update={"labels": result.labels | fields.ledger.labels()})
            except Unsupported as error:
                yield Result(status="skipped", message=str(error), params=row)
            except RunError as error:
                yield Result(status="failed", message=f"{codec} {error}", params=row)
            except MemoryError:
                yield Result(status="failed", message=f"'{field.name}' does not fit in memory", params=row)
            except DamagedInput as error:
                yield Result(status="failed", message=str(error), params=row)


def _bounds(field: Field, codec: str, params: EvalParams, found: Survey) -> Bounds:
    # An unpacked field has NaN at its gaps.
    gaps = {} if field.is_packed else {"missing_value": field.fill_values, "valid_range": field.stored_valid_range()}
    quality = params.model_copy(update={"fill": None})
    return replace(found.bounds, packing=Packing(quality, codec.removesuffix(codecs.GUARANTEED)), gaps=gaps)


def _quality(field: Field, codec: str, params: EvalParams) -> Quality:
    """Where no quality is stated, a number of byte planes is held to its own bound."""
    kept = codecs.planes_kept(codec)
    if params.is_stated or not kept or kept >= field.dtype.itemsize or field.dtype.kind != "f":
        return params
    return params.model_copy(update={"bits": kept_bits(field.dtype, kept)})


def _science(
    timeline: Timeline, original: Slab, returned: Array, params: EvalParams
) -> tuple[dict[str, float], dict[str, str]]:
    if params.science is None and returned.size > _MOST_SCIENCE_POINTS:
        return {}, {"failed_tests": "not run: give --science"}
    steps, verdicts = Steps(timeline, original, timeline.names(timeline.field.whole)), Verdicts(TESTS, params)
    verdicts.add(steps, returned)
    labels = verdicts.worst_steps() | {"failed_tests": ", ".join(verdicts.failed()) or "none"}
    return verdicts.metrics() | analyse(steps.values, steps.like_original(returned)), labels


def _evaluate(timeline: Timeline, codec: str, params: EvalParams, cut_file: Path) -> Result:
    field = timeline.field
    if field.size == 0:
        raise Unsupported("the variable is empty")
    original = field.read_all()
    size = original.values.nbytes
    found = survey(original, _quality(field, codec, params))
    time_limit_s = params.codec_time_limit or usual_time_limit_s(size)
    bounds = _bounds(field, codec, params, found)
    trial, returned = run_trial(codecs.reference_of(codec), original.values, bounds, params.samples, time_limit_s)
    errors, labels = compare(original, returned, found)
    speeds = {
        "compress_bytes_per_s": [size / seconds for seconds in trial.compress_s],
        "decompress_bytes_per_s": [size / seconds for seconds in trial.decompress_s],
    }
    metrics = {
        "compression_factor": size / trial.compressed_bytes,
        "bits_per_value": 8 * trial.compressed_bytes / field.size,
        "original_bytes": size,
        "compressed_bytes": trial.compressed_bytes,
        "stored_type_factor": field.size * field.raw_dtype.itemsize / trial.compressed_bytes
        if field.is_packed
        else None,
        **{name: statistics.median(samples) for name, samples in speeds.items()},
        "peak_memory_bytes": trial.peak_memory_bytes,
        "abs_bound": found.absolute_bound,
        **errors,
        "valid_points": found.valid_points,
        "special_values": field.size - found.valid_points,
        "value_min": found.low if found.valid_points else None,
        "value_max": found.high if found.valid_points else None,
    }
    if has_picture := bool(found.valid_points and field.shape and codec not in codecs.LOSSLESS):
        save_cut(cut_file, original, returned, field.dimensions)
        if params.science is not False:
            figures, verdict = _science(timeline, original, returned, params)
            metrics, labels = metrics | figures, labels | verdict
    return Result(
        params={"variable": field.name, "codec": codec},
        metrics={name: value for name, value in metrics.items() if value is not None},
        samples=speeds,
        labels={
            name: text
            for name, text in (
                _labels(field, trial) | labels | _warning(errors, labels, params, _doubts(field, found))
            ).items()
            if text
        },
        artifacts={"cut": cut_file.name} if has_picture else {},
    )


def _labels(field: Field, trial: Trial) -> dict[str, str]:
    shape, given = ("x".join(map(str, axes)) for axes in (field.shape, trial.shape or field.shape))
    stored = field.packing or field.raw_dtype.name
    notes = [f"given to the codec as {given}, not {shape}"] if given != shape else []
    if stored != field.dtype.name:
        notes.append(f"the factor refers to the unpacked {field.dtype.name}, not to the stored {stored}")
    return {
        "shape": shape,
        "codec_shape": given if trial.shape else "",
        "dtype": field.dtype.name,
        "stored_dtype": stored,
        "units": str(field.attributes.get("units", "")),
        "settings": trial.settings,
        "note": "; ".join(notes),
    }


def _doubts(field: Field, found: Survey) -> list[str]:
    limits = [name for name in ("valid_range", "valid_min", "valid_max") if name in field.attributes]
    no_point = f"{' with '.join(limits)} leaves no valid point" if limits else "has no valid point"
    return field.doubts + [no_point] * (not found.valid_points)


def _warning(errors: dict[str, float], labels: dict[str, str], params: EvalParams, doubts: list[str]) -> dict[str, str]:
    parts = []
    if count := errors["bound_violations"]:
        parts.append(f"breaks its bound at {count:,} point{'s' * (count > 1)}, worst at {labels['worst_point']}")
    if count := errors["damaged_special_values"]:
        parts.append(f"damages {count:,} special value{'s' * (count > 1)}")
    if params.keep_zeros and (count := errors["zeros_changed"]):
        parts.append(f"changes {count:,} of the zeros")
    if params.keep_range and (count := errors["out_of_range"]):
        parts.append(f"leaves the range with {count:,} of the values")
    return {WARNING: "; ".join(filter(None, [" and ".join(parts), *doubts]))}
