"""Reads the topology file that `ibnetdiscover` prints."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.models.fabric.graphs.network import Network, tier_of

DEVICE = re.compile(r'(Switch|Ca|Hca|Rt)\s+(\d{1,3})\s+"([^"]+)"[^"]*(?:"(.*)")?', re.I)
_PORT = re.compile(r'\[(\d+)\](?:\[ext \d+\])?(?:\(\w+\))?\s*"([^"]+)"\s*\[(\d+)\]')
_NAMED_ADAPTER = re.compile(r"(?!localhost\b)(\S+)\s+(?:HCA-\d+|[a-z]\w*\d)", re.ASCII)
# Comments, the identifiers above each device, and the headings of `ibnetdiscover -g`.
_NO_CABLE = re.compile(
    r'#(?!\s*(?:\[\d+\]|(?:Switch|Ca)\s+\d+\s+"))|(?:vendid|devid|\w+guid)=|(?:Non-)?Chassis\b', re.I
)
_WHOLE = "Save the whole output of `ibnetdiscover`."


@dataclass
class _Device:
    kind: str
    ports: int
    description: str
    cables: dict[int, tuple[str, int, int]] = field(default_factory=dict)  # by port: the peer, its port, the line


def read_ibnetdiscover(lines: list[tuple[int, str]], path: Path, ledger: Ledger) -> Network:
    devices = _devices(lines, path, ledger)
    index = {name: number for number, name in enumerate(sorted(n for n, d in devices.items() if d.kind == "switch"))}
    links: list[tuple[int, int]] = []
    adapters: dict[str, list[tuple[str, int]]] = {}
    for name, device in devices.items():
        for port, (peer, peer_port, line) in device.cables.items():
            if peer not in devices or devices[peer].cables.get(peer_port, ())[:2] != (name, port):
                raise InputError(
                    f"the cable to {peer} is not listed at its other end", file=path, line=line, fix=_WHOLE
                )
            if name in index and peer in index and name < peer:
                links.append((index[name], index[peer]))
            # A switch's SHARP engine shows as an adapter.
            elif (
                device.kind in ("ca", "hca") and peer in index and "aggregation node" not in device.description.lower()
            ):
                named = _NAMED_ADAPTER.fullmatch(device.description)
                adapters.setdefault(named[1] if named else name, []).append((device.description, index[peer]))
    if not adapters:
        raise InputError("lists no adapter on a switch", file=path, fix=_WHOLE)
    cables = np.array(sorted(links), np.int64).reshape(-1, 2)
    network = Network(
        shape="site, from ibnetdiscover",
        switches=len(index),
        links=cables,
        is_optical=np.ones(len(cables), bool),
        switch_of_node=np.array([min(attachments)[1] for attachments in adapters.values()]),
        radix=np.array([_front_ports(devices[name], devices) for name in index]),
        adapters=sum(map(len, adapters.values())),
        node_names=list(adapters),
        tiers=[tier_of(np.arange(len(index)), cables)],
    )
    if network.adapters > network.nodes:
        network.remarks.append("a node with several adapters is placed at its first")
    if unnamed := sum(name in devices for name in adapters):
        network.remarks.append(f"{unnamed} of the adapters name no host, and count as a node each")
    return network


def _front_ports(switch: _Device, devices: dict[str, _Device]) -> int:
    engines = ("aggregation node" in devices[peer].description.lower() for peer, _, _ in switch.cables.values())
    return switch.ports - sum(engines)


def _devices(lines: list[tuple[int, str]], path: Path, ledger: Ledger) -> dict[str, _Device]:
    devices: dict[str, _Device] = {}
    current = None
    for number, line in lines:
        if device := DEVICE.match(line):
            if device[3] in devices:
                raise InputError(f"lists {device[3]} twice", file=path, line=number, fix="Keep one scan.")
            current = devices[device[3]] = _Device(device[1].lower(), int(device[2]), (device[4] or "").strip())
        elif (port := _PORT.match(line)) and current:
            if int(port[1]) in current.cables:
                raise InputError(f"lists port {port[1]} twice", file=path, line=number, fix=_WHOLE)
            current.cables[int(port[1])] = (port[2], int(port[3]), number)
        elif re.match(r"\[\d+\]", line):
            raise InputError("is not a whole line of a device's port", file=path, line=number, fix=_WHOLE)
        elif not _NO_CABLE.match(line):
            continue
        ledger.take(number)
    return devices
