"""Against SimGrid's replay of the same traces, on a fat tree of 32 leaves with 32 nodes each."""

import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from app_support import need, one_replay, results, write_melt
from pairs import print_figures, ratio

from postmoore.app.generate.experiment import GenerateParams
from postmoore.app.generate.run import generate
from postmoore.app.trace.format import Op, Trace
from postmoore.core.facets import Host
from postmoore.models.fabric.facet import Fabric

CABLE, LATENCY, EAGER, FLOPS = 1.25e9, 5e-7, 8192, 1e9
# SimGrid has a latency for each cable, and no handshake, host rate or correction for TCP as it is set here.
FABRIC = Fabric(
    **{"levels": 2, "radix": 64, "nodes": 1024, "link_bandwidth": CABLE, "eager_limit": EAGER},
    **{"message_latency": LATENCY, "hop_latency": LATENCY, "rendezvous_latency": 1e-15},
    **{"eager_bandwidth": CABLE, "stream_bandwidth": CABLE},
)
PLATFORM = f"""<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
<cluster id="tree" prefix="n" suffix="" radical="0-1023" speed="{FLOPS}f" bw="{CABLE}Bps" lat="{LATENCY}s"
 topology="FAT_TREE" topo_parameters="2;32,32;1,32;1,1"/>
</platform>"""
SETTINGS = [
    *(
        "smpi/bw-factor:0:1",
        "smpi/lat-factor:0:1",
        "network/crosstraffic:0",
        "network/weight-S:0",
        "network/TCP-gamma:1e12",
    ),
    *(f"smpi/async-small-thresh:{EAGER + 1}", f"smpi/send-is-detached-thresh:{EAGER + 1}", "smpi/allreduce:rdb"),
    *("smpi/barrier:ompi_recursivedoubling", "smpi/bcast:binomial_tree", "smpi/reduce:binomial"),
    *(
        "contexts/stack-size:256",
        "smpi/privatization:no",
    ),
]
COLLECTIVES = {Op.BARRIER: "barrier", Op.BROADCAST: "bcast {bytes} {peer}", Op.REDUCE: "reduce {bytes} 0 {peer}"}
COLLECTIVES |= {Op.ALLREDUCE: "allreduce {bytes} 0", Op.SCAN: "scan {bytes} 0"}


def actions(rank, events, sizes):
    """In SimGrid's time-independent format."""
    yield "init"
    envelopes = {}
    for event in (dict(zip(events.dtype.names, values, strict=True)) for values in events.tolist()):
        op, peer, tag, request = (event[name] for name in ("op", "peer", "tag", "request"))
        if event["gap"]:
            yield f"compute {event['gap'] * FLOPS:.0f}"
        if op in (Op.SEND, Op.RECEIVE):
            envelopes[request] = f"{rank} {peer} {tag}" if op == Op.SEND else f"{peer} {rank} {tag}"
            name, size = ("send", event["bytes"]) if op == Op.SEND else ("recv", sizes[peer, rank, tag].pop(0))
            yield f"{'i' * bool(request)}{name} {peer} {tag} {size}"
        elif op == Op.WAIT:
            yield f"wait {envelopes[request]}"
        elif op >= Op.BARRIER:
            yield COLLECTIVES[op].format(**event)
    yield "finalize"


def simgrid_command(trace, folder, is_empty=False):
    folder.mkdir()
    ranks, events = map(np.concatenate, zip(*trace.chunks(), strict=True))
    sizes, is_send = {}, events["op"] == Op.SEND
    for rank, (peer, tag, size) in zip(
        ranks[is_send].tolist(), events[is_send][["peer", "tag", "bytes"]].tolist(), strict=True
    ):
        sizes.setdefault((rank, peer, tag), []).append(size)
    for rank, own in enumerate(np.split(events, np.cumsum(trace.about.counts)[:-1])):
        lines = actions(rank, own[: 0 if is_empty else None], sizes)
        (folder / str(rank)).write_text("".join(f"{rank} {line}\n" for line in lines))
    (folder / "traces").write_text("".join(f"{folder / str(rank)}\n" for rank in range(trace.ranks)))
    (folder / "hosts").write_text("".join(f"n{rank}\n" for rank in range(trace.ranks)))
    (folder / "tree.xml").write_text(PLATFORM)
    places = ["-np", str(trace.ranks), "-platform", folder / "tree.xml", "-hostfile", folder / "hosts"]
    return ["smpirun", *places, *(f"--cfg={setting}" for setting in SETTINGS), "-replay", folder / "traces"]


def simgrid(command):
    """Its prediction, and the processor time that it took."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    said = subprocess.run(command, capture_output=True, text=True, cwd=command[-1].parent).stderr
    found = re.search(r"Simulation time (\S+)", said)
    assert found, said[-2000:]
    return float(found[1]), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def ours(path):
    start = time.process_time()
    return one_replay(path, FABRIC), time.process_time() - start


def figures(folder):
    host = Host(launcher="mpiexec.openmpi", environment={"OMPI_MCA_pml": "ob1"})
    results("app.record", host, run=write_melt(folder, 40), ranks=8, folder=folder, output=folder / "melt")
    traces = {"LAMMPS melt, 8 ranks": Trace.open(folder / "melt")}
    for pattern, ranks in (("halo", 128), ("cg", 128), ("halo", 1024), ("cg", 1024)):
        # The last is timed. Its ranks are in step, as SimGrid is far slower when each message starts at its own time.
        imbalance = 0 if (pattern, ranks) == ("cg", 1024) else 0.2
        params = GenerateParams(
            pattern=pattern, ranks=ranks, steps=3 if ranks < 1024 else 1, compute="100us", imbalance=imbalance
        )
        traces[f"{pattern}, {ranks:,} ranks"] = generate(params, folder / f"{pattern}-{ranks}")
    for name, trace in traces.items():
        command = simgrid_command(trace, folder / f"{trace.path.name}.simgrid")
        theirs, own = simgrid(command)[0], ours(trace.path)[0]
        yield f"Run time of {name}", f"{own / theirs - 1:+.1%}: {own * 1e3:.3f} ms against {theirs * 1e3:.3f} ms", "10%"
    start_up = max(simgrid(simgrid_command(trace, folder / f"empty-{n}", is_empty=True))[1] for n in range(2))
    faster = ratio(lambda: simgrid(command)[1] - start_up, lambda: ours(trace.path)[1])
    figure = f"{faster} times: {faster.top:.2f} s against {faster.bottom * 1e3:.0f} ms"
    yield "SimGrid's processor time over ours on the last, both without start-up", figure, "30"


need("smpirun", "lmp")
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)  # a file for each rank
with tempfile.TemporaryDirectory() as scratch:
    print_figures(figures(Path(scratch)))
