"""The finished points of a run folder: points/KEY/ATTEMPT/. An attempt appears whole, and never changes."""

import errno
import fcntl
import os
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from postmoore.core.errors import NO_ROOM, DamagedInput, InputError
from postmoore.core.files import hash_of, sha256_of, write_text
from postmoore.core.records import Record, Result, read_records, to_lines
from postmoore.study.plan.points import Point

RECORDS = "records.jsonl"
CHECKSUM = "records.sha256"  # beside them. Attempts of the first release have none.
LOG = "log.txt"
# In Snakemake's own folder, which all studies of a workflow share.
STATE_FOLDER = Path(".snakemake", "postmoore")

# The label that tells why a whole point has no result.
CAUSE = "cause"
BAD_INPUT, UNAVAILABLE, NOT_RUN = "bad input", "unavailable", "not run"
DISK_FULL = "disk full"  # no fault of the point's, so the next run does it again

_NO_SPACE = tuple(map(os.strerror, NO_ROOM))
_LEAST_FREE_BYTES = 2**16


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def point_folder(self, key: str) -> Path:
        return self.folder / "points" / key

    def attempts(self, key: str) -> int:
        folder = self.point_folder(key)
        names = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
        return max((int(name) for name in names if name.isdecimal()), default=0)

    def latest(self, point: Point, key: str) -> list[Record]:
        """The last attempt's records, under this point's experiment: two experiments may share a point.

        There are none if it has not run, or if its file has been damaged since.
        """
        attempt = self.attempts(key)
        records = read_attempt(self.point_folder(key) / str(attempt) / RECORDS) if attempt else []
        for row, record in enumerate(records):
            if record.experiment != point.experiment:
                record.experiment, record.id = point.experiment, _record_id(point, key, attempt, row)
        return records

    def all_attempts(self) -> Iterator[tuple[str, int, Path]]:
        for path in sorted(self.folder.glob(f"points/*/*/{RECORDS}")):
            if path.parent.name.isdecimal():
                yield path.parent.parent.name, int(path.parent.name), path

    def commit(
        self, point: Point, key: str, staged: Path, results: Sequence[Result], provenance: dict[str, Any]
    ) -> None:
        """Makes the folder `staged`, with its log and artifacts, the point's next attempt."""
        self.point_folder(key).mkdir(parents=True, exist_ok=True)
        if results[-1].status == "failed" and _ran_out_of_space(staged, str(results[-1].message)):
            message = f"the disk was full: {results[-1].message}"
            results = [*results[:-1], results[-1].model_copy(update={"message": message, "labels": {CAUSE: DISK_FULL}})]
        provenance = provenance | {"rows": len(results)}
        while True:
            attempt = self.attempts(key) + 1
            write_text(staged / RECORDS, to_lines(make_records(point, key, attempt, results, provenance)))
            (staged / CHECKSUM).write_text(_checksum_line(staged / RECORDS))
            try:
                staged.rename(self.point_folder(key) / str(attempt))
                return
            except OSError as error:
                # A job left over from a killed run may have been quicker.
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when this process ends, however it ends, so none is ever left behind."""
        self.check_writable()
        (self.folder / "points").mkdir(parents=True, exist_ok=True)
        with (self.folder / ".lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                fix = "Wait for it to end, or choose another folder."
                raise InputError("is in use by another run", file=self.folder, fix=fix) from None
            except OSError as error:
                # Lustre mounted without `flock` has no locks. Attempts are still written safely.
                if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                    raise
            yield

    def check_writable(self) -> None:
        nearest = next(folder for folder in (self.folder, *self.folder.absolute().parents) if folder.exists())
        for folder in (nearest, self.folder / "points", self.folder / ".work"):
            if folder.is_dir() and not os.access(folder, os.W_OK):
                raise InputError("cannot be written to", file=folder, fix="Allow that, or choose another folder.")
        if self.folder.is_file():
            raise InputError("is a file", file=self.folder, fix="Name a folder for the results.")
        ours = ("run.json", RECORDS, "report.html")
        taken = [name for name in ours if (self.folder / name).exists()]
        if taken and not (self.folder / "points").is_dir():
            raise InputError(f"is not a run folder, yet holds {taken[0]}", file=self.folder, fix="Choose another.")


@contextmanager
def sharing_the_machine(alone: bool) -> Iterator[None]:
    """Keeps a timed job apart from our other jobs on its node. Snakemake's `threads` does so only without a cluster."""
    STATE_FOLDER.mkdir(parents=True, exist_ok=True)
    with (STATE_FOLDER / f"{os.environ.get('SLURMD_NODENAME') or socket.gethostname()}.lock").open("a+") as file:
        with suppress(OSError):  # a file system without locks
            fcntl.flock(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def read_attempt(path: Path) -> list[Record]:
    """None of its records, where the file is gone, cut short or changed."""
    checksum = path.with_name(CHECKSUM)
    if path.exists() and checksum.exists() and checksum.read_bytes() != _checksum_line(path).encode():
        return []
    try:
        records = read_records(path) if path.exists() else []
    except DamagedInput:
        return []
    return records if records and records[0].provenance.get("rows", 0) <= len(records) else []


def _checksum_line(path: Path) -> str:
    """As `sha256sum --check` reads it."""
    return f"{sha256_of(path)}  {path.name}\n"


def _ran_out_of_space(staged: Path, message: str) -> bool:
    """Native libraries do not all say why a write failed, so the disk is asked too."""
    with suppress(FileNotFoundError), (staged / LOG).open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - 5000))
        message += log.read().decode(errors="replace")
    return any(text in message for text in _NO_SPACE) or is_disk_full(staged)


def is_disk_full(folder: Path) -> bool:
    usage = shutil.disk_usage(folder)
    return usage.total > 0 and usage.free < _LEAST_FREE_BYTES  # some file systems tell no size


def make_records(
    point: Point, key: str, attempt: int, results: Sequence[Result], provenance: dict[str, Any]
) -> list[Record]:
    return [
        Record(
            id=_record_id(point, key, attempt, row),
            point=key,
            repeat=point.repeat,
            attempt=attempt,
            kind=point.kind,
            experiment=point.experiment,
            target=point.target,
            origin=result.origin or point.origin,
            status=result.status,
            message=result.message,
            params={name: value for name, value in (point.params | result.params).items() if value is not None},
            labels=result.labels,
            metrics=result.metrics,
            samples=result.samples,
            intervals=result.intervals,
            artifacts={name: f"{attempt}/{file}" for name, file in result.artifacts.items()},
            provenance=provenance,
        )
        for row, result in enumerate(results)
    ]


def _record_id(point: Point, key: str, attempt: int, row: int) -> str:
    return hash_of([point.experiment, key, attempt, row])[:16]
