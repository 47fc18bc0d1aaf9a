"""How far a log shows that SHARP ran. A log without a word on it shows nothing, not that SHARP was off."""

import re
from dataclasses import dataclass, field
from typing import Literal

from postmoore.collectives.family import add_remark, collective_name
from postmoore.core.records import Label

Level = Literal["unknown", "requested", "granted", "used", "fell back"]

# Plug-in and channel lines are no evidence: NCCL prints them even when SHARP never starts.
RELEVANT = re.compile(r"sharp|coll_?net|quota|group#|fallback|SAT tree|Aggregation|Job init|algo|coll_|UCC", re.I)
_REQUESTED = re.compile(
    r"resource request quota|sharp_coll initialized|"
    r"(?:NCCL_COLLNET_ENABLE|(?:HCOLL|MV2|MVP)_ENABLE_SHARP)(?:=| set by environment to )[1-4]",
    re.I,
)
# NCCL's plug-in says that a rank is initialized only once the job has its resources.
_GRANTED = re.compile(r"(?:tree_info: type|tree_type):(?:LLT|SAT)|SHARP rank \d+/\d+ initialized", re.I)
_QUOTA = re.compile(r"quota: ?\( ?osts:(\d+) user_data_per_ost:(\d+)", re.I)
_GROUP = re.compile(r"\[group#:\d+\].*group size:\d+", re.I)
_FAILED = re.compile(
    r"No Aggregation Manager.*|sharp_create_job failed.*|Job init error.*|Failed to lock SAT tree.*|"
    r"failed to initialize SHARP collectives.*|Fallback is disabled.*|sharp team not supported(?! with ppn).*|"
    r"sharp group create failed.*|SHARP group create:.*|"
    r"SHARP coll init error.*|fallback to non-sharp.*|Cannot initialize CollNet.*|"
    r"no algorithm/protocol available.*CollNet.*",
    re.I,
)
_FAILED_STEP = re.compile(r"SHARP\w* .*failed with status: .+", re.I)
# These two are about one team and one call. Others may still go through SHARP.
_UCC_CROWDED_TEAM = re.compile(r"sharp team not supported with ppn.*", re.I)
_UCC_REFUSED_CALL = re.compile(r"(?:coll (\w+) )?is not supported for TL_SHARP, fallback", re.I)
_UCC_FALLBACK = re.compile(r"running fallback (\w+)", re.I)
_UCC_CALL = re.compile(r"coll_init: (\w+)(?:.*?\{[^,{}]*, (\d+), [a-z]+(\d+),)?.*CL_\w+ \{([^}]*)\}", re.I)
_UCC_MAP_TITLE = re.compile(r"UCC +INFO +(\w+):\s*$")
_UCC_MAP_RANGE = re.compile(r"\{(\d+)([KMG]?)\.\.(inf|\d+)([KMG]?)\}:(\w+):\d+")
_NCCL_CALL = re.compile(r"(?:\b(\w+): )?\b(\d+) Bytes -> Algo ([A-Z_]+|\d+)", re.I)
# Up to 2.23 NCCL logs these by number, and before 2.23 without the collective.
_NCCL_ALGORITHMS = dict(
    zip("0123456", ["TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"], strict=True)
)
_ANY = ""  # the collective of a line that names none
_FACTORS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}


@dataclass(frozen=True)
class Verdict:
    level: Level
    reason: str = ""


@dataclass
class Evidence:
    is_requested: bool = False
    is_granted: bool = False
    has_group: bool = False
    quota: tuple[int, int] | None = None  # outstanding operations and their payload, as granted
    failure: str | None = None
    ucc_fallbacks: set[str] = field(default_factory=set)
    calls: dict[tuple[str, int], set[str]] = field(default_factory=dict)  # what carried each collective and size
    shares: dict[tuple[str, int], set[str]] = field(default_factory=dict)  # the same, by one rank's share
    refused: dict[str, str] = field(default_factory=dict)  # collectives of which UCC kept some call from SHARP
    chosen: dict[str, list[tuple[float, float, str]]] = field(default_factory=dict)  # UCC's score map

    @property
    def mentions_sharp(self) -> bool:
        carriers = [carrier for each in (*self.calls.values(), *self.shares.values()) for carrier in each]
        return bool(self.is_requested or self.is_granted or self.failure or any(map(_is_sharp, carriers)))

    def judge(self, collective: str | None, size: int | None, ranks: int | None = 1) -> Verdict:
        """A failure outweighs all else, and then the line of a single call outweighs the set-up.

        `ranks` is the number of shares in `size`.
        """
        name = (collective or "").replace("iallreduce", "allreduce")
        if self.failure:
            return Verdict("fell back", self.failure)
        if self.mentions_sharp and collective in self.ucc_fallbacks:
            return Verdict("fell back", f"Open MPI ran its own {collective} in place of UCC's")
        carriers = self._carriers(name, size or 0, ranks)
        if carriers and all(map(_is_sharp, carriers)):
            return Verdict("used", f"its calls went through {', '.join(sorted(carriers))}")
        if not self.mentions_sharp:
            return Verdict("unknown")
        # Across nodes NCCL's NVLS may or may not go on through the network's SHARP.
        if others := sorted(carrier for carrier in carriers if not _is_sharp(carrier) and carrier != "NVLS"):
            return Verdict("fell back", f"its calls went through {', '.join(others)}")
        if refusal := self.refused.get(name) or self.refused.get(_ANY):
            return Verdict("fell back", refusal)
        layers = {layer for low, high, layer in self.chosen.get(name, []) if low <= (size or 0) <= high}
        if layers and "TL_SHARP" not in layers and not any(layer.startswith("CL_") for layer in layers):
            return Verdict("fell back", f"SHARP started but was not selected: UCC chose {', '.join(sorted(layers))}")
        if self.is_granted:
            return Verdict("granted", "a tree was granted, but its use is not shown")
        return Verdict("requested", "SHARP was asked for, but no grant is shown")

    def _carriers(self, name: str, size: int, ranks: int | None) -> set[str]:
        carriers = self.calls.get((name, size), set()) | self.calls.get((_ANY, size), set())
        return carriers | self.shares.get((name, size // ranks), set()) if ranks and not size % ranks else carriers

    def labels(self, verdict: Verdict) -> dict[str, Label]:
        labels: dict[str, Label] = {"offload_evidence": verdict.level}
        if verdict.level != "unknown":
            ran_on = {"used": "sharp", "fell back": "host"}.get(verdict.level, "unconfirmed")
            labels |= {"ran_on": ran_on, "offload_reason": verdict.reason}
        if verdict.level == "fell back":
            add_remark(labels, f"fell back to the hosts: {verdict.reason}")
        if self.quota:
            labels |= {"granted_osts": self.quota[0], "granted_fragment_bytes": self.quota[1]}
        return labels


def _is_sharp(carrier: str) -> bool:
    return "TL_SHARP" in carrier or carrier.startswith("COLLNET")


def read_evidence(text: str) -> Evidence:
    found, failed_step, mapped = Evidence(), None, ""
    has_hierarchy = "CL_HIER" in text
    for line in filter(RELEVANT.search, text.split("\n")):
        found.is_requested |= bool(_REQUESTED.search(line))
        found.has_group |= bool(_GROUP.search(line))
        if _GRANTED.search(line):
            found.is_granted = True
            if (quota := _QUOTA.search(line)) and "LLT" in line.upper():
                found.quota = int(quota[1]), int(quota[2])
        if fallback := _UCC_FALLBACK.search(line):
            found.ucc_fallbacks.add(collective_name(fallback[1]))
        elif refusal := _UCC_REFUSED_CALL.search(line):
            found.is_requested = True
            found.refused[collective_name(refusal[1] or _ANY)] = refusal[0]
        elif crowded := _UCC_CROWDED_TEAM.search(line):
            found.is_requested = True
            # The hierarchy makes a team of the nodes' leaders, which SHARP takes.
            found.refused |= {} if has_hierarchy else {_ANY: crowded[0][:200]}
        elif failure := _FAILED.search(line):
            found.failure = found.failure or failure[0].strip().rstrip(".")[:200]
        elif step := _FAILED_STEP.search(line):
            failed_step = failed_step or step[0][:200]
        elif call := _UCC_CALL.search(line):
            size = int(call[2]) * int(call[3]) // 8 if call[2] else 0
            found.calls.setdefault((collective_name(call[1]), size), set()).add(call[4].upper())
        elif call := _NCCL_CALL.search(line):
            name, algorithm = collective_name(call[1] or _ANY), _NCCL_ALGORITHMS.get(call[3], call[3].upper())
            # The releases that name the algorithm log one rank's share of these two.
            is_share = name in ("allgather", "reduce_scatter") and not call[3].isdecimal()
            (found.shares if is_share else found.calls).setdefault((name, int(call[2])), set()).add(algorithm)
        elif title := _UCC_MAP_TITLE.search(line):
            mapped = collective_name(title[1])
        else:
            for low, low_unit, high, high_unit, layer in _UCC_MAP_RANGE.findall(line):
                found.is_requested |= layer == "TL_SHARP"
                span = (float(low) * _FACTORS[low_unit], float(high) * _FACTORS[high_unit], layer)
                found.chosen.setdefault(mapped, []).append(span)
    found.failure = found.failure or failed_step
    return found
