import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzing import fuzz
from postmoore.collectives.model.experiment import ModelParams
from postmoore.collectives.model.run import predict
from postmoore.collectives.topology.measures import measure
from postmoore.core.errors import InputError
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.build import build_network, read_site
from support import debian_program, refused_at_once, wait_until, write

CONF = """# two racks
SwitchName=s0 Nodes=n[1-4]
switchname=s1 nodes=n[5-7],gpu1 LinkSpeed=100  # the new one
SwitchName=top Switches=s0,\\
  s1
"""


def scan(network):
    """What ibnetdiscover would print, with a SHARP engine on each switch."""
    ports = {f"S-{switch:016x}": [] for switch in range(network.switches)}
    names = {name: f"MF0;sw{number}:MQM8700/U1" for number, name in enumerate(ports)}
    cables = [(f"S-{a:016x}", f"S-{b:016x}") for a, b in network.links]
    adapters = [(switch, f"n{node + 1} mlx5_0") for node, switch in enumerate(network.switch_of_node)]
    adapters += [(switch, "Mellanox Technologies Aggregation Node") for switch in range(network.switches)]
    for number, (switch, description) in enumerate(reversed(adapters)):
        names[f"H-{number:016x}"], ports[f"H-{number:016x}"] = description, []
        cables.append((f"S-{switch:016x}", f"H-{number:016x}"))
    for a, b in cables:
        ports[a].append((b, len(ports[b]) + 1))
        ports[b].append((a, len(ports[a])))
    text = "#\n# Topology file: generated on Mon Jan  5 10:00:00 2026\n#\n"
    for name, cables in ports.items():
        kind, guid = (f"Switch\t{network.radix[0] + 1}", "") if name[0] == "S" else ("Ca\t1", f"({name[2:]}) ")
        text += f'\nvendid=0x2c9\nsysimgguid=0x{name[2:]}\n{kind} "{name}"\t\t# "{names[name]}"\n'
        for port, (peer, there) in enumerate(cables, start=1):
            text += f'[{port}]{guid}\t"{peer}"[{there}]\t\t# "{names[peer]}" lid 3 4xHDR\n'
    return text


FAT_TREE = Fabric(levels=2, radix=8, nodes=16)


@pytest.mark.parametrize("fabric", [FAT_TREE, Fabric(routers_per_group=3, groups=4, global_links=1), Fabric(nodes=5)])
def test_a_scan_reads_as_the_fabric_that_it_was_made_from(tmp_path, fabric):
    made = build_network(fabric)
    read = read_site(write(tmp_path / "scan", scan(made)))
    assert read.node_names == [f"n{node + 1}" for node in range(made.nodes)]
    assert np.array_equal(read.switch_of_node, made.switch_of_node) and not (read.adjacency != made.adjacency).nnz
    for name in ("diameter", "mean_hops", "bisection_links", "ports", "node_cables"):
        assert measure(read, fabric)[name] == measure(made, fabric)[name]


@pytest.mark.parametrize("options", [[], ["--grouping"], ["--full"]])
def test_the_real_ibnetdiscover_on_a_simulated_fabric(tmp_path, options):
    made, name = build_network(FAT_TREE), f"postmoore-{os.getpid()}-{len(str(options))}"
    variables = os.environ | {"IBSIM_SOCKNAME": name}
    command = [debian_program("ibsim"), "--start", "--no-console", write(tmp_path / "net", scan(made))]
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as simulator:
        try:
            wait_until(lambda: name in Path("/proc/net/unix").read_text())
            command = ["ibsim-run", debian_program("ibnetdiscover"), *options]
            output = subprocess.check_output(command, env=variables, cwd=tmp_path, text=True, timeout=60)
        finally:
            simulator.kill()
    found, right = (measure(network, FAT_TREE) for network in (read_site(write(tmp_path / "scan", output)), made))
    for key in ("node_count", "switches", "diameter", "mean_hops", "bisection_links", "ports", "node_cables"):
        assert found[key] == right[key]


@pytest.mark.parametrize(
    "sample", [CONF, scan(build_network(Fabric(levels=2, radix=4, nodes=4)))], ids=["conf", "scan"]
)
def test_damage_is_answered(tmp_path, sample):
    fuzz(lambda path: measure(read_site(path), Fabric()), tmp_path / "fabric", sample)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((f"SwitchName=s{n} Nodes=r{n}n[1-900000]" for n in range(1000)), "1,048,576"),
        ((f"SwitchName=s{n} Switches=t[1-900000]" for n in range(1000)), "limit"),
        ((f"SwitchName=s{n} Nodes=n{n}" for n in range(20_001)), "20,000"),
    ],
)
def test_a_site_past_the_limits(tmp_path, lines, message):
    assert message in refused_at_once("collectives", "topology", "--file", write(tmp_path / "conf", "\n".join(lines)))


def test_adapters_join_their_host_unless_they_name_none(tmp_path):
    text = scan(build_network(Fabric(nodes=6))).replace("n2 mlx5_0", "n1 HCA-2")
    for node, nameless in enumerate(["localhost HCA-1"] * 2 + ["MT4123 ConnectX6 Mellanox Technologies"] * 2, start=3):
        text = text.replace(f"n{node} mlx5_0", nameless)
    network = read_site(write(tmp_path / "scan", text))
    assert (network.nodes, network.adapters, len(network.remarks)) == (5, 6, 2)


def test_a_scan_that_is_cut_short_is_refused(tmp_path):
    text = scan(build_network(FAT_TREE))
    for end in range(200, len(text) - 100, 97):
        with pytest.raises(InputError):
            read_site(write(tmp_path / "scan", text[:end]))


def test_topology_conf_gives_distances_but_no_cables(tmp_path):
    path = tmp_path / "topology.conf"
    path.write_text(CONF, encoding="utf-16", newline="\r\n")
    assert measure(read_site(path), Fabric()) == {"node_count": 8, "switches": 3, "diameter": 2, "mean_hops": 2}
    shown = "SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-4]\nSwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[5-8]\n"
    shown += "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-8] Switches=s[0-1]\nSwitchName=other Nodes=m[1-2]"
    network = read_site(write(path, shown))
    assert network.switch_of_node.tolist() == [0] * 4 + [1] * 4 and "without 2 other nodes" in network.remarks[-1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("SwitchName=x Switches=s9", "the switch 's9'"),
        ("SwitchName=s0 Nodes=m1", "twice"),
        ("SwitchName=x Node=m1", "Did you mean 'Nodes'"),
        ("SwitchName=x Nodes=m[1-", "bracket"),
        ("SwitchName=x Nodes=m1 m2", "is not a switch"),
        ("SwitchName=x Nodes=m1 Switches=s0", "both"),
        ("BlockName=b Nodes=m1", "blocks"),
        ("Include other.conf", "scontrol"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=f"conf:6: .*{message}"):
        read_site(write(tmp_path / "topology.conf", CONF + line))


def test_a_jobs_nodes_decide_its_tree(tmp_path):
    fabric = Fabric(file=write(tmp_path / "topology.conf", CONF))

    def tree(nodes):
        (result,) = predict(ModelParams(node_list=nodes, sizes=8, offload="sharp"), fabric)
        return result.labels["tree_levels"], result.labels["fan_in"]

    assert [tree("n[1-4]"), tree("n[2-4],gpu1")] == [(1, 4), (2, 3)]
    with pytest.raises(InputError, match=r"no node 'gpu2'\. Did you mean 'gpu1'"):
        tree("n1,gpu2")


YAML = """---
- topology: racks
  block: {blocks: [{block: b1, nodes: "n[1-2]"}]}
- topology: main
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: s[0-1]
      - {switch: s0, nodes: "n[1-4]"}
      - switch: s1
        nodes: n[5-7],gpu1
"""


def test_slurms_yaml_form_gives_the_same_tree_and_names_the_other_topologies(tmp_path):
    conf, yaml = (read_site(write(tmp_path / "t", text)) for text in (CONF, YAML))
    assert (yaml.node_names, measure(yaml, Fabric())) == (conf.node_names, measure(conf, Fabric()))
    assert yaml.ledger.summary() == "t: lines 1 to 3 (not the cluster's default topology)"
    with pytest.raises(InputError, match="t:2: the default topology is no tree"):
        read_site(write(tmp_path / "t", YAML.replace("true", "false")))
    with pytest.raises(InputError, match="t:11: unknown key 'node'"):
        read_site(write(tmp_path / "t", YAML.replace("nodes: n[5", "node: n[5")))
    fuzz(read_site, tmp_path / "t", YAML)


def test_a_leaf_may_have_no_nodes(tmp_path):
    network = read_site(write(tmp_path / "t", CONF.replace("s0,", "s0,spare,") + "SwitchName=spare\n"))
    assert (network.nodes, network.switches, network.remarks[-1]) == (8, 4, "the switch spare has no nodes")


@given(st.lists(st.booleans(), max_size=8))
def test_each_leaf_of_a_conf_is_read_or_named(tmp_path, are_on):
    are_on = [True, *are_on]
    lines = [f"{'' if on else '#'}SwitchName=s{k} Nodes=n{k}" for k, on in enumerate(are_on)]
    lines.append("SwitchName=top Switches=" + ",".join(f"s{k}" for k, on in enumerate(are_on) if on))
    network = read_site(write(tmp_path / "t", "\n".join(lines)))
    read = [int(name[1:]) + 1 for name in network.node_names]
    assert sorted([*read, *network.ledger.left_out]) == list(range(1, len(lines)))


@given(st.lists(st.integers(0, 40), max_size=4))
def test_each_line_of_a_scan_is_read_or_named(tmp_path, places):
    lines, stray = scan(build_network(Fabric(topology="fat-tree", radix=4, levels=2))).split("\n"), "ibwarn: no reply"
    for place in places:
        lines.insert(place, stray)
    network = read_site(write(tmp_path / "t", "\n".join(lines)))
    assert (network.nodes, list(network.ledger.left_out)) == (8, [k + 1 for k, x in enumerate(lines) if x == stray])
