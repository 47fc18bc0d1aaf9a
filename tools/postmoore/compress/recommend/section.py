"""compress.recommend and compress.estimate in the report."""

import json
from collections.abc import Iterator
from typing import Any

from postmoore.compress.science.criteria import ANALYSIS_METRICS, TEST_METRICS, TESTS
from postmoore.compress.science.grid import cell, grid
from postmoore.core.blocks import Block, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

_MOST_DRAWN = 4
_TITLES = {"bits": "Rounding to a number of bits", "abs_tol": "Rounding to an absolute bound"}


def _totals(results: Section) -> list[Record]:
    return [record for record in results.records if "predicted_bytes" in record.metrics]


def _which(record: Record, totals: list[Record]) -> str:
    return ", ".join(f"{name} {show(record.get(name))}" for name in varying(totals) if record.get(name) is not None)


def savings(results: Section) -> Iterator[Block]:
    totals = _totals(results)
    for total in totals[:_MOST_DRAWN]:
        which = _which(total, totals)
        yield Finding(
            f"With {which}, the plan shrinks the " if which else "The plan shrinks the ",
            *(Value(total, "disk_bytes"), " now on disk to ", Value(total, "predicted_bytes")),
            *(", a saving of ", Value(total, "saving_percent")),
            *(". Without loss the saving is ", Value(total, "lossless_saving_percent"), "."),
        )
    shown = [
        "file_count",
        "disk_bytes",
        "predicted_bytes",
        "saving_percent",
        "lossless_bytes",
        "lossless_saving_percent",
    ]
    shown += ["disk_factor", "disk_factor_lower", "disk_factor_upper", "sampled_bytes", WARNING]
    notes = dict.fromkeys(f"{note[0].upper()}{note[1:]}." for total in totals if (note := total.get("note")))
    note = " ".join(["An interval is given where the archive was sampled.", *notes])
    yield Table.of("The total saving", totals, [*varying(totals), *shown], note)


def section(results: Section) -> Iterator[Block]:
    totals = _totals(results)
    variables = [record for record in results.records if "predicted_bytes" not in record.metrics]
    names = [*varying(totals), "variable"]
    yield from savings(results)
    lossy = [record for record in variables if "max_abs_error" in record.metrics]
    exact = [record for record in variables if "max_abs_error" not in record.metrics]
    shown = ["codec", "setting", "compression_factor", "lossless_factor", "max_abs_error", "psnr_db", WARNING]
    yield Table.of("The recommendation", lossy, [*names, *shown], "Factors are against the uncompressed size.")
    yield Table.of("What stays lossless", exact, [*names, "codec", "compression_factor", "note", WARNING])
    unseen = [record for record in lossy if "unseen_files" in record.metrics]
    shown = ["file_count", "unseen_files", "unseen_failures", "note"]
    yield Table.of("The check on files that the search had not seen", unseen, [*names, *shown])
    for total in [own[0] for own in grouped(totals, varying(totals))][:_MOST_DRAWN]:
        if data := results.artifact(total, "trials"):
            own = [record for record in variables if record.point == total.point]
            yield from _grids(json.loads(data)["trials"], own, _which(total, totals))
    figures = [*(name for name in TEST_METRICS if name != "pearson"), *(f"{test}_worst_step" for test in TESTS)]
    yield Table.of("The four tests", [r for r in lossy if "steps" in r.metrics], [*names, *figures], folded=True)
    yield Table.of("What analyses feel", lossy, [*names, *ANALYSIS_METRICS], folded=True)


def _grids(trials: list[dict[str, Any]], records: list[Record], which: str) -> Iterator[Chart]:
    for ladder in dict.fromkeys(trial["ladder"] for trial in trials):
        # Where trials share a cell, the chosen one shows, or else the one nearest to the cell's own setting.
        own = [trial for trial in trials if trial["ladder"] == ladder]
        ranked = sorted(own, key=lambda trial: (trial["chosen"], -abs(trial["depth"] - round(trial["depth"]))))
        shown = {(trial["variable"], round(trial["depth"])): trial for trial in ranked}
        order = list(dict.fromkeys(trial["variable"] for trial in own))
        cells = [
            cell(variable, str(depth), trial["failed"], trial["chosen"])
            for (variable, depth), trial in sorted(shown.items(), key=lambda item: order.index(item[0][0]))
        ]
        columns = [str(depth) for depth in sorted({depth for _, depth in shown})]
        axis = "Bits kept" if ladder == "bits" else "The bound is about the range over 2 to this power"
        title = _TITLES.get(ladder, ladder) + (f" ({which})" if which else "")
        yield grid(title, cells, columns, axis, records, "★ is the recommendation. Empty cells were not tried.")
