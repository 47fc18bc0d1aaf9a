"""The report as one self-contained HTML page."""

import base64
import gzip
import hashlib
import json
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from postmoore import __version__
from postmoore.core.records import Record
from postmoore.core.runfolder import Run
from postmoore.report.compose.document import Document, Grid, Paragraph
from postmoore.report.compose.sentences import prose

_LOADER = PackageLoader("postmoore.report.formats")
_TEMPLATES = Environment(
    loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.tests |= {"grid": lambda item: isinstance(item, Grid), "paragraph": lambda item: isinstance(item, Paragraph)}

_SCRIPTS = ("units", "tables", "charts", "records", "what_if")
_MOST_LINKED = 20  # records behind one number
_LOG_TAIL = 4000
_MOST_EMBEDDED_BYTES = 8_000_000  # before compression


def template_text(name: str) -> str:
    return _LOADER.get_source(_TEMPLATES, name)[0]


def render_page(document: Document, run: Run) -> str:
    cited: dict[str, Record] = {}

    def cite(records: Sequence[Record]) -> str:
        linked = {record.id: record for record in records[:_MOST_LINKED]}
        cited.update(linked)
        return ",".join(linked)

    places = Counter[str]()

    def place_of(section: str, title: str) -> str:
        place = f"{section}--{re.sub(r'[^a-z0-9]+', '-', title.lower()).strip('-')}"
        places[place] += 1
        return f"{place}-{places[place]}" if places[place] > 1 else place

    script = '"use strict";\n' + "".join(template_text(f"{name}.js") for name in _SCRIPTS)
    return _TEMPLATES.get_template("report.html").render(
        document=document,
        version=__version__,
        cite=cite,
        prose=prose,
        place_of=place_of,
        trusted=Markup,  # for charts, in which Vega has escaped all text
        script=Markup(script),
        # The page's policy lets this script run, and no other.
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        evidence=lambda: _evidence(_with_sources(cited, run), run),
    )


def _with_sources(cited: dict[str, Record], run: Run) -> list[Record]:
    """A derived record leads on to those that it comes from."""
    sources = {name for record in cited.values() for name in record.provenance.get("derived_from", [])[:_MOST_LINKED]}
    return list((cited | {record.id: record for record in run.records if record.id in sources}).values())


def _evidence(records: list[Record], run: Run) -> str:
    """The cited records with their commands and logs, packed. The script unpacks them on the first click."""
    entries: dict[str, Any] = {}
    size = 0
    for record in records:
        folder = f"points/{record.point}/{record.attempt}"
        entry: dict[str, Any] = {"folder": folder if record.attempt else None}
        if size < _MOST_EMBEDDED_BYTES:
            entry["command"] = shlex.join(map(str, record.provenance.get("command", [])))
            entry["log"] = run.log(record)[-_LOG_TAIL:]
            shown = record.model_copy(
                update={"samples": {name: values[:200] for name, values in record.samples.items()}}
            )
            entry["record"] = shown.to_line()
            size += len(entry["record"]) + len(entry["log"])
        entries[record.id] = entry
    metrics = {
        experiment: {name: [metric.label, metric.unit] for name, metric in info.metrics.items()}
        for experiment, info in run.info.experiments.items()
    }
    return base64.b64encode(
        gzip.compress(json.dumps({"records": entries, "metrics": metrics}).encode(), compresslevel=6, mtime=0)
    ).decode()
