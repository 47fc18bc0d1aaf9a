"""The files that are made from a run folder's records. None may stay stale beside a new one."""

from collections.abc import Collection
from pathlib import Path

from postmoore.core.runfolder import Run

REPORT = "report.html"
BUNDLE = "bundle.zip"
FILE_NAMES = {
    "html": REPORT,
    "pdf": "report.pdf",
    "md": "summary.md",
    "csv": "records.csv",
    "parquet": "records.parquet",
    "xlsx": "records.xlsx",
    "svg": "figures",
}
_SOURCES = ("run.json", "records.jsonl", "earlier.jsonl")


def refresh(run: Run, wanted: Collection[str] = ()) -> None:
    """Makes the `wanted` files that are missing, and all that are older than the records."""
    there = [name for name in (*FILE_NAMES.values(), BUNDLE) if name in wanted or _changed(run.folder / name)]
    # Should making one of them fail, none is left to show the earlier numbers.
    stale = {name: run.folder / name for name in remove_stale(run.folder, there)}
    if not stale:
        return
    from postmoore.report.bundle.write import write_bundle  # slow to import, and often not needed
    from postmoore.report.formats.exports import Exporter

    exporter = Exporter(run)
    for form, name in FILE_NAMES.items():
        if name in stale:
            exporter.write(form, stale[name])
    if BUNDLE in stale:
        write_bundle(run, stale[BUNDLE], exporter=exporter)


def remove_stale(folder: Path, names: Collection[str]) -> list[str]:
    """Returns those of the names that are missing or older than the records."""
    newest = max(_changed(folder / name) for name in _SOURCES)
    stale = [name for name in names if _changed(folder / name) <= newest]
    for name in stale:
        if (folder / name).is_file():
            (folder / name).unlink()
    return stale


def _changed(path: Path) -> int:
    """Zero for what does not exist."""
    files = path.glob("[0-9][0-9]*-*.svg") if path.is_dir() else [path] if path.exists() else []
    return min((file.stat().st_mtime_ns for file in files), default=0)
