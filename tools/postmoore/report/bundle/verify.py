"""Checks that an unpacked bundle is consistent in itself."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

from postmoore.core import registry
from postmoore.core.errors import InputError
from postmoore.core.files import digest_of, sha256_of
from postmoore.core.output import show
from postmoore.core.runfolder import EDITED, Run, read_run
from postmoore.report.bundle.archive import CHECKSUMS, Manifest, files_in
from postmoore.report.bundle.write import renderer_of
from postmoore.report.compose.parts import compose
from postmoore.report.formats.page import render_page
from postmoore.report.formats.summary import render_summary
from postmoore.report.formats.tables import render_csv


def changed_files(folder: Path) -> Iterator[str]:
    files = files_in(folder)
    if CHECKSUMS not in files:
        yield f"{CHECKSUMS} is missing"
        return
    lines = files.pop(CHECKSUMS).read_text(encoding="utf-8", errors="replace").removesuffix("\n").split("\n")
    listed = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    for name in listed | files:
        if name not in files:
            yield f"{name} is missing"
        elif name not in listed:
            yield f"{name} was added"
        elif sha256_of(files[name]) != listed[name]:
            yield f"{name} was changed"


@dataclass
class Derivation:
    """Whether the report follows from the records."""

    problems: list[str] = field(default_factory=list)
    is_complete: bool = True  # false where other code made the report, so that only its single numbers compare


def check_derivation(folder: Path, manifest: Manifest) -> Derivation:
    try:
        run = read_run(folder)
        page = _Page((folder / "report.html").read_text(encoding="utf-8", errors="replace"))
    except (InputError, OSError) as error:
        return Derivation([f"the results cannot be read: {str(error).replace(f'{folder}/', '')}"])
    problems = [*_wrong_numbers(page, run), *_wrong_inputs(folder, manifest, run)]
    problems += [EDITED] if EDITED in run.info.warnings else []
    if manifest.renderer != renderer_of(run.info):
        return Derivation(problems, is_complete=False)
    if run.info.decision and registry.of_decision("step:decide")(run).records != run.records:
        problems.append("the decision in records.jsonl does not follow from the other records")
    document = compose(run, style=None)
    texts = {"summary.md": render_summary(document), "records.csv": render_csv(run)}
    problems += _differences("report.html", _Page(render_page(document, run)).lines, page.lines)
    for name, expected in texts.items():
        found = (folder / name).read_bytes() if (folder / name).is_file() else b""
        problems += _differences(
            name,
            expected.encode(errors="backslashreplace").decode().split("\n"),
            found.decode(errors="replace").split("\n"),
        )
    return Derivation(problems)


def _differences(name: str, expected: list[str], found: list[str]) -> Iterator[str]:
    if expected == found:
        return
    for change, start, end, found_start, found_end in difflib.SequenceMatcher(None, expected, found).get_opcodes():
        if change != "equal":
            shown, right = (
                " / ".join(lines)[:300] or "nothing" for lines in (found[found_start:found_end], expected[start:end])
            )
            yield f"{name} shows '{shown}', where the records give '{right}'"


def _wrong_numbers(page: "_Page", run: Run) -> Iterator[str]:
    records = {record.id: record for record in run.records}
    for identifier, metric, text in page.numbers:
        record = records.get(identifier)
        if record is None or metric not in record.metrics:
            yield f"report.html shows {text} as {metric} of record {identifier}, which records.jsonl lacks"
            continue
        described = run.info.experiments[record.experiment].metrics.get(metric)
        if (right := show(record.metrics[metric], described.unit if described else "")) != text:
            yield f"report.html shows {text} as {metric} of record {identifier}, which has {right}"


def _wrong_inputs(folder: Path, manifest: Manifest, run: Run) -> Iterator[str]:
    recorded = run.input_digests()
    for name, held in manifest.inputs.items():
        path = (folder / held.file).resolve() if held.file else None
        if path and not (
            path.is_relative_to(folder.resolve()) and path.exists() and digest_of(path) == recorded.get(name)
        ):
            yield f"{held.file} is not the input '{name}' that the records were made from"


class _Page(HTMLParser):
    """The text of each heading, paragraph and table row, and each number that is one record's metric."""

    _LINE_ENDS = ("tr", "p", "h1", "h2", "h3", "summary", "pre", "script")
    _PASSED_OVER = ("figure", "script", "style", "title")

    def __init__(self, html: str) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.numbers: list[tuple[str, str, str]] = []
        self._line = ""
        self._skipping: str | None = None
        self._number: tuple[str, str] | None = None
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = dict(attrs)
        # Charts are not drawn again, and neither are the notices about them.
        if self._skipping is None and (tag in self._PASSED_OVER or found.get("class") in ("left-out", "fold")):
            self._skipping = tag
        if found.get("id") == "what-if-inputs":
            self._skipping = None
        # A number in a sentence is rounded, and is checked with its sentence.
        if (metric := found.get("data-metric")) and "data-rounded" not in found:
            self._number = (found.get("href") or "").removeprefix("#record="), metric

    def handle_data(self, data: str) -> None:
        if self._number:
            self.numbers.append((*self._number, data))
            self._number = None
        if self._skipping is None:
            self._line += data

    def handle_endtag(self, tag: str) -> None:
        if self._skipping:
            self._skipping = None if tag == self._skipping else self._skipping
        elif tag in ("td", "th"):
            self._line += " | "
        elif tag in self._LINE_ENDS:
            self.lines.append(" ".join(self._line.split()))
            self._line = ""
