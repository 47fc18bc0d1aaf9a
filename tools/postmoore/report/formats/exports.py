"""Writes a run in each of the report's formats."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from xml.sax.saxutils import escape

from postmoore.core.files import whole_file, write_text
from postmoore.core.output import tell
from postmoore.core.runfolder import Run
from postmoore.report.compose.document import AS_ON_THE_PAGE, ChartStyle, Document, Figure
from postmoore.report.compose.parts import compose
from postmoore.report.formats import tables
from postmoore.report.formats.page import render_page
from postmoore.report.formats.pdf import render_pdf
from postmoore.report.formats.summary import render_summary

_ORIGIN_MARK = 'fill="#566070">Origin: '


class Exporter:
    def __init__(self, run: Run, style: ChartStyle = AS_ON_THE_PAGE) -> None:
        """`style` is that of the figures that are written as files."""
        self.run, self.style = run, style

    @cached_property
    def document(self) -> Document:
        return compose(self.run)

    def render(self, name: str) -> bytes:
        renderers: dict[str, Callable[[], str | bytes]] = {
            "html": lambda: render_page(self.document, self.run),
            "pdf": lambda: render_pdf(self.document),
            "md": lambda: render_summary(self.document),
            "csv": lambda: tables.render_csv(self.run),
            "parquet": lambda: tables.render_parquet(self.run),
            "xlsx": lambda: tables.render_xlsx(self.run),
        }
        content = renderers[name]()
        return content if isinstance(content, bytes) else content.encode(errors="backslashreplace")

    def write(self, name: str, path: Path) -> None:
        if name == "svg":
            self._write_figures(path)
            return
        with whole_file(path) as temporary:
            temporary.write_bytes(self.render(name))

    def _write_figures(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for earlier in folder.glob("[0-9][0-9]*-*.svg"):
            if _ORIGIN_MARK in earlier.read_text(encoding="utf-8", errors="replace"):
                earlier.unlink()  # its chart may be gone, or have another number now
        document = self.document if self.style == AS_ON_THE_PAGE else compose(self.run, self.style)
        titled = [("decision", document.recommendation), *((part.title, part.all_items) for part in document.parts)]
        figures = [(title, item) for title, items in titled for item in items if isinstance(item, Figure)]
        for number, (title, figure) in enumerate(figures, 1):
            name = re.sub(r"\W+", "-", f"{number:02} {title} {figure.title}", flags=re.ASCII).strip("-").lower()
            write_text(folder / f"{name[:100]}.svg", _with_origin(figure, self.style))


def _with_origin(figure: Figure, style: ChartStyle) -> str:
    """Away from the page, a picture must carry its own origin."""
    size = re.search(r'width="([\d.]+)" height="([\d.]+)"', figure.svg)
    width, height = (float(size[1]), float(size[2]) + style.font_size + 4) if size else (400, 300)
    if style.width and width > style.width * 1.02:
        tell(f"Warning: '{figure.title}' does not fit that width at that font size, so its text is smaller.")
    box, shown = max(width, style.width or 0), style.width or width
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{shown:g}" height="{height * shown / box:g}" '
        f'viewBox="0 0 {box:g} {height:g}"><title>{escape(figure.title)}</title>{figure.svg}'
        f'<text x="4" y="{height - 4:g}" font-family="sans-serif" font-size="{style.font_size:g}" font-style="italic" '
        f"{_ORIGIN_MARK}{', '.join(figure.origins)}</text></svg>\n"
    )
