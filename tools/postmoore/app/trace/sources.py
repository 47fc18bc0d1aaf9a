"""Opens whatever a user gives as a trace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from postmoore.app.trace.format import MAGIC, Trace
from postmoore.app.trace.mpip import Profile, read_profile
from postmoore.app.trace.ranks import ABOUT, join_ranks
from postmoore.core.errors import InputError


@contextmanager
def opened(path: Path, scratch: Path) -> Iterator[Trace | Profile]:
    """Another format is converted into the folder `scratch`, for as long as it is used."""
    converted = scratch / "converted.trace"
    try:
        yield _open(path, converted)
    finally:
        converted.unlink(missing_ok=True)


def _open(path: Path, converted: Path) -> Trace | Profile:
    if path.is_dir() and (path / ABOUT).exists():
        join_ranks(path, converted, "the recording was stopped")
        return Trace.open(converted)
    if path.is_dir():
        if len(anchors := list(path.glob("*.otf2"))) != 1:
            raise InputError(f"is a folder with {len(anchors)} OTF2 traces", file=path, fix="Name the trace's file.")
        path = anchors[0]
    if path.suffix == ".otf2":
        from postmoore.app.trace.otf2 import convert_otf2  # slow to import

        convert_otf2(path, converted)
        return Trace.open(converted)
    with path.open("rb") as file:
        is_ours = file.read(len(MAGIC)) == MAGIC
    return Trace.open(path) if is_ours else read_profile(path)
