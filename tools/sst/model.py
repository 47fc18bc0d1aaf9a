"""The SST model of a mesh with a photonic memory switch. It reads system.json beside it, and needs no postmoore.

    sh build.sh
    sst --add-lib-path=. --stop-at=10ms model.py

It writes statistics.csv and latencies-CORE.txt here. A model that hangs also ends with status 0, at the time limit:
a run counts only if the latency files have as many lines as `accesses` in system.json.
"""

import json
import sys
from pathlib import Path

import sst

HERE = Path(sys.argv[0]).parent
SYSTEM = json.loads((HERE / "system.json").read_text())
NOC, COLUMNS, ROWS = SYSTEM["noc"], SYSTEM["columns"], SYSTEM["rows"]
CLOCK = f"{SYSTEM['cycle_ps']}ps"
BANDWIDTH = f"{NOC['link_bandwidth']:.0f}B/s"
LOCAL_PORT = "port4"


def connect(one, one_port, other, other_port, latency_ps):
    link = sst.Link(f"link{len(links)}")
    link.connect((one, one_port, f"{latency_ps}ps"), (other, other_port, f"{latency_ps}ps"))
    links.append(link)


def component(name, kind, **params):
    made = sst.Component(name, kind)
    made.addParams(params)
    return made


def fill(parent, slot, kind, **params):
    made = parent.setSubComponent(slot, kind)
    made.addParams(params)
    return made


def router(tile):
    made = component(
        f"router{tile}",
        "merlin.hr_router",
        id=tile,
        num_ports=5,
        num_vns=2,  # Merlin's mesh moves packets to a second channel, and hangs silently if there is none
        link_bw=BANDWIDTH,
        xbar_bw=BANDWIDTH,
        flit_size=f"{NOC['flit_size']}B",
        input_buf_size=f"{SYSTEM['buffers']['router_input']}B",
        output_buf_size=f"{SYSTEM['buffers']['router_output']}B",
        input_latency=f"{SYSTEM['port_ps']}ps",
        output_latency=f"{SYSTEM['port_ps']}ps",
    )
    fill(made, "topology", "merlin.mesh", shape=f"{COLUMNS}x{ROWS}", width="1x1", local_ports=1)
    made.enableStatistics(["send_packet_count", "send_bit_count"])
    return made


def interface(parent, slot, group):
    return fill(parent, slot, "memHierarchy.MemNIC", group=group, min_packet_size=f"{NOC['header_size']}B")


def join_mesh(parent, slot, tile, side):
    control = fill(
        parent,
        slot,
        "merlin.linkcontrol",
        link_bw=BANDWIDTH,
        input_buf_size=f"{SYSTEM['buffers'][f'{side}_input']}B",
        output_buf_size=f"{SYSTEM['buffers'][f'{side}_output']}B",
    )
    connect(control, "rtr_port", routers[tile], LOCAL_PORT, SYSTEM["link_ps"])


def cache(name, level, **params):
    return component(
        name,
        "memHierarchy.Cache",
        cache_frequency=CLOCK,
        coherence_protocol="MESI",
        cache_line_size=NOC["line_size"],
        cache_size=f"{level['size']}B",
        associativity=level["ways"],
        access_latency_cycles=level["latency_cycles"],
        **params,
    )


def core(number, tile):
    limits = SYSTEM["limits"]
    issue = {
        "clock": CLOCK,
        "max_reqs_cycle": limits["issue_width"],
        "max_reorder_lookups": limits["lookahead"],
        # Miranda ignores the `maxmemreqpending` that it documents.
        "maxloadmemreqpending": limits["loads"],
        "maxstorememreqpending": limits["stores"],
    }
    if SYSTEM["streams"]:
        cpu = component(f"core{number}", "miranda.BaseCPU", cache_line_size=NOC["line_size"], **issue)
        fill(cpu, "generator", "miranda.STREAMBenchGenerator", **SYSTEM["streams"][number])
    else:
        cpu = component(f"core{number}", "postmoore.player", file=str(HERE / f"accesses-{number}.txt"), **issue)
    probe = fill(cpu, "memory", "postmoore.probe", file=f"latencies-{number}.txt")
    probe.enableStatistics(["last_answer_ps"])
    l1 = cache(f"l1_{number}", NOC["l1"], L1=1, mshr_latency_cycles=1)
    l2 = cache(f"l2_{number}", NOC["l2"], mshr_latency_cycles=2, mshr_num_entries=limits["misses"])
    connect(fill(probe, "memory", "memHierarchy.standardInterface"), "lowlink", l1, "highlink", SYSTEM["wire_ps"])
    connect(l1, "lowlink", l2, "highlink", SYSTEM["wire_ps"])
    join_mesh(interface(l2, "lowlink", group=1), "linkcontrol", tile, "core")


def module(number, tile):
    stripe, count = SYSTEM["stripe"], len(SYSTEM["gateways"])
    addresses = {
        "addr_range_start": number * stripe,
        "addr_range_end": SYSTEM["address_end"] - (count - 1 - number) * stripe - 1,
        "interleave_size": f"{stripe}B",
        "interleave_step": f"{count * stripe}B",
    }
    directory = component(
        f"directory{number}",
        "memHierarchy.DirectoryController",
        clock=CLOCK,
        coherence_protocol="MESI",
        cache_line_size=NOC["line_size"],
        entry_cache_size=SYSTEM["accesses"],  # so that it never keeps entries in the memory
        **addresses,
    )
    memory = component(
        f"memory{number}",
        "memHierarchy.MemController",
        clock=f"{NOC['memory']['clock']:.0f}Hz",
        backing="none",
        **addresses,
    )
    fill(
        memory,
        "backend",
        "memHierarchy.simpleMem",
        access_time=f"{SYSTEM['access_ps']}ps",
        max_requests_per_cycle=1,
        request_width=NOC["line_size"],
        mem_size=f"{SYSTEM['address_end'] // count}B",
    )
    connect(directory, "lowlink", memory, "highlink", SYSTEM["wire_ps"])
    gateway = fill(interface(directory, "highlink", group=2), "linkcontrol", "postmoore.gateway")
    join_mesh(gateway, "mesh", tile, "gateway")
    connect(gateway, "switch", switch, f"gateway{number}", 1)  # SST has no link without delay


sst.setProgramOption("timebase", "1ps")
sst.setStatisticLoadLevel(2)
sst.setStatisticOutput("sst.statOutputCSV", {"filepath": "statistics.csv", "separator": ","})

links = []
routers = [router(tile) for tile in range(COLUMNS * ROWS)]
for tile, here in enumerate(routers):  # ports 0 to 3 lead to +x, -x, +y and -y
    if tile % COLUMNS + 1 < COLUMNS:
        connect(here, "port0", routers[tile + 1], "port1", SYSTEM["link_ps"])
    if tile + COLUMNS < len(routers):
        connect(here, "port2", routers[tile + COLUMNS], "port3", SYSTEM["link_ps"])
switch = component("switch", "postmoore.switch", columns=COLUMNS, gateways=SYSTEM["gateways"], **SYSTEM["switch"])
switch.enableAllStatistics()
for number, tile in enumerate(SYSTEM["gateways"]):
    module(number, tile)
for number, tile in enumerate(SYSTEM["cores"]):
    core(number, tile)
