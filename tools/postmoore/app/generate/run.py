"""app.generate: repeats a pattern's step on every rank."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from postmoore.app.generate.experiment import GenerateParams
from postmoore.app.generate.patterns import size_of, step_of
from postmoore.app.limits import MAX_GENERATED_EVENTS
from postmoore.app.trace.format import EVENT, About, Op, Trace, Writer
from postmoore.app.trace.summary import Summary
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import Result
from postmoore.core.targets import Target

_TRACE = "app.trace"
_EVENTS_AT_ONCE = 2**18
_MOST_BUCKETS = 10_000
_MOST_OF_A_RANK = 2**24


def check(params: GenerateParams, target: Target) -> None:
    if params.pattern == "training" and size_of(params) > _MOST_BUCKETS * params.bucket:
        raise InputError(f"a step may have {_MOST_BUCKETS:,} buckets", fix="Make `bucket` larger.")
    each = params.steps * len(step_of(params).events)
    if each > _MOST_OF_A_RANK or each * params.ranks > MAX_GENERATED_EVENTS:
        cause = f"the trace would have {each:,} events on each of {params.ranks:,} ranks"
        limits = f"the limits are {_MOST_OF_A_RANK:,} on each and {MAX_GENERATED_EVENTS:,} in all"
        raise InputError(f"{cause}, and {limits}", fix="Take fewer steps: they are all alike.")


def run(params: GenerateParams, context: Context) -> Iterator[Result]:
    summary = Summary(generate(params, context.folder / _TRACE, context.seed or 0))
    yield Result(metrics=summary.totals(), labels=summary.labels(), artifacts={"trace": _TRACE})


def generate(params: GenerateParams, path: Path, seed: int = 0) -> Trace:
    step, random = step_of(params), np.random.default_rng(seed)
    at_once = max(1, _EVENTS_AT_ONCE // (params.steps * len(step.events)))
    with path.open("wb") as file:
        writer = Writer(file, params.ranks)
        for first in range(0, params.ranks, at_once):
            ranks = slice(first, min(first + at_once, params.ranks))
            one = np.zeros((ranks.stop - first, len(step.events)), EVENT)
            for place, fields in enumerate(step.events):
                for name, value in fields.items():
                    one[name][:, place] = value[ranks] if isinstance(value, np.ndarray) else value
            end = np.zeros((len(one), 1), EVENT)
            end["op"], end["calls"] = Op.END, 1
            events = np.concatenate([np.tile(one, params.steps), end], axis=1)
            if params.imbalance:
                events["gap"] *= random.uniform(1 - params.imbalance, 1 + params.imbalance, events.shape)
            writer.add(first, events)
        source, numbers = f"the generated pattern {params.pattern}", list(range(len(step.groups)))
        writer.finish(
            About(source=source, origin="modelled", names=list(step.names), groups=step.groups, communicators=numbers)
        )
    return Trace.open(path)
