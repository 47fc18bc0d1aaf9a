"""Where and with what a result was made."""

import os
import platform
import socket
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

# Only named variables are recorded, so that no secret gets in.
RECORDED_VARIABLES = ("OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "LOADEDMODULES")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe_machine(extra_variables: tuple[str, ...] = ()) -> dict[str, Any]:
    """Call it in the process that does the work, which may be on a compute node and in an image."""
    names = (*RECORDED_VARIABLES, *extra_variables)
    return {
        "host": node_name(),
        **({"job_id": os.environ["SLURM_JOB_ID"]} if "SLURM_JOB_ID" in os.environ else {}),
        "cpu": cpu_name(),
        "cores": usable_cores(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "environment": {name: os.environ[name] for name in names if name in os.environ},
    }
