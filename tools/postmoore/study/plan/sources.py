"""`{from: EXPERIMENT}`: which points a consumer reads, and what they have made."""

from dataclasses import dataclass, field
from pathlib import Path

from postmoore.core import registry
from postmoore.core.files import hash_of
from postmoore.core.output import show
from postmoore.core.records import Record
from postmoore.core.yamlfile import error_at
from postmoore.study.execute.store import Store
from postmoore.study.plan.points import TARGET, Point, Source
from postmoore.study.spec.axes import From


def swept_names(points: list[Point]) -> list[str]:
    names = dict.fromkeys(name for point in points for name in point.params)
    return [name for name in names if any(point.params.get(name) != points[0].params.get(name) for point in points)]


def sources_for(
    reference: From, producers: list[Point], target: str | None, gathers: bool, parameter: str
) -> list[Source]:
    """The values that one `from` sweeps."""
    # Where the producer runs on the consumer's target too, the two go together.
    on_same_target = [point for point in producers if point.target == target]
    if gathers:
        return [Source(producers=on_same_target or producers, label=f"from:{reference.experiment}")]
    artifact = reference.artifact or registry.experiment(producers[0].kind).planning.product
    if artifact is None:
        cause = f"'{reference.experiment}' ({producers[0].kind}) makes no file by default"
        raise error_at(reference.experiment, cause, "Name one: {from: EXPERIMENT, artifact: NAME}.")
    chosen = [point for point in on_same_target or producers if point.repeat == 0]
    names, several_targets = swept_names(chosen), len({point.target for point in chosen}) > 1
    choices = []
    for point in chosen:
        details = [f"{name}={show(point.params[name], digits=10)}" for name in names if name in point.params]
        details += [f"target={point.target}"] if several_targets else []
        label = reference.experiment + (f"[{', '.join(details)}]" if details else "")
        label = label if parameter == TARGET else f"from:{label}"
        choices.append(Source(producers=[point], label=label, artifact=artifact))
    return choices


@dataclass
class Resolved:
    key: str
    files: dict[str, Path] = field(default_factory=dict)
    records: dict[str, list[Record]] = field(default_factory=dict)
    obstacle: str | None = None  # why a source is not there


def resolve(point: Point, store: Store) -> Resolved:
    """The point's key and sources, from what the producers have stored so far."""
    resolved = Resolved(point.recipe)
    for name, source in point.sources.items():
        records = []
        for producer in source.producers:
            upstream = resolve(producer, store)
            made = [] if upstream.obstacle else store.latest(producer, upstream.key)
            if not any(record.status == "ok" for record in made):
                reason = made[0].message if made else upstream.obstacle or producer.skip or "it has not run"
                resolved.obstacle = f"'{producer.experiment}' gave no result: {reason}"
                return resolved
            records += made
        if source.artifact is None:
            resolved.records[name] = records
        elif holder := next((r for r in records if r.status == "ok" and source.artifact in r.artifacts), None):
            resolved.files[name] = store.point_folder(holder.point) / holder.artifacts[source.artifact]
        else:
            resolved.obstacle = f"'{records[0].experiment}' made no artifact '{source.artifact}'"
            return resolved
    if point.sources:
        results = {name: [(r.params, r.status, r.metrics) for r in made] for name, made in resolved.records.items()}
        resolved.key = hash_of([point.recipe, resolved.files, results])[:24]
    return resolved
