"""The report as one self-contained HTML page."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from postmoore.core.blocks import Block, Cell, Chart, Finding, Table, Value, grouped, varying
from postmoore.core.files import whole_file
from postmoore.core.output import heading, show_field, tell
from postmoore.core.records import Record
from postmoore.core.runfolder import ExperimentInfo, Run
from postmoore.report.charts import draw
from postmoore.report.requirements import judge
from postmoore.report.sections import attempts_table, blocks_of, targets_table

_LOG_TAIL = 3000
_EXAMPLES_OF_A_PROBLEM = 20

_TEMPLATES = Environment(
    loader=PackageLoader("postmoore.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class _Text:
    text: str
    record: Record | None = None  # where it is a metric


def write_page(run: Run, path: Path) -> None:
    page = _TEMPLATES.get_template("report.html").render(
        info=run.info,
        counts=Counter(record.status for record in run.records),
        verdicts=[judge(requirement, run) for requirement in run.info.requirements],
        problems=_problems(run),
        sections=[_section(run, name, f"e{number}") for number, name in enumerate(run.info.experiments, 1)],
        targets=_table(targets_table(run), None),
    )
    with whole_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")


def _section(run: Run, name: str, anchor: str) -> dict[str, Any]:
    info = run.info.experiments[name]
    blocks = [
        *blocks_of(run, name),
        attempts_table([record for record in run.records if record.experiment == name]),
    ]
    shown = [_block(block, info, f"{anchor}-{number}") for number, block in enumerate(blocks)]
    return {"name": name, "anchor": anchor, "info": info, "blocks": shown}


def _block(block: Block, info: ExperimentInfo, anchor: str) -> dict[str, Any]:
    if isinstance(block, Table):
        return _table(block, info)
    if isinstance(block, Chart):
        try:
            svg = Markup(draw(block, info, anchor))
        except ValueError as error:
            tell(f"Warning: the chart '{block.title}' failed: {error}")
            return _block(Finding(f"The chart '{block.title}' could not be drawn.", level="warning"), info, anchor)
        return {"type": "chart", "block": block, "svg": svg, "origin": _origins(block.records)}
    parts = [_text(part, info) for part in block.parts]
    return {"type": "finding", "block": block, "parts": parts}


def _table(table: Table, info: ExperimentInfo | None) -> dict[str, Any]:
    rows = [[_text(cell, info) for cell in row] for row in table.rows]
    headings = [heading(name, info) if info else name for name in table.headings]
    numeric = [any(row[column].record for row in rows) for column in range(len(headings))]
    origins = [_origins([cell.record for cell in row if cell.record]) for row in rows]
    return {
        "type": "table",
        "block": table,
        "headings": headings,
        "numeric": numeric,
        "rows": rows,
        "origins": origins,
    }


def _text(cell: Cell, info: ExperimentInfo | None) -> _Text:
    if isinstance(cell, Value) and info:
        return _Text(
            show_field(cell.record, cell.name, info),
            cell.record if cell.name in cell.record.metrics else None,
        )
    return _Text(str(cell or ""))


def _origins(records: Any) -> list[str]:
    return sorted({record.origin for record in records})


def _problems(run: Run) -> list[dict[str, Any]]:
    """Records that failed or were skipped for the same reason are listed together, failures first."""
    troubled = sorted((record for record in run.records if record.status != "ok"), key=lambda record: record.status)
    names = {group[0].experiment: varying(group) for group in grouped(run.records, ["experiment"])}
    problems = []
    for group in grouped(troubled, ["status", "experiment", "target", "message"]):
        first, info = group[0], run.info.experiments[group[0].experiment]
        places = [
            ", ".join(
                f"{n} {text}" for n in names[first.experiment] if n != "target" and (text := show_field(r, n, info))
            )
            for r in group[:_EXAMPLES_OF_A_PROBLEM]
        ]
        log = run.log(first)[-_LOG_TAIL:] if first.status == "failed" else ""
        problems.append({"record": first, "count": len(group), "places": list(filter(None, places)), "log": log})
    return problems
