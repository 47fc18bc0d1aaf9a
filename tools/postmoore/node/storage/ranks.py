"""What each rank runs for node.storage."""

import ctypes
import mmap
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from postmoore.core.errors import RunError, describe_os_error
from postmoore.core.provenance import node_name
from postmoore.core.ranks import Task
from postmoore.core.units import format_quantity

PAGE = 4096
_SPARE = 0.1  # of the free space, which the test leaves to others

# Removes our files when its input closes, which it does however this process ends.
_CLEANER = 'read -r _; rm -f -- "$1".*'

Block = NDArray[np.uint64]
Move = Callable[[Block, int], object]  # a block, to or from an offset


@dataclass(frozen=True)
class Job:
    stem: str  # the start of the path of every file of ours
    is_shared_tier: bool
    is_one_file: bool
    size: int
    block: int
    rounds: int
    ranks: int

    @property
    def needs_mpi(self) -> bool:
        return self.is_one_file or self.ranks > 1


class _Alone:
    """Stands for MPI's world where one process needs no MPI."""

    rank, size = 0, 1

    def barrier(self) -> None:
        pass

    def allgather(self, value: Any) -> list[Any]:
        return [value]


class Rank:
    def __init__(self, job: Job, mpi: Any) -> None:
        self.job, self.mpi = job, mpi
        self.world: Any = mpi.COMM_WORLD if mpi else _Alone()
        self.path = Path(f"{job.stem}.{'all' if job.is_one_file else self.world.rank}")
        self.start = self.world.rank * job.size if job.is_one_file else 0
        # Random, so that no file system can compress it.
        self.block: Block = np.random.default_rng(self.world.rank).integers(2**64, size=job.block // 8, dtype=np.uint64)

    def measure(self) -> dict[str, Any]:
        nodes = self.world.allgather(node_name())
        self._check_room(nodes)
        rounds = [self._round(number) for number in range(self.job.rounds)]
        return {"nodes": nodes, "rounds": rounds, "memory": psutil.virtual_memory().total} | self._mount()

    def _check_room(self, nodes: list[str]) -> None:
        folder = self.path.parent
        writers = len(nodes) if self.job.is_shared_tier else nodes.count(node_name())
        needed, problem = writers * self.job.size, None
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            problem = f"{folder} is not a folder that can be written to on {node_name()}"
        elif needed > (free := shutil.disk_usage(folder).free) * (1 - _SPARE):
            problem = (
                f"it needs {format_quantity(needed, 'B')} in {folder}, which has {format_quantity(free, 'B')} free"
            )
        if first := next(filter(None, self.world.allgather(problem)), None):
            raise RunError(f"{first}. Nothing was written")

    def _mount(self) -> dict[str, str]:
        folder = self.path.parent.resolve()
        mounts = [part for part in psutil.disk_partitions(all=True) if folder.is_relative_to(part.mountpoint)]
        return {"file_system": max(reversed(mounts), key=lambda part: len(part.mountpoint)).fstype} if mounts else {}

    def _round(self, number: int) -> list[dict[str, float]]:
        """A checkpoint and a restart. Each rank's time counts from a barrier, and includes opening and closing."""
        self.world.barrier()
        start = time.perf_counter()
        with self._opened(writing=True) as write:
            for offset, block in self._blocks():
                block[:: PAGE // 8] = self._stamps(offset, block, number)
                write(block, offset)
        times = {"write_s": time.perf_counter() - start}
        self.world.barrier()
        with self.path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        self.world.barrier()
        times["cached"] = cached_share(self.path, self.start, self.job.size)
        self.world.barrier()
        start = time.perf_counter()
        with self._opened(writing=False) as read:
            for offset, block in self._blocks():
                read(block, offset)
                if not np.array_equal(block[:: PAGE // 8], self._stamps(offset, block, number)):
                    raise RunError(f"{self.path} gave back other data than were written, at byte {offset:,}")
        times["read_s"] = time.perf_counter() - start
        everyone: list[dict[str, float]] = self.world.allgather(times)
        self.path.unlink(missing_ok=True)
        return everyone

    def _blocks(self) -> Iterator[tuple[int, Block]]:
        for done in range(0, self.job.size, self.job.block):
            yield self.start + done, self.block[: (self.job.size - done) // 8]

    def _stamps(self, offset: int, block: Block, number: int) -> Block:
        """A word for each page that no other page has. It defeats deduplication, and is checked on reading."""
        first = (number * self.job.ranks + self.world.rank) * (self.job.size // PAGE) + (offset - self.start) // PAGE
        return np.arange(first, first + block.nbytes // PAGE, dtype=np.uint64)

    @contextmanager
    def _opened(self, writing: bool) -> Iterator[Move]:
        if self.job.is_one_file:
            mode = self.mpi.MODE_WRONLY | self.mpi.MODE_CREATE if writing else self.mpi.MODE_RDONLY
            shared = self.mpi.File.Open(self.world, str(self.path), mode)
            yield lambda block, offset: (shared.Write_at if writing else shared.Read_at)(offset, block)
            if writing:
                shared.Sync()
            shared.Close()
            return
        with self.path.open("xb" if writing else "rb") as file:
            # A short write raises, and a short read shows in the stamps.
            yield lambda block, _: file.write(block.data) if writing else file.readinto(block.data)  # type: ignore
            if writing:
                file.flush()
                os.fsync(file.fileno())


def cached_share(path: Path, start: int, size: int) -> float:
    """How much of this part of the file is in the page cache."""
    with path.open("rb") as file:
        skip = start % mmap.ALLOCATIONGRANULARITY
        # A file system that cannot map a file keeps none of it in the page cache.
        with suppress(OSError):
            mapped = np.memmap(file, np.uint8, "r", offset=start - skip, shape=size + skip)
            present = np.zeros(-(-mapped.size // mmap.PAGESIZE), np.uint8)
            arguments = ctypes.c_void_p(mapped.ctypes.data), ctypes.c_size_t(mapped.size), present.ctypes
            return float((present & 1).mean()) if ctypes.CDLL(None).mincore(*arguments) == 0 else 1.0
    return 0.0


def main(task: Task) -> None:
    job, mpi = Job(**task.job), None
    # Before MPI starts, as some networks do not survive a fork.
    cleaner = subprocess.Popen(
        ["/bin/sh", "-c", _CLEANER, "cleaner", job.stem], stdin=subprocess.PIPE, start_new_session=True
    )
    try:
        if job.needs_mpi:
            mpi = task.start_mpi()
            task.check_world(job.ranks, mpi.COMM_WORLD.size, mpi.get_vendor()[0])
        rank = Rank(job, mpi)
        found = rank.measure()
        if rank.world.rank == 0:
            task.answer("measured", **found)
    except Exception as error:
        task.answer("error", message=describe_os_error(error) if isinstance(error, OSError) else str(error))
        if mpi:
            mpi.COMM_WORLD.Abort(1)
        sys.exit(1)
    finally:
        cleaner.communicate()


if __name__ == "__main__":
    main(Task())
