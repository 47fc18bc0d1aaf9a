"""What a reader can do with the page, in a browser. The run has measured, imported, published and failed records."""

import csv
import random
import re
from xml.etree import ElementTree

import pypdf
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image

from postmoore.core.blocks import Chart
from postmoore.core.records import Record
from postmoore.core.runfolder import Requirement, write_run
from postmoore.core.units import parse_quantity
from postmoore.report.compose import sections
from postmoore.report.compose.document import ChartStyle
from postmoore.report.formats.exports import Exporter
from runs import record, run_of
from support import postmoore

SIZES = [8, 128, 1024, 2**15, 2**25]
ORIGINS = {"ours": "measured", "offer": "imported", "paper": "published"}
UNFOLD = "document.querySelectorAll('details').forEach((each) => (each.open = true))"


def curves(records):
    """A line for each target, with error bars, drawn from the records alone."""
    x = {"field": "message_bytes", "type": "quantitative", "scale": {"type": "log"}}
    y = {"type": "quantitative", "scale": {"type": "log"}}
    layers = [
        {"mark": {"type": "line", "point": True}, "encoding": {"y": y | {"field": "latency_s"}}},
        {"mark": "rule", "encoding": {"y": y | {"field": "latency_s_low"}, "y2": {"field": "latency_s_high"}}},
    ]
    return Chart(
        "Latency", {"encoding": {"x": x, "color": {"field": "target", "type": "nominal"}}, "layer": layers}, records
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    generator, records = random.Random(1), []
    for number, (target, origin) in enumerate(ORIGINS.items()):
        for size in SIZES:
            value = 87.8e-9 * 3**number * (1 + size / 4000)
            samples = {"latency_s": [value * generator.uniform(0.6, 1.4) for _ in range(9)]}
            provenance = {"host": "n7", "started": "2027-01-01T00:00", "command": ["postmoore", "k", "run"]}
            records.append(record(value, size, target=target, origin=origin, samples=samples, provenance=provenance))
    for each in records:
        each.experiment = "sharp"
    records.append(record(experiment="other", target="ours"))
    limit = Requirement(experiment="sharp", metric="latency_s", where={"message_bytes": [8]}, max=1e-5)
    found = run_of(records, tmp_path_factory.mktemp("tool"), baseline="paper", requirements=[limit])
    write_run(found)
    with pytest.MonkeyPatch.context() as patch:
        plain = sections._tool_blocks
        patch.setattr(sections, "_tool_blocks", lambda *given: [curves(given[2])] * bool(given[2]) + plain(*given))
        exporter = Exporter(found, ChartStyle(width=321, font_size=10))
        for form, name in {"html": "report.html", "pdf": "report.pdf", "svg": "figures"}.items():
            exporter.write(form, found.folder / name)
    return found


@pytest.fixture
def page(run, browse):
    return browse(run.folder / "report.html")


def results_table(page):
    page.evaluate(UNFOLD)
    return page.get_by_role("table", name="Results")


def test_the_first_screen_and_the_first_page_hold_the_answers(run, page):
    said = page.inner_text("#answer")
    assert (
        "sharp: Latency against paper: " in said and "other: There is no answer, as it has no results: it broke" in said
    )
    assert "This touches no requirement or decision; other has no answer" in said
    assert "--retry-failed" in page.inner_text("#problems") and "`" not in page.inner_text("body")
    assert page.locator("#answer > .scroll").bounding_box()["y"] < 600
    first = " ".join(pypdf.PdfReader(run.folder / "report.pdf").pages[0].extract_text().split())
    assert "Latency against paper" in first and "Requirements" in first and "Results" not in first


def test_every_mark_shows_its_records_value_and_not_its_error_bars_end(run, page):
    by_id = {each.id: each for each in run.records}
    page.evaluate(UNFOLD)
    table = page.locator("figure table").inner_text()
    marks = page.locator(".role-mark:not(.mark-line) > *").all()
    assert len(marks) == 2 * len(SIZES) * len(ORIGINS)
    for mark in marks:
        mark.dispatch_event("mousemove", {"bubbles": True})
        shown = dict(line.split(": ") for line in page.inner_text("#tooltip").split("\n"))
        source: Record = by_id[mark.get_attribute("data-record")]
        assert parse_quantity(shown["Latency"], "s") == pytest.approx(source.metrics["latency_s"], rel=1e-3)
        assert parse_quantity(shown["Message size"], "B") == source.params["message_bytes"]
        assert (shown["Target"], shown["Origin"]) == (source.target, source.origin) and shown["Latency"] in table


def test_the_legend_hides_a_series_and_a_chart_saves_with_its_origin(page):
    points = page.locator(".mark-symbol.role-mark > path:visible")
    shapes = {point.get_attribute("data-series"): point.get_attribute("d") for point in points.all()}
    assert len(set(shapes.values())) == len(ORIGINS)
    page.locator(".role-legend-label", has_text="offer").click()
    assert {point.get_attribute("data-series") for point in points.all()} == {"ours", "paper"}
    with page.expect_download() as svg:
        page.get_by_role("button", name="Save SVG").click()
    assert "Origin: imported, measured, published" in "".join(ElementTree.parse(svg.value.path()).getroot().itertext())
    with page.expect_download() as png:
        page.get_by_role("button", name="Save PNG").click()
    assert len(Image.open(png.value.path()).getcolors(2**24)) > 20


def test_a_table_filters_sorts_and_saves(run, page):
    table, tools = results_table(page), page.locator("h3:text-is('Results') + .tools, h3:has-text('Results') + .tools")
    sizes = table.locator("tbody tr:visible td:nth-child(2)")
    original = sizes.all_inner_texts()
    for typed, found in {
        "8 B": ["8 B"] * 3,
        "8b ours": ["8 B"],
        "1024 B": ["1 KiB"] * 3,
        "32 mib": ["32 MiB"] * 3,
    }.items():
        tools.locator("input").fill(typed)
        assert sizes.all_inner_texts() == found and f"{len(found)} of 15 rows" in tools.inner_text()
    page.emulate_media(media="print")
    assert 'Filtered by "32 mib"' in tools.inner_text()
    page.emulate_media(media="screen")
    tools.locator("input").fill("")

    page.keyboard.press("Tab")  # to the button, and then into the table
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    for order in (sorted(SIZES * 3), sorted(SIZES * 3, reverse=True), SIZES * 3):
        page.keyboard.press("Space")
        assert [parse_quantity(text, "B") for text in sizes.all_inner_texts()] == order
    assert sizes.all_inner_texts() == original
    page.keyboard.press("Tab")
    assert not table.evaluate("(table) => table.contains(document.activeElement)")
    assert [
        cell.evaluate("(cell) => getComputedStyle(cell).position")
        for cell in (table.locator("th").last, table.locator("td").first)
    ] == ["sticky"] * 2

    with page.expect_download() as saved:
        tools.get_by_role("button").click()
    rows = list(csv.DictReader(saved.value.path().read_text().splitlines()))
    assert [float(row["Latency (s)"]) for row in rows] == pytest.approx([r.get("latency_s") for r in run.records[:15]])
    assert [row["Message bytes (B)"] for row in rows[:2]] == ["8", "128"]


def test_a_number_opens_its_card_and_back_closes_it(run, page):
    results_table(page).locator("[data-metric]").first.click()
    card = page.locator("dialog[open]")
    text = card.inner_text()
    assert text.index("87.98 ns") < text.index("Samples") < text.index("n7") < text.index('"schema"')
    assert "postmoore k run" in text and len(re.findall(r"[\d.]+ ns", card.locator("dd").nth(1).inner_text())) == 9
    page.go_back()
    card.wait_for(state="detached")
    page.get_by_role("table", name="Latency against the baseline").locator("[data-calculation]").first.click()
    assert re.search(r"Calculation: [\d.]+ .s / [\d.]+ .s", card.inner_text())
    page.goto(f"{page.url.partition('#')[0]}#record=nothing")
    page.wait_for_selector("dialog[open] >> text=This report has no record nothing")
    assert page.locator("#sharp > h2 > a").get_attribute("href") == "#sharp"
    assert page.locator("main h2, main h3").count() == page.locator("main :is(h2, h3) > a[href^='#']").count()


def test_a_phone_and_an_accessibility_check(page):
    page.set_viewport_size({"width": 390, "height": 800})
    scrolls = "(e) => e.clientWidth > 1 && e.scrollWidth > e.clientWidth + 1 && e.checkVisibility()"
    assert page.locator("html, #answer *").evaluate_all(f"(all) => all.filter({scrolls}).map((e) => e.tagName)") == []
    page.evaluate(UNFOLD)
    scale = "(e.getScreenCTM ? Math.hypot(e.getScreenCTM().a, e.getScreenCTM().b) : 1)"
    size = f"(e) => parseFloat(getComputedStyle(e).fontSize) * {scale}"
    assert min(page.locator("body *:visible").evaluate_all(f"(all) => all.map({size})")) >= 10
    page.evaluate("scrollTo(0, 1e6)")
    assert page.locator("nav").bounding_box()["y"] == 0
    page.set_viewport_size({"width": 1280, "height": 800})
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")] == []


def test_a_chart_and_its_legend_fit_a_phone(page):
    picture = page.locator("#sharp .picture").first
    marks = "(e) => [...e.querySelectorAll('[data-tip]')].map((mark) => mark.getAttribute('aria-label'))"
    on_a_desktop = picture.evaluate(marks)
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("(e) => e.scrollWidth <= e.clientWidth", arg=picture.element_handle(), timeout=10_000)
    assert picture.evaluate(marks) == on_a_desktop != []
    picture.get_by_role("button", name="Show paper").press("Enter")
    assert picture.locator(".is-hidden").count() == picture.locator("[data-series=paper]").count() > 0


def test_a_figure_for_a_papers_column(run):
    (figure,) = (ElementTree.parse(path).getroot() for path in (run.folder / "figures").iterdir())
    assert figure.get("width") == "321" and figure.get("viewBox").split()[2] == "321"
    assert {text.get("font-size").removesuffix("px") for text in figure.iter("{http://www.w3.org/2000/svg}text")} == {
        "10"
    }
    assert "no length" in postmoore("report", run.folder, "--format", "svg", "--width", "wide", status=2).stderr
