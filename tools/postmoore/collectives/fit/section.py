"""collectives.fit in the report."""

from collections.abc import Iterator, Sequence

from postmoore.collectives.curves import describe, distinguishing, log_axis
from postmoore.collectives.fit.metrics import ERRORS, FIT, METRIC_OF
from postmoore.core.answers import phrase, ranked, where_of
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, case_of, grouped, varying
from postmoore.core.records import WARNING, Record


def section(results: Section) -> Iterator[Block]:
    yield from _answer(results.records)
    for records in grouped(results.records, ["point"]):
        checks = [record for record in records if "check" in record.params]
        points = [record for record in records if "check" not in record.params]
        fit = next((record for record in checks if record.params["check"] == FIT), None)
        if fit is None:
            continue
        yield Finding(
            *(Value(fit, "parameters"), f" parameters were fitted to {fit.get('fitted_to')}. The median error is "),
            *(Value(fit, "median_error_percent"), ". That is a fit, not a validation: see the points left out."),
        )
        yield from [Finding(f"Note that {fit.get('caveats')}.")] if fit.get("caveats") else []
        yield from [Finding(f"Here {fit.get(WARNING)}.", level="warning")] if fit.get(WARNING) else []
        note = "Each row but the first leaves those points out, fits the rest, and predicts them."
        yield Table.of("Errors", checks, ["check", *ERRORS], note)
        rows = [(name, Value(fit, metric)) for name, metric in METRIC_OF.items() if metric in fit.metrics]
        yield Table("Fitted parameters", ["Key", "Value"], rows)
        names = distinguishing(points, ["message_bytes", "ranks", "datatype", "op", "osts", "communicators"])
        dots = [
            {name: r.get(name) for name in ("message_bytes", "residual_percent", "origin")}
            | {"series": describe(r, names) or FIT}
            for r in points
            if r.get("message_bytes")
        ]
        if dots:
            encoding = {
                "x": log_axis("message_bytes", (dot["message_bytes"] for dot in dots)),
                "y": {"field": "residual_percent", "type": "quantitative"},
                "color": {"field": "series", "type": "nominal", "title": None},
            }
            spec = {"mark": {"type": "point", "filled": True, "size": 40}, "encoding": encoding}
            yield Chart("Residuals", spec, points, dots, "Above zero, the model is too slow.")
        columns = [*varying(points), "latency_s", "residual_percent", "left_out_error_percent"]
        yield Table.of("Every point", points, columns, folded=True)


def _answer(records: Sequence[Record]) -> Iterator[Answer]:
    fits = [record for record in records if record.get("check") == FIT]
    for fit in fits[:1]:
        unseen = [r for r in records if r.point == fit.point and r.get("check") not in (None, FIT)]
        where = where_of(case_of(fit, varying(fits))) * (len(fits) > 1)
        worst = ranked(unseen, "median_error_percent", ["check"], highest=True)
        yield Answer(
            f"The model{where} misses the points that it was fitted to by a median of ",
            Value(fit, "median_error_percent"),
            *(
                phrase(", and a set that was left out by a median of up to ", Value(worst[0], "median_error_percent"))
                if worst
                else []
            ),
            ".",
        )
