"""The variables that turn SHARP on and off in each stack, and what counts as proof there. Untested on hardware."""

from dataclasses import dataclass

from postmoore.collectives.launcher import Machine
from postmoore.collectives.sharp.evidence import Evidence, Verdict

# Each stack is switched off, since a site may have any of them on by default.
OFF = {
    "HCOLL_ENABLE_SHARP": "0",
    "UCC_TL_SHARP_TUNE": "0",
    "MV2_ENABLE_SHARP": "0",
    "MVP_ENABLE_SHARP": "0",
}
TRACE = {
    "SHARP_COLL_LOG_LEVEL": "3",
    # UCC names a fallback only at this level.
    "UCC_LOG_LEVEL": "debug",
    "UCC_COLL_TRACE": "info",
    "OMPI_MCA_coll_ucc_verbose": "3",
}
# With these, an Open MPI that has either component loads its library.
PROBE = OFF | {"OMPI_MCA_coll_hcoll_enable": "1", "OMPI_MCA_coll_ucc_enable": "1"}

_COMPONENTS = {
    "hcoll": {"OMPI_MCA_coll_hcoll_enable": "1", "OMPI_MCA_coll_ucc_enable": "0"},
    "ucc": {"OMPI_MCA_coll_hcoll_enable": "0", "OMPI_MCA_coll_ucc_enable": "1", "OMPI_MCA_coll_ucc_priority": "100"},
    "mvapich": {},
}
_SIZE_CAPS = {
    "hcoll": ("HCOLL_BCOL_P2P_ALLREDUCE_SHARP_MAX",),
    "ucc": (),
    "mvapich": ("MV2_SHARP_MAX_MSG_SIZE", "MVP_SHARP_MAX_MSG_SIZE"),
}


@dataclass(frozen=True)
class Request:
    stack: str
    largest_bytes: int
    has_several_ranks_per_node: bool = False
    is_mandatory: bool = False
    osts: int | None = None
    fragment: int | None = None
    multicast: bool | None = None
    channels: int | None = None

    def host_variables(self) -> dict[str, str]:
        """The same stack without SHARP, so that the switch is the only difference."""
        return self._layers("ucp") | OFF

    def sharp_variables(self) -> dict[str, str]:
        switches = {
            # Modes 3 and 4 stop where 1 would fall back. By default HCOLL passes over jobs of under four nodes.
            "hcoll": {"HCOLL_ENABLE_SHARP": "4" if self.is_mandatory else "3", "HCOLL_SHARP_NP": "2"},
            "ucc": {"UCC_TL_SHARP_TUNE": "inf"},
            # MVAPICH too passes over jobs of under four nodes.
            "mvapich": {
                f"{prefix}_{name}": value
                for prefix in ("MV2", "MVP")
                for name, value in (("ENABLE_SHARP", "1"), ("SHARP_MIN_NODE_COUNT", "2"))
            },
        }[self.stack]
        knobs = {
            "SHARP_COLL_OSTS_PER_GROUP": self.osts,
            "SHARP_COLL_JOB_QUOTA_PAYLOAD_PER_OST": self.fragment,
            "SHARP_COLL_ENABLE_MCAST_TARGET": self.multicast,
            "UCC_TL_SHARP_USE_MULTI_CHANNEL": self.channels == 2 if self.channels and self.stack == "ucc" else None,
        }
        # Above its cap a stack leaves SHARP out without a word.
        caps = dict.fromkeys(_SIZE_CAPS[self.stack], str(max(self.largest_bytes, 8)))
        return self._layers("ucp,sharp") | switches | caps | {k: str(int(v)) for k, v in knobs.items() if v is not None}

    def _layers(self, transports: str) -> dict[str, str]:
        variables = dict(_COMPONENTS[self.stack])
        if self.stack == "hcoll" and self.channels:
            level = "basesmsocket" if self.channels == 2 else "basesmuma"
            variables |= {"HCOLL_SBGP": f"{level},p2p", "HCOLL_BCOL": "basesmuma,ucx_p2p"}
        if self.stack == "ucc":
            settings = {"UCC_CL_BASIC_TLS": transports}
            # UCC gives SHARP only to teams with one rank on each node, such as the nodes' leaders.
            if self.has_several_ranks_per_node:
                settings |= {"UCC_CLS": "basic,hier", "UCC_CL_HIER_TLS": transports}
                settings["UCC_CL_HIER_NODE_LEADERS_SBGP_TLS"] = transports
                # Left alone, the hierarchy takes these only up to 4 KiB.
                settings["UCC_CL_HIER_TUNE"] = "allreduce:0-inf:@rab#bcast:0-inf:@2step"
            variables |= settings | {f"OMPI_{name}": value for name, value in settings.items()}
        return variables

    def accepts(self, evidence: Evidence, verdict: Verdict, collective: str) -> bool:
        """HCOLL and MVAPICH log no single calls, so a tree and a group without a failure is the most they show."""
        if verdict.level == "used":
            return True
        is_set_up = verdict.level == "granted" and evidence.has_group
        return is_set_up and self.stack != "ucc" and collective in ("allreduce", "barrier")


def stack_of(machine: Machine) -> str | None:
    if machine.mpi.startswith("MVAPICH"):
        return "mvapich"
    return next((stack for stack in ("ucc", "hcoll") if stack in machine.loaded), None)


def what_is_missing(machine: Machine, stack: str | None) -> list[str]:
    missing = []
    if stack is None:
        missing.append(f"an MPI with HCOLL or UCC, or MVAPICH ({machine.mpi} loads neither library)")
    elif stack not in (*machine.loaded, stack_of(machine)):
        missing.append(f"{stack.upper()} (this is {machine.mpi} without it)")
    if "sharp_coll" not in machine.loaded:
        missing.append("the library libsharp_coll")
    if not machine.adapters:
        missing.append("an InfiniBand adapter")
    if machine.node_count < 2:
        missing.append("a second node")
    return missing
