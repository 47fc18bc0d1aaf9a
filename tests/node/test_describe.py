import json
import os
import subprocess

from postmoore.node.describe.run import find_gpus, network_devices
from postmoore.node.limits import read_limits
from postmoore.node.topology import read_caches, read_cpus, spread
from support import write


def test_it_agrees_with_lscpu_and_the_compiler(call):
    (found,) = call("node.describe")
    lines = subprocess.check_output(["lscpu", "--parse=CPU,CORE,SOCKET"], text=True).splitlines()
    cpus = [line.split(",") for line in lines if not line.startswith("#")]
    counts = [len({cpu[column] for cpu in cpus}) for column in range(3)]
    assert [found.metrics[name] for name in ("hardware_threads", "cores", "sockets")] == counts
    caches = json.loads(subprocess.check_output(["lscpu", "--caches", "--bytes", "--json"]))["caches"]
    sizes = {f"l{cache['level']}_cache_bytes": int(cache["one-size"]) for cache in caches if cache["name"] != "L1i"}
    assert sizes.items() <= found.metrics.items()
    assert found.metrics["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert f"gcc {subprocess.check_output(['gcc', '-dumpfullversion'], text=True).strip()}" in found.labels["compilers"]


def test_threads_spread_over_sockets_and_caches_before_any_core_gets_two(tmp_path):
    """Two sockets with two last-level caches of two cores each. CPUs 8 to 15 are the second ones of their cores."""
    write(tmp_path / "cpu/online", "0-15\n")
    for socket, cpus in enumerate(["0-3,8-11", "4-7,12-15"]):
        write(tmp_path / f"node/node{socket}/cpulist", cpus)
    for cpu in range(16):
        core, first = cpu % 8, cpu % 8 // 2 * 2
        files = {"topology/thread_siblings_list": f"{core},{core + 8}", "topology/physical_package_id": core // 4}
        files |= {"cache/index3/level": 3, "cache/index3/size": "32768K", "cache/index3/type": "Unified"}
        files["cache/index3/shared_cpu_list"] = f"{first}-{first + 1},{first + 8}-{first + 9}"
        for name, text in files.items():
            write(tmp_path / f"cpu/cpu{cpu}" / name, f"{text}\n")
    caches = read_caches(tmp_path)
    assert [cache.size for cache in caches] == [32 * 2**20] * 4
    assert spread(read_cpus(tmp_path), caches) == [0, 4, 2, 6, 1, 5, 3, 7, 8, 12, 10, 14, 9, 13, 11, 15]


def test_the_tightest_limit_of_all_enclosing_cgroups_counts(tmp_path):
    write(tmp_path / "v2/proc/self/cgroup", "0::/job/step\n")
    files = {"job/memory.max": "4096", "job/step/memory.max": "max", "job/cpu.max": "max 100000"}
    for name, text in (files | {"job/step/cpu.max": "150000 100000"}).items():
        write(tmp_path / "v2/sys/fs/cgroup" / name, text)
    assert vars(read_limits(tmp_path / "v2")) == {"memory_bytes": 4096, "cpus": 1.5}

    write(tmp_path / "v1/proc/self/cgroup", "4:cpu,cpuacct:/job\n3:memory:/job\n")
    files = {"memory/job/memory.limit_in_bytes": "9223372036854771712", "cpu,cpuacct/job/cpu.cfs_quota_us": "-1"}
    for name, text in (files | {"cpu,cpuacct/job/cpu.cfs_period_us": "100000"}).items():
        write(tmp_path / "v1/sys/fs/cgroup" / name, text)
    assert vars(read_limits(tmp_path / "v1")) == {"memory_bytes": None, "cpus": None}


def test_adapters_and_gpus_are_named_and_the_console_is_no_gpu(tmp_path):
    port = {"state": "4: ACTIVE", "rate": "200 Gb/sec (4X HDR)", "link_layer": "InfiniBand"}
    for name, text in port.items():
        write(tmp_path / "infiniband/mlx5_0/ports/1" / name, text)
    assert list(network_devices(tmp_path)) == ["mlx5_0 port 1 (InfiniBand, 200 Gb/sec (4X HDR), active)"]
    cards = {"01": ("0x10de", "0x030200"), "02": ("0x1a03", "0x030000"), "03": ("0x10de", "0x068000")}
    for bus, (vendor, kind) in cards.items():
        write(tmp_path / f"sys/bus/pci/devices/{bus}/vendor", vendor)
        write(tmp_path / f"sys/bus/pci/devices/{bus}/class", kind)
    write(tmp_path / "proc/driver/nvidia/gpus/01/information", "Model: \t\t NVIDIA H100 PCIe\nIRQ: 1\n")
    assert find_gpus(tmp_path) == ["NVIDIA H100 PCIe"]
