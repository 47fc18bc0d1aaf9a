"""compress.recommend in the report."""

import json
from collections.abc import Iterator
from typing import Any

from postmoore.compress.forecast.savings import savings, totals_in, which_of
from postmoore.compress.science.grid import cell, grid, science_tables
from postmoore.core.blocks import Block, Chart, Section, Table, grouped, varying
from postmoore.core.records import WARNING, Record

_MOST_DRAWN = 4
_TITLES = {"bits": "Rounding to a number of bits", "abs_tol": "Rounding to an absolute bound"}


def section(results: Section) -> Iterator[Block]:
    totals = totals_in(results)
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
    for total in [repeats[0] for repeats in grouped(totals, varying(totals))][:_MOST_DRAWN]:
        if data := results.artifact(total, "trials"):
            of_point = [record for record in variables if record.point == total.point]
            yield from _grids(json.loads(data)["trials"], of_point, which_of(total, totals))
    yield from science_tables(lossy, names)


def _grids(trials: list[dict[str, Any]], records: list[Record], which: str) -> Iterator[Chart]:
    for ladder in dict.fromkeys(trial["ladder"] for trial in trials):
        # Where trials share a cell, the chosen one shows, or else the one nearest to the cell's own setting.
        of_ladder = [trial for trial in trials if trial["ladder"] == ladder]
        ranked = sorted(of_ladder, key=lambda trial: (trial["chosen"], -abs(trial["depth"] - round(trial["depth"]))))
        shown = {(trial["variable"], round(trial["depth"])): trial for trial in ranked}
        order = list(dict.fromkeys(trial["variable"] for trial in of_ladder))
        cells = [
            cell(variable, str(depth), trial["failed"], trial["chosen"])
            for (variable, depth), trial in sorted(shown.items(), key=lambda item: order.index(item[0][0]))
        ]
        columns = [str(depth) for depth in sorted({depth for _, depth in shown})]
        axis = "Bits kept" if ladder == "bits" else "The bound is about the range over 2 to this power"
        title = _TITLES.get(ladder, ladder) + (f" ({which})" if which else "")
        yield grid(title, cells, columns, axis, records, "★ is the recommendation. Empty cells were not tried.")
