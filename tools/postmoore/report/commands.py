"""report and diff."""

import gc
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from postmoore.core.errors import InputError
from postmoore.core.output import format_option, print_rows, print_table, show, tell
from postmoore.core.units import parse_quantity
from postmoore.report.bundle.commands import only_option
from postmoore.report.compare.diff import GONE, NOT_COMPARABLE, Change, changes, setup_changes
from postmoore.report.compose.document import ChartStyle
from postmoore.report.formats.derived import FILE_NAMES, refresh
from postmoore.report.formats.exports import Exporter
from postmoore.report.opening import opened

_MOST_LISTED = 40
_PIXELS = {"px": 1, "pt": 96 / 72, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}


@click.command(epilog="Example: postmoore report results/default --format pdf --format xlsx")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A folder, or a file whose suffix gives the format.  [default: DIR, or results/merged for several]",
)
@click.option(
    "--format",
    "formats",
    multiple=True,
    type=click.Choice([*FILE_NAMES, "all"], case_sensitive=False),
    help="What to write into the folder. svg is a folder of figures.  [default: html]",
)
@only_option
@click.option("--width", metavar="LENGTH", help="Of each figure in `--format svg`, such as 85mm, 3.4in or 240pt.")
@click.option("--font-size", metavar="SIZE", help="Of the text in those figures, such as 8pt.")
def report(
    paths: Sequence[Path],
    output: Path | None,
    formats: Sequence[str],
    only: str | None,
    width: str | None,
    font_size: str | None,
) -> None:
    """Make the report of run folders or bundles, and print its path. Several are merged. Nothing is rerun."""
    style = ChartStyle(_pixels(width, "--width", "px", 100, 4000), _pixels(font_size, "--font-size", "pt", 4, 64) or 12)
    if (width or font_size) and not {"svg", "all"} & set(formats):
        raise InputError("--width and --font-size are for the figures", fix="Add --format svg.")
    if output and (suffix := output.suffix.lower()[1:]) in FILE_NAMES.keys() - {"svg"}:
        if set(formats) - {suffix}:
            raise InputError(f"is one {suffix} file, but --format asks for more", file=output, fix="Give -o a folder.")
        folder, files = None, {suffix: output}
    else:
        folder = output or _usual_folder(paths, only)
        if only and (folder / "run.json").exists():
            raise InputError(
                "holds the whole run, which is not for one vendor", file=folder, fix="Give -o a new folder."
            )
        files = {name: folder / FILE_NAMES[name] for name in (FILE_NAMES if "all" in formats else formats or ["html"])}
    gc.disable()  # nearly all that is made stays to the end, so searching it for garbage only costs time
    with opened(paths, merge_into=folder, target=only) as run:
        exporter = Exporter(run, style)
        for name, path in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            exporter.write(name, path)
            print(path)
        if run.folder == folder:
            refresh(run)


def _usual_folder(paths: Sequence[Path], only: str | None) -> Path:
    whole = (
        Path("results/merged") if len(paths) > 1 else paths[0] if paths[0].is_dir() else Path("results", paths[0].stem)
    )
    return whole / f"only-{re.sub(r'[^A-Za-z0-9_.-]+', '-', only)}" if only else whole


def _pixels(length: str | None, flag: str, bare_unit: str, least: float, most: float) -> float | None:
    if length is None:
        return None
    found = re.fullmatch(rf"(\d+\.?\d*) ?({'|'.join(_PIXELS)})?", length.strip().lower())
    if not found or not least <= (pixels := float(found[1]) * _PIXELS[found[2] or bare_unit]) <= most:
        fix = f"Write it in {', '.join(_PIXELS)}. A bare number is in {bare_unit}."
        raise InputError(f"{flag}: '{length}' is no length between {least} and {most} pixels", fix=fix)
    return pixels


@click.command(epilog="Example: postmoore diff before.zip results/after --threshold 3%")
@click.argument("first", metavar="A", type=click.Path(path_type=Path))
@click.argument("second", metavar="B", type=click.Path(path_type=Path))
@click.option("--threshold", default="5%", show_default=True, help="How large a real regression must be to fail.")
@format_option
def diff(first: Path, second: Path, threshold: str, output_format: str) -> None:
    """Compare run B with the earlier run A. Each is a folder or a bundle.

    The exit status is 1 if the statistics support a regression beyond the threshold, or a result now fails or is gone.
    """
    limit = parse_quantity(threshold)
    if limit < 0 or (limit >= 1 and "%" not in threshold):
        raise InputError(f"--threshold: '{threshold}' is not a share", fix="Write it like 5% or 0.05.")
    with opened([first]) as before, opened([second]) as after:
        found, setup = changes(before, after), list(setup_changes(before, after))
    if not any(change.metric or change.outcome not in (GONE, NOT_COMPARABLE) for change in found):
        raise InputError("the two runs have no row in common", fix=found[0].verdict.capitalize() if found else "")
    regressions = [change for change in found if change.is_regression(limit)]
    if output_format == "table":
        print_changes("Regressions", regressions)
        rest = [change for change in found if not change.is_regression(limit)]
        print_changes("Other real changes", [c for c in rest if c.outcome in ("better", "worse")])
        unsure = [c for c in rest if c.outcome == "too few repeats" and abs(_share(c) or 0) > limit]
        print_changes("Beyond the threshold, but with too few repeats to tell", unsure)
        print_changes("Not comparable", [change for change in rest if change.difference is None])
        if setup:
            print("Changes in the set-up")
            print_rows(setup, "table")
    else:
        rows = [fields_of(change) | {"regression": change.is_regression(limit)} for change in found]
        print_rows([*rows, *({"outcome": "set-up"} | change for change in setup)], output_format)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in Counter(c.outcome for c in found).most_common())
    tell(f"{len(regressions)} regressions beyond {threshold}. In all: {counts}.")
    sys.exit(int(bool(regressions)))


def _share(change: Change) -> float | None:
    return change.difference.ratio - 1 if change.difference and change.difference.ratio else None


def fields_of(change: Change) -> dict[str, Any]:
    first, difference = change.row.first, change.difference
    fields: dict[str, Any] = {
        "experiment": first.experiment,
        "target": first.target,
        "params": change.row.params,
        "metric": change.metric,
    }
    if difference and change.before and change.metric:
        fields |= {
            "unit": change.row.info.metrics[change.metric].unit,
            "A": difference.reference,
            "B": difference.value,
        }
        fields |= {"origin_A": change.before.first.origin, "origin_B": first.origin, "change": _share(change)}
        fields |= {"p_value": difference.p_value, "smallest_visible_change": difference.visible_change}
    return fields | {"outcome": change.outcome, "verdict": change.verdict}


def print_changes(title: str, listed: Sequence[Change]) -> None:
    """The largest come first."""
    if not listed:
        return
    rows = []
    for change in sorted(listed, key=lambda change: -abs(_share(change) or float("inf")))[:_MOST_LISTED]:
        fields, share = fields_of(change), _share(change)
        values = [show(fields.get(side), fields.get("unit", ""), 6) for side in "AB"]
        origins = " and ".join(dict.fromkeys(fields.get(f"origin_{side}", "") for side in "AB"))
        percent = "" if share is None else f"{100 * share:+.3g}%"
        rows.append(
            [
                fields["experiment"],
                fields["target"],
                change.place,
                change.metric or "",
                *values,
                percent,
                origins,
                change.verdict,
            ]
        )
    print(
        title
        + (f" (the largest {len(rows)} of {len(listed)}; --format csv has all)" if len(listed) > len(rows) else "")
    )
    print_table(
        ["Experiment", "Target", "Row", "Metric", "A", "B", "Change", "Origin", "Verdict"], rows, ["A", "B", "Change"]
    )
    print()
