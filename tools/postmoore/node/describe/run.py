"""Asks the kernel and the installed programs what the node is. What they do not tell is left out."""

import os
import platform
import re
import resource
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from postmoore import _native
from postmoore.core.context import Context
from postmoore.core.hostlist import compress_cpus
from postmoore.core.provenance import cpu_name, node_name
from postmoore.core.records import WARNING, Label, Result
from postmoore.core.units import format_quantity
from postmoore.node import limits
from postmoore.node.describe.experiment import DescribeParams
from postmoore.node.topology import SYSTEM, confinement, read_caches, read_cpus, text_of

_COMPILERS = ("gcc", "g++", "gfortran", "clang", "flang", "icx", "ifx", "nvcc", "nvc", "hipcc", "armclang", "rustc")
_NOT_STORAGE = re.compile(r"/(proc|sys|dev(?!/shm)|run|snap|etc|usr|boot|var/lib|\.singularity\.d)(/|$)")
_GPU_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_NONE = "none found"


def run(params: DescribeParams, context: Context) -> Iterator[Result]:
    cpus, caches, confined, gpus = read_cpus(), read_caches(), limits.read_limits(), find_gpus()
    numa = {cpu.numa: [other.number for other in cpus if other.numa == cpu.numa] for cpu in cpus}
    fastest = text_of(SYSTEM / "cpu/cpu0/cpufreq/cpuinfo_max_freq")
    governors = {text_of(file) for file in SYSTEM.glob("cpu/cpu[0-9]*/cpufreq/scaling_governor")}
    locked = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    metrics = {
        "cores": len({cpu.core for cpu in cpus}),
        "hardware_threads": len(cpus),
        "sockets": len({cpu.socket for cpu in cpus}),
        "numa_nodes": len(numa),
        "highest_clock_hz": int(fastest) * 1000 if fastest.isdecimal() else None,
        **{
            f"l{cache.level}_cache_bytes": cache.size
            for cache in sorted(caches, key=lambda c: c.size)
            if cache.level < 5
        },
        "memory_bytes": psutil.virtual_memory().total,
        "allowed_cpus": len(os.sched_getaffinity(0)),
        "cpu_quota": confined.cpus,
        "memory_limit_bytes": confined.memory_bytes,
        "gpus": len(gpus),
    }
    labels: dict[str, Label] = {
        "machine": node_name(),
        "cpu": cpu_name(),
        "vectors": _native.node.vectors(),
        "caches": _counted(
            f"L{cache.level} of {format_quantity(cache.size, 'B')}" for cache in sorted(caches, key=lambda c: c.level)
        ),
        "numa_layout": "; ".join(f"{n}: CPUs {compress_cpus(members)}{_numa_memory(n)}" for n, members in numa.items()),
        "governor": ", ".join(sorted(governors)) or "not exposed",
        "huge_pages": "".join(re.findall(r"\[(\w+)\]", text_of(Path("/sys/kernel/mm/transparent_hugepage/enabled")))),
        "system": f"{_distribution()}, Linux {platform.release()}, {platform.machine()}",
        "virtual": "yes" if re.search(r"\bhypervisor\b", text_of(Path("/proc/cpuinfo"))) else "not shown",
        "container": limits.container(),
        "locked_memory": "unlimited" if locked == resource.RLIM_INFINITY else format_quantity(locked, "B"),
        "network": "; ".join(network_devices()) or _NONE,
        "file_systems": "; ".join(_file_systems()),
        "gpu_models": _counted(gpus),
        "mpi": "; ".join(_mpi_libraries()) or _NONE,
        "compilers": "; ".join(filter(None, map(_compiler, _COMPILERS))) or _NONE,
    }
    doubts = [confinement()]
    if confined.cpus and confined.cpus < len(os.sched_getaffinity(0)):
        doubts.append(f"a cgroup allows the time of only {confined.cpus:g} cores")
    if governors - {"performance"}:
        doubts.append(f"the governor is {labels['governor']}, so the clock follows the load")
    labels[WARNING] = "; ".join(filter(None, doubts))
    yield Result(
        metrics={name: value for name, value in metrics.items() if value is not None},
        labels={name: value for name, value in labels.items() if value},
    )


def _counted(names: Iterable[str]) -> str:
    return ", ".join(f"{count} × {name}" for name, count in Counter(names).items())


def _distribution() -> str:
    with suppress(OSError):
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    return platform.system()


def _numa_memory(number: int) -> str:
    found = re.search(r"MemTotal:\s+(\d+) kB", text_of(SYSTEM / f"node/node{number}/meminfo"))
    return f", {format_quantity(int(found[1]) * 1024, 'B')}" if found else ""


def network_devices(classes: Path = Path("/sys/class")) -> Iterator[str]:
    for port in sorted(classes.glob("infiniband/*/ports/*")):
        state = text_of(port / "state").partition(": ")[2].lower()
        details = ", ".join(filter(None, [text_of(port / "link_layer"), text_of(port / "rate"), state]))
        yield f"{port.parent.parent.name} port {port.name} ({details})"
    yield from (f"{device.name} (Slingshot)" for device in sorted(classes.glob("cxi/*")))
    for device in sorted(path.parent for path in classes.glob("net/*/device")):
        speed = text_of(device / "speed")
        rate = f"{int(speed) / 1000:g} Gbit/s" if speed.isdecimal() else ""
        driver = (device / "device/driver").resolve().name if (device / "device/driver").exists() else ""
        yield f"{device.name} ({', '.join(filter(None, [driver, rate, text_of(device / 'operstate')]))})"


def _file_systems() -> Iterator[str]:
    """A size is asked only of local ones, as a network file system that is down would never answer."""
    local = {part.mountpoint for part in psutil.disk_partitions()}
    for part in {part.mountpoint: part for part in psutil.disk_partitions(all=True)}.values():
        if not _NOT_STORAGE.match(part.mountpoint) and part.fstype not in ("autofs", "squashfs", "rpc_pipefs"):
            with suppress(OSError):
                is_local = part.mountpoint in local
                size = f", {format_quantity(psutil.disk_usage(part.mountpoint).total, 'B')}" if is_local else ""
                yield f"{part.mountpoint} ({part.fstype}{size})"


def find_gpus(root: Path = Path("/")) -> list[str]:
    """From the PCI bus, so that a card without a driver counts too."""
    gpus = []
    for device in sorted(root.glob("sys/bus/pci/devices/*")):
        vendor = _GPU_VENDORS.get(text_of(device / "vendor"))
        # Displays and accelerators. The server's own console is of another vendor.
        if vendor and text_of(device / "class").startswith(("0x03", "0x12")):
            known = re.search(r"Model:\s+(.+)", text_of(root / f"proc/driver/nvidia/gpus/{device.name}/information"))
            name = known[1] if known else text_of(device / "product_name")
            gpus.append(name or f"{vendor} device {text_of(device / 'device')}")
    return gpus


def _version_text(program: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run([program, "--version"], input="", capture_output=True, errors="replace", timeout=20)
        return str(done.stdout) if done.returncode == 0 else ""
    return ""


def _compiler(name: str) -> str | None:
    version = re.search(r"(?<![\w.(-])V?(\d+\.\d+(?:\.\d+)?)(?![\w.])(?!-\d+\+)", _version_text(name))
    return f"{name} {version[1]}" if version else None


def _mpi_libraries() -> Iterator[str]:
    folders = os.environ.get("PATH", "").split(os.pathsep)
    launchers = {Path(path).resolve(): path for folder in folders if (path := shutil.which("mpiexec", path=folder))}
    names = {"Open MPI": "Open MPI|OpenRTE", "Intel MPI": r"Intel\(R\) MPI", "Cray PALS": "PALS", "Hydra": "HYDRA"}
    for path in launchers.values():
        text = _version_text(path)
        name = next((name for name, mark in names.items() if re.search(mark, text)), "unknown")
        version = re.search(r"\d+(\.\d+)+", text)
        yield " ".join(["MPICH or a relative" if name == "Hydra" else name, *([version[0]] if version else [])])
