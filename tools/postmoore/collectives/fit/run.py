"""collectives.fit: the fitted target, each point's residual, and the errors on points left out."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from postmoore.collectives.fit import validation
from postmoore.collectives.fit.calibrate import calibrate, free_parameters
from postmoore.collectives.fit.experiment import FitParams
from postmoore.collectives.fit.metrics import FIT, FITTED, METRIC_OF
from postmoore.collectives.fit.observations import Data, gather
from postmoore.collectives.fit.validation import Errors
from postmoore.core.context import Context
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.files import write_text
from postmoore.core.records import WARNING, Record, Result, read_records
from postmoore.core.units import scale_for
from postmoore.models.fabric import trust
from postmoore.models.fabric.facet import PARAMETERS, Calibration, Fabric, Offload
from postmoore.models.fabric.latency import Clock

_TARGET = "target.yaml"
_LEAST_ERROR = 0.01
_POOR_FIT = 0.15
# A parameter is poorly determined if the points do not even halve its prior spread.
_OPEN_SPREAD = trust.PRIOR_SPREAD / 2


def run(params: FitParams, context: Context) -> Iterator[Result]:
    target = context.target
    start = target.facet("fabric") if "fabric" in target.facets else Fabric()
    if unknown := [name for name in params.keep if name not in FITTED]:
        raise InputError(f"'{unknown[0]}' is no parameter of the fit", fix=did_you_mean(unknown[0], FITTED))
    data = gather(_records(params.records), params, start, target.name)
    fabric, results = fit(data, start, params.keep)
    about = target.about.model_dump(exclude={"name", "extends"}, exclude_defaults=True)
    about["description"] = f"A fabric fitted to {data.source}."
    write_text(context.folder / _TARGET, target_text(fabric, about))
    next(result for result in results if result.params.get("check") == FIT).artifacts["target"] = _TARGET
    yield from results


def _records(path: Path) -> list[Record]:
    try:
        return read_records(path)
    except InputError as error:
        if error.line == 1 and not path.is_dir() and path.suffix != ".jsonl":
            fix = "Import a log first, with `collectives import LOG --results DIR`, and fit DIR."
            raise InputError("holds no records", file=path, fix=fix) from error
        raise


def fit(data: Data, start: Fabric, keep: tuple[str, ...] = ()) -> tuple[Fabric, list[Result]]:
    points, clock = data.points, Clock([point.plan for point in data.points])
    fitter = partial(calibrate, start=_unfitted(start, data, keep), keep=keep)
    fabric = fitter(points)
    names = free_parameters(clock, fabric, keep)
    # As the target file will have them.
    fabric = Fabric.model_validate(dict(fabric) | {name: _typed(name, getattr(fabric, name)) for name in names})
    checks = {FIT: validation.errors_of(points, range(len(points)), fabric)}
    checks |= validation.left_out_errors(points, fitter)
    calibration = _calibration(data, fabric, names, checks)

    results = []
    for number, error in checks[FIT]:
        metrics = {"latency_s": points[number].seconds * (1 + error), "residual_percent": 100 * error}
        if unseen := [e for check, errors in checks.items() if check != FIT for n, e in errors if n == number]:
            metrics["left_out_error_percent"] = 100 * max(unseen, key=abs)
        results.append(Result(params=points[number].params, metrics=metrics))
    summaries = [_summary(check, errors, data) for check, errors in checks.items()]
    _describe(summaries[0], data, fabric, calibration, keep)
    return fabric.model_copy(update={"calibration": calibration}), results + summaries


def _unfitted(start: Fabric, data: Data, keep: tuple[str, ...]) -> Fabric:
    """An earlier fit may have seen the points that this one leaves out, so what it found is no place to start."""
    if not start.calibration:
        return start
    clock = Clock([point.plan for point in data.points])
    names = {
        name
        for limit in (1, 2**62)
        for name in free_parameters(clock, start.model_copy(update={"eager_limit": limit}), keep)
    }
    names = (names & set(start.calibration.fitted)) | _limit(data, keep)
    if "streaming_bandwidth" in names:  # its default would switch streaming off
        names.remove("streaming_bandwidth")
        start = start.model_copy(update={"streaming_bandwidth": Fabric.model_fields["stream_bandwidth"].default})
    return start.model_copy(update={name: Fabric.model_fields[name].default for name in names} | {"calibration": None})


def _limit(data: Data, keep: tuple[str, ...]) -> set[str]:
    return {"eager_limit"} - set(keep) if any(point.plan.steps for point in data.points) else set()


def _median(errors: Errors) -> float:
    return statistics.median(abs(error) for _, error in errors)


def _summary(check: str, errors: Errors, data: Data) -> Result:
    metrics = {"points": len({number for number, _ in errors}), "median_error_percent": 100 * _median(errors)}
    metrics["worst_error_percent"] = 100 * max(abs(error) for _, error in errors)
    if check == validation.TOP:
        metrics["log_log_error_percent"] = 100 * _median(validation.log_log_errors(data.points))
    if (spread := validation.run_to_run_spread([data.points[number] for number in dict(errors)])) is not None:
        metrics["spread_percent"] = 100 * spread
    return Result(params={"check": check}, metrics=metrics)


def _describe(result: Result, data: Data, fabric: Fabric, calibration: Calibration, keep: tuple[str, ...]) -> None:
    names = [*calibration.fitted, *_limit(data, keep)]
    result.metrics |= {"parameters": len(names)} | {METRIC_OF[name]: getattr(fabric, name) for name in names}
    values = ", ".join(f"{name} {_typed(name, getattr(fabric, name))}" for name in names)
    remarks = list(data.remarks)
    variances = zip(calibration.fitted, np.diag(calibration.covariance), strict=True)
    if loose := [name for name, variance in variances if variance > _OPEN_SPREAD**2]:
        remarks.append(f"the points say little about {', '.join(loose)}")
    if corrected := len(calibration.corrections or ()):
        remarks.append(f"between the sizes of {corrected} curve{'s' * (corrected > 1)}, predictions follow the records")
    result.labels |= {"fitted_to": data.source, "note": "; ".join(filter(None, [values, *remarks]))}
    result.labels |= {"caveats": "; ".join(remarks)} if remarks else {}
    if result.metrics["median_error_percent"] > 100 * _POOR_FIT:
        result.labels[WARNING] = "the model does not follow these records: check the topology and link_bandwidth"


def _calibration(data: Data, fabric: Fabric, names: list[str], checks: dict[str, Errors]) -> Calibration:
    plans = [point.plan for point in data.points]
    inside = checks.get(validation.BETWEEN, []) + checks.get(validation.SETTINGS, [])
    errors: dict[Offload, float] = {}
    for path in dict.fromkeys(plan.path for plan in plans):
        # Never less than the fit's own, since the ends of a curve are not left out.
        fitted, unseen = ([e for n, e in each if plans[n].path == path] for each in (checks[FIT], inside))
        errors[path] = max(_rms(fitted), _rms(unseen) if unseen else trust.UNKNOWN_ERROR, _LEAST_ERROR)
    slopes = Clock(plans).sensitivity(fabric)[:, [list(PARAMETERS).index(name) for name in names]]
    slopes /= np.array([errors[plan.path] for plan in plans])[:, None]
    covariance = np.linalg.inv(slopes.T @ slopes + np.eye(len(names)) / trust.PRIOR_SPREAD**2)
    corrections = validation.corrections_of(data.points, fabric)
    return Calibration(
        version=2 if corrections else 1,
        source=data.source,
        statistic=data.statistic,
        buffer=data.buffer,
        covers=tuple(trust.covering(plans)),
        errors={path: round(error, 4) for path, error in errors.items()},
        fitted=tuple(names),
        covariance=tuple(tuple(round(value, 6) for value in row) for row in covariance.tolist()),
        fabric=trust.fingerprint(fabric),
        corrections=corrections or None,
    )


def _rms(errors: list[float]) -> float:
    return float(np.sqrt(np.mean(np.log1p(errors) ** 2)))


def _typed(name: str, value: float) -> str:
    """As people write it, such as 2.079us."""
    if FITTED[name] == "B":
        return f"{round(value)}B"
    factor, unit = scale_for(value, FITTED[name])
    return f"{value / factor:.4g}{unit.replace('µ', 'u')}"


def target_text(fabric: Fabric, about: dict[str, Any]) -> str:
    """With every key, so that it means the same if a default should change."""
    keys = fabric.model_dump(mode="json", exclude_none=True)
    keys |= {name: _typed(name, keys[name]) for name in fabric.calibration.fitted} if fabric.calibration else {}
    return yaml.safe_dump(about | {"fabric": keys}, sort_keys=False, default_flow_style=None, width=116)
