"""noc.paper in the report: the claims side by side, what is fitted, and what is not reproduced."""

from collections.abc import Iterator

from postmoore.core.answers import phrase, where_of
from postmoore.core.blocks import Answer, Block, Cell, Chart, Finding, Section, Table, Value, grouped, varying
from postmoore.core.records import Record
from postmoore.noc.naming import name_of
from postmoore.noc.paper.open_parameters import NOT_VARIED

_SOURCES = {"paper": "The paper", "fast": "Fast engine", "sst": "SST"}
_ROWS = (
    ("fixed_bytes_per_s", "Bandwidth for 75 µs, fixed", "Follows from the fitted array length"),
    ("tdm_bytes_per_s", "Bandwidth for 75 µs, round robin", "Follows from the fitted gateway buffer"),
    ("crossover_bytes_per_s", "Fixed is no slower from", "Not fitted; at an assumed dead time of 100 ns"),
    ("fixed_hops", "Hops of a response, fixed", "Not fitted"),
    ("tdm_hops", "Hops of a response, round robin", "Not fitted; the paper expects fewer than fixed"),
    ("nearest_slope", "Hops per n, nearest access", "Not fitted; the exact limit is 1/3"),
    ("uniform_slope", "Hops per n, uniform access", "Not fitted"),
    ("farthest_slope", "Hops per n, farthest access", "Not fitted"),
)
_EFFECTS = ("fixed_bytes_per_s", "tdm_bytes_per_s", "fixed_time_s", "tdm_time_s")


def section(results: Section) -> Iterator[Block]:
    names = [name for name in varying(results.records) if name in ("target", "repeat") or "." in name]
    yield from _answer(grouped(results.records, names)[0], names)
    for of_case in grouped(results.records, names):
        suffix = f": {name_of(of_case[0], names)}" if names else ""
        by_source = {record.params["source"]: record for record in of_case if "source" in record.params}
        if by_source:
            yield from _findings(by_source)
            yield _claims(by_source, suffix)
        for varied in grouped((record for record in of_case if "parameter" in record.params), ["engine"]):
            yield _sensitivity(varied, suffix)
    if any("parameter" in record.params for record in results.records):
        yield Table("Open, and not varied", ["Parameter", "Chosen", "How much it matters"], NOT_VARIED)


def _answer(records: list[Record], names: list[str]) -> Iterator[Block]:
    needs = ("tdm_bytes_per_s", "fixed_bytes_per_s")
    claims = [r for r in records if "source" in r.params and all(name in r.metrics for name in needs)]
    if not (ours := next((record for record in claims if record.origin != "published"), None)):
        yield Answer("The paper's two bandwidths were not both simulated: the tables have what was.")
        return
    paper = next((record for record in claims if record.origin == "published"), None)
    yield Answer(
        f"To finish in 75 µs{where_of(name_of(ours, names))}, links need ",
        *(Value(ours, needs[0]), " with the switch and ", Value(ours, needs[1]), " without"),
        *(phrase("; the paper has ", Value(paper, needs[0]), " and ", Value(paper, needs[1])) if paper else []),
        ".",
    )
    rows = [
        {"design": design, "link_bandwidth_bytes_per_s": record.metrics[name], "origin": record.origin}
        | {"source": _SOURCES[record.params["source"]]}
        for name, design in zip(needs, ("With the switch", "Without"), strict=True)
        for record in claims
    ]
    encoding = {
        "x": {"field": "link_bandwidth_bytes_per_s", "type": "quantitative"},
        "y": {"field": "design", "type": "nominal", "title": None, "sort": None},
        "yOffset": {"field": "source", "type": "nominal"},
        "color": {"field": "source", "type": "nominal", "title": None},
    }
    yield Chart(
        "The link bandwidth that 75 µs needs", {"mark": "bar", "width": 230, "encoding": encoding}, claims, rows
    )


def _findings(by_source: dict[str, Record]) -> Iterator[Finding]:
    yield Finding(
        "Agreement on the two bandwidths is a fit, not a confirmation. The paper gives neither the array length nor "
        "any buffer. The default length was chosen so that the memory alone needs just under 75 µs, and the default "
        "gateway buffer so that round robin needs 12 GB/s.",
        level="warning",
    )
    ours, paper = by_source.get("fast") or by_source["sst"], by_source.get("paper")
    if ours.metrics["tdm_hops"] >= ours.metrics["fixed_hops"]:
        yield Finding(
            "Not reproduced: a gain from fewer hops. At 12 GB/s a response makes ",
            Value(ours, "tdm_hops"),
            " hops under round robin, and ",
            Value(ours, "fixed_hops"),
            " with a fixed gateway. Any gain there comes from several gateways draining their buffers at once.",
            level="warning",
        )
    name = "crossover_bytes_per_s"
    if paper and name in ours.metrics and abs(ours.metrics[name] / paper.metrics[name] - 1) > 0.05:
        parts = ("Not reproduced: the crossover at ", Value(paper, name), ". With 100 ns of dead time ours is at ")
        yield Finding(*parts, Value(ours, name), ".", level="warning")


def _cell(record: Record, metric: str) -> Cell:
    if metric in record.metrics:
        return Value(record, metric)
    return "not given" if record.origin == "published" else "not reached"


def _claims(by_source: dict[str, Record], suffix: str) -> Table:
    records = {title: by_source[source] for source, title in _SOURCES.items() if source in by_source}
    rows = [[title, *(_cell(r, metric) for r in records.values()), basis] for metric, title, basis in _ROWS]
    stored = [f"The SST column holds {r.labels['note']}." for r in records.values() if r.origin == "imported"]
    return Table(f"The paper's claims beside ours{suffix}", ["", *records, "Basis of ours"], rows, "".join(stored))


def _sensitivity(records: list[Record], suffix: str) -> Table:
    rows: list[list[Cell]] = []
    for record in records:
        chosen = f"{record.labels.get('chosen', '')}{' (fitted)' if record.labels.get('fitted') else ''}"
        effects = [_cell(record, metric) for metric in _EFFECTS]
        rows.append([record.params["parameter"], chosen, record.params.get("value"), *effects])
    note = f"One change at a time, on the {records[0].params['engine']} engine, with no dead time."
    return Table(f"What the paper leaves open{suffix}", ["Parameter", "Chosen", "Tried", *_EFFECTS], rows, note)
