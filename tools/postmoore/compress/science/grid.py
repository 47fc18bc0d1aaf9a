"""The pass-or-fail grid of variables against settings, as a chart."""

from collections.abc import Iterator, Sequence
from typing import Any

from postmoore.compress.science.criteria import ANALYSIS_METRICS, TEST_METRICS, TESTS
from postmoore.core.blocks import Chart, Table
from postmoore.core.records import Record

MOST_ROWS = 40

_LETTERS = {"pearson": "P", "ks": "K", "spatial": "R", "ssim": "S", "psnr": "N", "bound": "B", "error": "E"}
_MEANINGS = {
    "pearson": "Pearson",
    "ks": "Kolmogorov-Smirnov",
    "spatial": "spatial relative error",
    "ssim": "SSIM",
    "psnr": "PSNR",
    "bound": "its own bound",
    "error": "the codec gave no result",
}
_COLOURS = {"passes": "#bfe0f5", "chosen": "#56b4e9", "fails": "#f6cfa8"}


def cell(row: str, column: str, failed: Sequence[str], is_chosen: bool = False) -> dict[str, str]:
    verdict = "fails" if failed else "chosen" if is_chosen else "passes"
    mark = "".join(_LETTERS[test] for test in failed) or ("★" if is_chosen else "✓")
    return {"row": row, "column": column, "verdict": verdict, "mark": mark, "failed": ", ".join(failed) or "none"}


def grid(
    title: str, cells: list[dict[str, str]], columns: list[str], axis: str, records: Sequence[Record], note: str = ""
) -> Chart:
    rows = list(dict.fromkeys(each["row"] for each in cells))
    if len(rows) > MOST_ROWS:
        note = f"{note} Only the first {MOST_ROWS} of {len(rows)} rows are drawn.".strip()
        cells = [each for each in cells if each["row"] in rows[:MOST_ROWS]]
    verdicts = [verdict for verdict in _COLOURS if any(each["verdict"] == verdict for each in cells)]
    colour = {"field": "verdict", "scale": {"domain": verdicts, "range": [_COLOURS[name] for name in verdicts]}}
    heads = {"orient": "top", "labelAngle": -40 if max(map(len, columns)) > 5 else 0}
    spec: dict[str, Any] = {
        "width": {"step": 40},
        "height": {"step": 20},
        "encoding": {
            "x": {"field": "column", "type": "ordinal", "sort": columns, "title": axis, "axis": heads},
            "y": {"field": "row", "type": "nominal", "sort": None, "title": None, "axis": {"labelLimit": 800}},
        },
        "layer": [
            {
                "mark": {"type": "rect", "stroke": "white"},
                "encoding": {"color": colour, "tooltip": [{"field": "failed", "title": "Failed"}]},
            },
            {"mark": {"type": "text", "aria": False}, "encoding": {"text": {"field": "mark"}}},
        ],
    }
    seen = {test for each in cells for test in each["failed"].split(", ")}
    key = ", ".join(f"{_LETTERS[test]} {meaning}" for test, meaning in _MEANINGS.items() if test in seen)
    return Chart(
        title, spec, records, cells, f"Letters name what was seen to fail: {key}. {note}".strip() if key else note
    )


def science_tables(records: Sequence[Record], names: Sequence[str]) -> Iterator[Table]:
    figures = [*(name for name in TEST_METRICS if name != "pearson"), *(f"{test}_worst_step" for test in TESTS)]
    yield Table.of("The four tests", [r for r in records if "steps" in r.metrics], [*names, *figures], folded=True)
    yield Table.of("What analyses feel", records, [*names, *ANALYSIS_METRICS], folded=True)
