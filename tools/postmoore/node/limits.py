"""What confines this process: its container, its cgroups and its resource limits."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from postmoore.node.topology import text_of

_UNLIMITED = 2**60


@dataclass(frozen=True)
class Limits:
    memory_bytes: int | None
    cpus: float | None  # a quota of CPU time, in cores


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """The process's group and all above it, since each may set a limit. For both versions of cgroups."""
    for line in text_of(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            innermost = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / part for part in (innermost, *innermost.parents))


def read_limits(root: Path = Path("/")) -> Limits:
    files = (group / name for group in _groups("memory", root) for name in ("memory.max", "memory.limit_in_bytes"))
    sizes = [int(text) for text in map(text_of, files) if text.isdecimal() and int(text) < _UNLIMITED]
    quotas = []
    for group in _groups("cpu", root):
        words = text_of(group / "cpu.max").split() or [text_of(group / f"cpu.cfs_{n}_us") for n in ("quota", "period")]
        if all(word.isdecimal() for word in words):
            quotas.append(int(words[0]) / int(words[1]))
    return Limits(min(sizes, default=None), min(quotas, default=None))


def usable_memory() -> int:
    available: int = psutil.virtual_memory().available
    return min(available, read_limits().memory_bytes or available)


def container() -> str:
    if "APPTAINER_CONTAINER" in os.environ or "SINGULARITY_CONTAINER" in os.environ:
        return "Apptainer"
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        return "Kubernetes"
    marks = {"/.dockerenv": "Docker", "/run/.containerenv": "Podman"}
    return next((name for mark, name in marks.items() if Path(mark).exists()), "none found")
