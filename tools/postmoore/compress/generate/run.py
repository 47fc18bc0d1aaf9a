"""compress.generate."""

from collections.abc import Iterator

import numpy as np

from postmoore.compress.synthetic.params import GenerateParams
from postmoore.compress.synthetic.patterns import generate
from postmoore.core.context import Context
from postmoore.core.records import Result


def run(params: GenerateParams, context: Context) -> Iterator[Result]:
    values = generate(params, context.seed or 0)
    np.save(context.folder / "pattern.npy", values)
    metrics = {"original_bytes": values.nbytes, "value_min": values.min(), "value_max": values.max()}
    yield Result(metrics=metrics, artifacts={"pattern": "pattern.npy"})
