"""Predicted against real run times. It needs root, to join two network namespaces by a shaped link.

Each program is recorded over shared memory. The fabric is fitted to allreduces on the shaped link, and to nothing else.
"""

import os
import re
import statistics
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from app_support import PROGRAMS, need, results, write_melt
from pairs import lacks_peer, print_figures

from postmoore.collectives.fit.calibrate import calibrate
from postmoore.collectives.fit.experiment import FitParams
from postmoore.collectives.fit.observations import gather
from postmoore.core.facets import Host
from postmoore.core.records import Record
from postmoore.models.fabric.facet import Fabric

NETWORKS = [(50, 1), (80, 1), (50, 2)]  # megabits a second, and ranks on each of the two nodes
RUNS = {"LAMMPS": 2, "HPCC": 1, "Fortran heat": 2}  # the fastest counts, as other work only ever slows one down
SPACE, ADDRESS = f"postmoore-{os.getpid()}-{{}}", "10.203.0.{}"
SIZES = "8B,64B,4KiB,16KiB,32KiB,48KiB,128KiB,256KiB"
EAGER_LIMIT = 65536  # of Open MPI over TCP
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def shell(line):
    subprocess.run(line, shell=True, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def shaped(megabits):
    """TCP is told to send at once, so that the link alone sets its pace."""
    try:
        shell(f"ip netns add {SPACE.format(1)} && ip netns add {SPACE.format(2)}")
        shell(f"ip -n {SPACE.format(1)} link add wire type veth peer name wire netns {SPACE.format(2)}")
        for node in (1, 2):
            shell(f"""ip netns exec {SPACE.format(node)} sh -ec '
                ip link set lo up; ip addr add {ADDRESS.format(node)}/24 dev wire; ip link set wire gso_max_segs 1 up
                ip route replace {ADDRESS.format(0)}/24 dev wire initcwnd 100 initrwnd 100 congctl reno
                echo 0 > /proc/sys/net/ipv4/tcp_slow_start_after_idle
                tc qdisc add dev wire root handle 1: tbf rate {megabits}mbit burst 2560b limit 8mb'""")
        yield
    finally:
        for node in (1, 2):
            subprocess.run(["ip", "netns", "delete", SPACE.format(node)])


def host_across(folder, each):
    """Each node has its own name and temporary folder, as Open MPI would else take them for one."""
    enter, launch = folder / "enter", folder / "launch"
    enter.write_text(f"""#!/bin/sh
node=${{1##*.}}; shift; export TMPDIR={folder}/$node; mkdir -p $TMPDIR
exec ip netns exec {SPACE.format("$node")} unshare --uts sh -c "hostname node$node; $*"
""")
    hosts = ",".join(f"{ADDRESS.format(node)}:{each}" for node in (1, 2))
    launch.write_text(f"""#!/bin/sh
exec ip netns exec {SPACE.format(1)} mpiexec.openmpi --host {hosts} --mca plm_rsh_agent {enter} "$@"
""")
    enter.chmod(0o755), launch.chmod(0o755)
    settings = {"btl": "self,vader,tcp", "btl_tcp_if_include": "wire", "oob_tcp_if_include": "wire"}
    # In small pieces and buffers, as on a fabric of packets. Else a handshake waits behind megabytes in the one stream.
    settings |= {"btl_tcp_flags": "send", "btl_tcp_sndbuf": "65536", "btl_tcp_rcvbuf": "65536"}
    return host_of(folder, str(launch), settings)


def host_of(folder, launcher="mpiexec.openmpi", settings=None):
    settings = {"pml": "ob1", "mpi_yield_when_idle": "1", **(settings or {})}
    arguments = ["--oversubscribe", "--bind-to", "none", "-x", f"LD_PRELOAD={folder}/sleepy.so"]
    return Host(
        launcher=launcher, launcher_args=arguments, environment={f"OMPI_MCA_{k}": v for k, v in settings.items()}
    )


def fitted(host):
    """The link is taken to carry what one rank reached on it."""
    forced = {"OMPI_MCA_coll_tuned_use_dynamic_rules": "1", "OMPI_MCA_coll_tuned_allreduce_algorithm": "3"}
    host = host.model_copy(update={"environment": host.environment | forced})  # recursive doubling
    timed = results("collectives.run", host, ranks=2, sizes=SIZES, method="osu")
    head = {"id": "0", "point": "0", "kind": "collectives.run", "experiment": "e", "target": "t", "origin": "measured"}
    records = [Record(**r.model_dump() | head | {"labels": {}}) for r in timed]
    start = Fabric(nodes=2, eager_limit=EAGER_LIMIT, long_message=2**40, eager_bandwidth=1e7, stream_bandwidth=1e7)
    start = start.model_copy(update={"message_latency": 1e-4, "rendezvous_latency": 1e-4})
    fabric = calibrate(gather(records, FitParams(records=__file__), start, "t").points, start, ["eager_limit"])
    return fabric.model_dump(exclude_none=True) | {
        "link_bandwidth": max(fabric.stream_bandwidth, fabric.eager_bandwidth)
    }


def recorded(folder, host, words, ranks, **more):
    # HPCC reads its grid of ranks from a file.
    grid = re.sub(r"(?m)^\d+(?=\s+Ps)", str(ranks // 2), HPCC_INPUT.read_text())
    (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(?=\s+Ns)", "400", grid))
    settings = {"run": words, "ranks": ranks, "folder": folder, "compiler": "mpicc.openmpi"}
    return results("app.record", host, **settings, **more)[0].metrics


def figures(folder):
    shell(f"cc -shared -fPIC {PROGRAMS}/sleepy.c -o {folder}/sleepy.so")
    shell(f"mpif90.openmpi -O2 {PROGRAMS}/heat.f90 -o {folder}/heat")
    programs = {"LAMMPS": write_melt(folder, 250), "HPCC": ["hpcc"], "Fortran heat": ["./heat"]}
    errors = []
    for megabits, each in NETWORKS:
        with shaped(megabits):
            fabric = fitted(host_across(folder, 1))
            for name, words in programs.items():
                trace = folder / "app.trace"
                recorded(folder, host_of(folder), words, 2 * each, output=trace, clock="cpu")
                predicted = results("app.replay", None, fabric, trace=trace, nodes=2, what_if=False)[0].metrics
                runs = [
                    recorded(folder, host_across(folder, each), words, 2 * each, clock="wall")
                    for _ in range(RUNS[name])
                ]
                real, slowest = (pick(run["recorded_s"] for run in runs) for pick in (min, max))
                errors.append(predicted["time_s"] / real - 1)
                network = f"{2 * each} ranks, {megabits} Mbit/s"
                figure = f"{errors[-1]:+.1%}: {predicted['time_s']:.2f} s against {real:.2f} s (to {slowest:.2f} s)"
                yield f"{name}, {network}", f"{figure}; computing {predicted['compute_s'] / real:.0%}", "20%"
    mean, worst = statistics.mean(map(abs, errors)), max(map(abs, errors))
    yield f"All {len(errors)}", f"mean {mean:.1%}, worst {worst:.1%}", "10% and 20%"


need("lmp", "hpcc", "mpif90.openmpi", "ip", "tc")
if os.getuid():
    lacks_peer("root")
with tempfile.TemporaryDirectory() as scratch:
    print_figures(figures(Path(scratch)))
