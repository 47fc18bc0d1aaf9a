"""How the report names a run's settings."""

from collections.abc import Sequence
from pathlib import PurePath

from postmoore.core.output import show_setting
from postmoore.core.records import Record
from postmoore.core.targets import setting_unit

TITLES = {
    "noc.link_bandwidth": "link bandwidth",
    "noc.hop_latency": "hop latency",
    "noc.mesh": "mesh columns",
    "noc.switch.responses_per_turn": "responses per turn",
    "noc.switch.dead_time": "dead time",
    "offered_load": "offered load",
}
_UNITS = {"offered_load": "B/s", "operand_size": "B", "table_size": "B", "interleave": "B"}


def name_of(record: Record, names: Sequence[str]) -> str:
    """What tells the record from the others, such as `round robin, dead time 100 ns`."""
    parts = []
    for name, value in ((name, record.get(name)) for name in names):
        if isinstance(value, str):
            parts.append(policy_words(value) if name == "noc.switch.policy" else value)
        elif value is not None:
            parts.append(f"{title_of(name)} {show_setting(value, unit_for(name))}")
    return ", ".join(parts)


def policy_words(policy: object) -> str:
    return {"tdm": "round robin", "fixed": "fixed gateway"}.get(str(policy), PurePath(str(policy)).name)


def title_of(name: str) -> str:
    return TITLES.get(name, name.removeprefix("noc.").replace("_", " ").replace(".", " "))


def unit_for(name: str) -> str:
    return _UNITS.get(name) or setting_unit(name)
