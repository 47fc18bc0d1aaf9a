"""compress.eval in the report."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from postmoore.compress.arrays.quality import LIMITS
from postmoore.compress.codecs.legend import (
    codec_channels,
    codec_marks,
    family_of,
    is_sound,
    quality_text,
    quality_words,
    speed_against_size,
)
from postmoore.compress.science.criteria import TESTS, Thresholds
from postmoore.compress.science.grid import cell, grid, science_tables
from postmoore.core.answers import bar_chart, phrase, ranked
from postmoore.core.blocks import Answer, Block, Cell, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

# Variables beyond this many appear in the tables only.
_MOST_DRAWN = 6
_CUT_CODECS = 2


_SUBJECT = ("file", "variable", "shape", "dtype", "byte_order", "order", "fill")
_ASKED = (*LIMITS, *Thresholds.model_fields)
_DETAILS = (
    "compression_factor",
    "stored_type_factor",
    "bits_per_value",
    "compress_bytes_per_s",
    "decompress_bytes_per_s",
    "peak_memory_bytes",
    "abs_bound",
    "max_abs_error",
    "max_rel_error",
    "rmse",
    "psnr_db",
    "bias",
    "bound_violations",
    "damaged_special_values",
    "zeros_changed",
    "out_of_range",
)


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    subjects = grouped(records, _SUBJECT)
    yield from _answer(records)
    yield from _warnings(records)
    yield _best_table(subjects, several_targets=len({record.target for record in records}) > 1)
    tested = [
        repeats[0] for repeats in grouped((r for r in records if "steps" in r.metrics), [*_SUBJECT, "codec", *_ASKED])
    ]
    if tested:
        yield _verdicts(tested)
    for of_subject in subjects[:_MOST_DRAWN]:
        yield from _rate_distortion(of_subject)
        yield _trade_off(of_subject)
        yield from _cuts(of_subject, results)
    if len(subjects) > _MOST_DRAWN:
        yield Finding(f"Charts are drawn for the first {_MOST_DRAWN} variables. The tables have all of them.")
    about = ["file", "variable", "shape", "dtype", "stored_dtype", "units", "original_bytes", "valid_points"]
    yield Table.of(
        "The data", [of_subject[0] for of_subject in subjects], [*about, "special_values", "value_min", "value_max"]
    )
    columns = [*varying(records), "codec", *_DETAILS, "settings", "note", WARNING]
    yield Table.of("Every result", records, columns, folded=True)
    if tested:
        asked = ["variable", *(name for name in varying(tested) if name not in ("target", "repeat")), "codec"]
        yield from science_tables(tested, asked)


def _answer(records: list[Record]) -> Iterator[Block]:
    """The codec that is smallest most often, in the middle one of the cases that it wins."""
    factor, sound = "compression_factor", list(filter(is_sound, records))
    # auto only ties with the codec that it picks, and that one's name says more.
    named = [record for record in sound if family_of(record) != "auto"] or sound
    cases = [ranked(case, factor, ["codec"], highest=True) for case in grouped(named, [*_SUBJECT, *LIMITS, "target"])]
    if not cases:
        yield Answer("No codec gave a result that is free of doubt.")
        return
    contests = [case for case in cases if len(set(map(family_of, case))) > 1]
    winner = Counter(family_of(case[0]) for case in contests or cases).most_common(1)[0][0]
    won = [case for case in contests or cases if family_of(case[0]) == winner]
    of_first = [case for case in won if _name(case[0]) == _name(won[0][0])]
    case = of_first[len(of_first) // 2]
    best, rival = case[0], next((record for record in case if family_of(record) != winner), None)
    score = f"gives the smallest output in {len(won)} of {len(contests)} cases, and " * (len(contests) > 1)
    is_shared = len(grouped((r for r in records if r.get("variable") == best.get("variable")), ["file"])) > 1
    verb = "in one case shrinks" if is_shared else "shrinks"
    quality = "without loss" if _quality(best) == "lossless" else f"at {_quality(best)}"
    yield Answer(
        f"{winner if score else best.params['codec']} {score}{verb} {best.params['variable']} ",
        *(Value(best, factor), f" {quality}"),
        *(phrase(", against ", Value(rival, factor), f" for {rival.params['codec']}") if rival else []),
        ".",
    )
    if rival:
        yield bar_chart(f"{_name(best)} {quality}", case, factor, lambda record: record.params["codec"], "codec")


def _quality(record: Record) -> str:
    return quality_words(quality_text(record))


def _verdicts(tested: list[Record]) -> Chart:
    thresholds = [name for name in varying(tested) if name in Thresholds.model_fields]
    cells = [
        cell(
            ", ".join(
                [
                    _name(r),
                    _quality(r),
                    *(f"{name.replace('_', ' ')} {show(r.get(name), digits=10)}" for name in thresholds),
                ]
            ),
            r.params["codec"],
            [test for test in TESTS if r.metrics[f"{test}_passed_percent"] < 100],
        )
        for r in tested
    ]
    columns = list(dict.fromkeys(each["column"] for each in cells))
    return grid("Does every time step pass the four tests?", cells, columns, "Codec", tested)


def _name(record: Record) -> str:
    file = PurePath(record.params["file"]).name
    if file.startswith("from:"):  # another experiment's product, such as from:fields[seed=1]
        file = file.removeprefix("from:").replace("[", ", ").removesuffix("]").replace("=", " ")
    return f"{record.params['variable']} ({file})"


def _warnings(records: list[Record]) -> Iterator[Finding]:
    for of_codec in grouped(records, ["codec"]):
        for metric, deed, unit in (
            ("bound_violations", "broke its bound", " points"),
            ("damaged_special_values", "changed fill values, NaN or infinities", " of them"),
        ):
            if guilty := [record for record in of_codec if record.metrics[metric]]:
                worst = max(guilty, key=lambda record: record.metrics[metric])
                where = f", the worst at {worst.labels['worst_point']}" if metric == "bound_violations" else ""
                yield Finding(
                    f"{worst.params['codec']} {deed} in {len(guilty)} of {len(of_codec)} runs. ",
                    f"On {_name(worst)} at {_quality(worst)}: ",
                    Value(worst, metric),
                    f"{unit}{where}.",
                    level="warning",
                )


def _best_table(subjects: list[list[Record]], several_targets: bool) -> Table:
    shown = ["codec", "compression_factor", "compress_bytes_per_s", "decompress_bytes_per_s", "max_abs_error"]
    rows: list[list[Cell]] = []
    for of_subject in subjects:
        for rivals in grouped(of_subject, [*LIMITS, "target"]):
            first, sound = rivals[0], [record for record in rivals if is_sound(record)]
            head: list[Cell] = [_name(first), _quality(first), *([first.target] if several_targets else [])]
            # auto only ties with the codec that it picks, and that one's name says more.
            best = max(sound, key=lambda r: (r.metrics["compression_factor"], family_of(r) != "auto"), default=None)
            if best:  # of its repeats, the one in the middle
                repeats = [record for record in sound if record.params == best.params]
                best = sorted(repeats, key=lambda record: record.metrics["compress_bytes_per_s"])[len(repeats) // 2]
            cells: list[Cell] = [Value(best, name) for name in shown] if best else ["none", *[None] * (len(shown) - 1)]
            unsound = dict.fromkeys(record.params["codec"] for record in rivals if not is_sound(record))
            rows.append([*head, *cells, ", ".join(unsound), Value(best, "note") if best else None])
    headings = ["Variable", "Quality", *(["target"] if several_targets else []), *shown, "Ruled out", "note"]
    if not any(isinstance(row[-1], Value) and row[-1].record.get("note") for row in rows):
        headings, rows = headings[:-1], [row[:-1] for row in rows]
    note = "A codec is ruled out where it broke the bound or damaged special values."
    return Table("The smallest output that keeps the quality", headings, rows, note)


def _rows(records: list[Record], metrics: tuple[str, ...]) -> list[dict[str, Any]]:
    return [
        {name: record.metrics[name] for name in metrics}
        | {
            "chain": record.params["codec"],
            "quality": _quality(record),
            "target": record.target,
        }
        | {"origin": record.origin}
        | codec_marks(record)
        for record in records
    ]


def _points(records: list[Record], metrics: tuple[str, ...]) -> dict[str, Any]:
    return {
        "mark": {"type": "point", "filled": False, "size": 55, "strokeWidth": 2, "opacity": 1},
        "encoding": {
            **codec_channels(records),
            "tooltip": [
                *({"field": name} for name in ("quality", "target")),
                *({"field": name, "type": "quantitative", "format": ".4~g"} for name in metrics),
            ],
        },
    }


def _rate_distortion(records: list[Record]) -> Iterator[Chart]:
    # Size and error do not depend on the target or the repeat.
    lossy = [repeats[0] for repeats in grouped((r for r in records if "psnr_db" in r.metrics), ["codec", *LIMITS])]
    if not lossy:
        return
    metrics = ("bits_per_value", "psnr_db")
    points = _points(lossy, metrics)
    spec = {
        "encoding": {
            "x": {"field": "bits_per_value", "type": "quantitative"},
            "y": {"field": "psnr_db", "type": "quantitative", "scale": {"zero": False}},
        },
        "layer": [
            {
                "mark": {"type": "line", "aria": False},
                "encoding": {"color": points["encoding"]["color"], "detail": {"field": "chain"}},
            },
            points,
        ],
    }
    note = "Up and left is better. This compares codecs at the error they made, which may be far below the bound."
    yield Chart(f"Rate and distortion: {_name(lossy[0])}", spec, lossy, _rows(lossy, metrics), note)


def _trade_off(records: list[Record]) -> Chart:
    metrics = ("compression_factor", "compress_bytes_per_s")
    rows = _rows(records, metrics)
    for row in rows:
        rivals = [other for other in rows if all(other[key] == row[key] for key in ("quality", "target"))]
        is_beaten = any(other["check"] != "broken" and all(other[m] > row[m] for m in metrics) for other in rivals)
        row["front"] = row["check"] != "broken" and not is_beaten
    front = {
        "transform": [{"filter": "datum.front"}],
        "mark": {"type": "line", "color": "#999999", "strokeWidth": 1, "aria": False},
        "encoding": {"strokeDash": {"field": "quality", "title": "Front at"}, "detail": {"field": "target"}},
    }
    spec = speed_against_size(front, _points(records, metrics))
    if len({record.target for record in records}) > 1:
        spec = {"facet": {"field": "target"}, "columns": 3, "spec": spec}
    note = "Up and right is better. A line joins the codecs that no other beats in both at the same quality."
    return Chart(f"Speed against size: {_name(records[0])}", spec, records, rows, note)


def _cuts(records: list[Record], results: Section) -> Iterator[Chart]:
    """The field, and the error of the codecs with the smallest output at the loosest quality."""
    from postmoore.compress.eval.slices import load_cut  # these need NumPy, and this module must stay light
    from postmoore.core.heatmap import heatmap

    def picture(title: str, record: Record, numbers: Any, legend: str, cut: Any, centred: bool) -> Chart:
        if numbers.ndim == 2:
            spec = heatmap(numbers, legend, centred)
            return Chart(title, spec, [record], note=f"{cut.place}. Grey is missing.")
        rows = [
            {"index": cut.step * i, "value": value if value == value else None}
            for i, value in enumerate(numbers.tolist())
        ]
        axes: dict[str, Any] = {
            "x": {"field": "index"},
            "y": {"field": "value", "title": legend, "scale": {"zero": centred}},
        }
        encoding = {name: axis | {"type": "quantitative"} for name, axis in axes.items()}
        spec = {"mark": {"type": "line", "strokeWidth": 1}, "width": 440, "height": 200, "encoding": encoding}
        return Chart(title, spec, [record], rows, cut.place)

    ranked = sorted((r for r in records if "cut" in r.artifacts), key=lambda r: -r.metrics["compression_factor"])
    best = {family_of(record): record for record in reversed(ranked) if family_of(record) != "auto"}
    chosen = [record for record in ranked if best.get(family_of(record)) is record][:_CUT_CODECS] or ranked[:1]
    cuts = [(record, load_cut(data)) for record in chosen if (data := results.artifact(record, "cut"))]
    for number, (record, cut) in enumerate(cuts):
        units = f" ({record.labels['units']})" if "units" in record.labels else ""
        if number == 0:
            yield picture(f"A slice of {record.params['variable']}", record, cut.values, f"Value{units}", cut, False)
        title = f"Error of {record.params['codec']} at {_quality(record)}"
        yield picture(title, record, cut.errors, f"Error{units}", cut, True)
