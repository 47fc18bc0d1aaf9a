"""Shows how far a run is, by reading its jobs' progress files. That works wherever the jobs run."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from postmoore.core.output import printable, tell
from postmoore.study.plan.jobs import Job


@contextmanager
def showing_progress(jobs: Sequence[Job], in_logs: bool = True) -> Iterator[None]:
    """A bar on a terminal. Elsewhere, if `in_logs`, a line each time that points have ended."""
    total = sum(len(job.tasks) for job in jobs)
    on_terminal = sys.stderr.isatty()
    if not total or not (on_terminal or in_logs):
        yield
        return
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    bar = Progress(*columns, console=Console(stderr=True), disable=not on_terminal, transient=True, auto_refresh=False)
    row = bar.add_task("", total=total)
    counts = dict.fromkeys((job.name for job in jobs), 0)
    stop = threading.Event()

    def update() -> None:
        latest = None
        for job in jobs:
            if counts[job.name] < len(job.tasks) and len(done := job.done()) > counts[job.name]:
                counts[job.name] = len(done)
                number, status = list(done.items())[-1]
                latest = f"{status}: {job.tasks[number].title}"
        if latest and on_terminal:
            bar.update(row, completed=sum(counts.values()), description=escape(printable(latest)))
        elif latest:
            tell(f"[{sum(counts.values())}/{total}] {latest}")
        bar.refresh()

    def watch() -> None:
        # Rarely, so as not to disturb timed jobs.
        while not stop.wait(1.0):
            update()

    watcher = threading.Thread(target=watch, daemon=True)
    with bar if on_terminal else nullcontext():
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
            update()
