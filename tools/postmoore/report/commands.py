"""report."""

from pathlib import Path

import click

from postmoore.core.runfolder import read_run
from postmoore.report.page import write_page


@click.command(epilog="Example: postmoore report results/default")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The page.  [default: DIR/report.html]")
def report(folder: Path, output: Path | None) -> None:
    """Make the report of a run folder again, and print its path. Nothing is rerun."""
    output = output or folder / "report.html"
    write_page(read_run(folder), output)
    print(output)
