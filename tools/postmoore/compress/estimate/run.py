"""compress.estimate."""

from collections.abc import Iterator

import numpy as np

from postmoore.compress.archive.listing import array_files
from postmoore.compress.archive.plan import Plan, read_plan
from postmoore.compress.estimate.experiment import EstimateParams
from postmoore.compress.forecast.sizes import forecast, left_out_label, over_budget, total_of
from postmoore.core.context import Context
from postmoore.core.records import Result
from postmoore.core.targets import Target


def check(params: EstimateParams, target: Target) -> None:
    array_files(params.files)
    if params.plan:
        read_plan(params.plan)


def run(params: EstimateParams, context: Context) -> Iterator[Result]:
    plan = read_plan(params.plan) if params.plan else Plan()
    lossless = plan.model_copy(update={"variables": {name: entry.exact() for name, entry in plan.variables.items()}})
    random = np.random.default_rng(context.seed)
    predicted = forecast(array_files(params.files), [plan, lossless], params, params.read_budget, random)
    total = total_of(predicted, over_budget(predicted.read_bytes, params.read_budget))
    yield total.model_copy(update={"params": {}, "labels": total.labels | left_out_label(params.files, [])})
