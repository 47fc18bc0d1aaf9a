"""The C wrapper of each MPI function, from the prototypes in that MPI's own header."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Rule(NamedTuple):
    """C statements, in which a0, a1 and so on are the arguments."""

    after: str
    before: str = ""


_FOREIGN = Rule("foreign()")
# Not replayable: one-sided calls, files, partitioned messages, and what joins separate groups of processes.
_IS_FOREIGN = re.compile(
    r"(File|Win)_(?!c2f|f2c|fromint|toint|.*(errhandler|attr|keyval|name)).*|R?(put|get|accumulate|get_accumulate)"
    r"|Fetch_and_op|Compare_and_swap|P(send_init|recv_init|ready.*|arrived)|Intercomm_create.*"
    r"|Comm_(spawn.*|connect|accept|join)",
    re.IGNORECASE,
)
_MODES = {"Send": "0", "Rsend": "0", "Ssend": "SYNCHRONOUS", "Bsend": "BUFFERED"}

# Each also stands for its non-blocking form, Iname, and its persistent one, Name_init.
_STARTED = {
    **{name: f"sends(a1, a2, a3, a4, comm, {mode})" for name, mode in _MODES.items()},
    "Recv": "receives(RECEIVE, a3, a4, comm, status)",
    "Sendrecv": "sends(a1, a2, a3, a4, comm, 0), receives(RECEIVE, a8, a9, comm, status), overlap(status)",
    "Sendrecv_replace": "sends(a1, a2, a3, a4, comm, 0), receives(RECEIVE, a5, a6, comm, status), overlap(status)",
    "Barrier": "collective(BARRIER, 0, 0, comm, 0)",
    "Bcast": "collective(BROADCAST, bytes_of(a1, a2), a3, comm, 0)",
    "Reduce": "reduction(REDUCE, a2, a3, a4, a5, comm)",
    "Allreduce": "reduction(ALLREDUCE, a2, a3, a4, 0, comm)",
    "Scan": "reduction(SCAN, a2, a3, a4, 0, comm)",
    "Exscan": "reduction(SCAN, a2, a3, a4, 0, comm)",
    "Reduce_scatter": "collective(REDUCE_SCATTER, total(VARIED(a2, a3), comm), 0, comm, 0)",
    "Reduce_scatter_block": "collective(REDUCE_SCATTER, size_of(comm) * bytes_of(a2, a3), 0, comm, 0)",
    "Gather": "collective(GATHER, a0 == MPI_IN_PLACE ? bytes_of(a4, a5) : bytes_of(a1, a2), a6, comm, 0)",
    "Scatter": "collective(SCATTER, a3 == MPI_IN_PLACE ? bytes_of(a1, a2) : bytes_of(a4, a5), a6, comm, 0)",
    "Allgather": "collective(ALLGATHER, bytes_of(a4, a5), 0, comm, 0)",
    "Allgatherv": "collective(ALLGATHER, total(VARIED(a4, a6), comm) / size_of(comm), 0, comm, 0)",
    "Alltoall": "collective(ALLTOALL, bytes_of(a4, a5), 0, comm, 0)",
    "Gatherv": "with_root(VARIED(a4, a6), SAME(a1, a2), INCOMING, a7, comm)",
    "Scatterv": "with_root(VARIED(a1, a3), SAME(a5, a6), 0, a7, comm)",
    "Alltoallv": "exchange(a0 == MPI_IN_PLACE ? VARIED(a5, a7) : VARIED(a1, a3), VARIED(a5, a7), comm)",
    "Alltoallw": "exchange(a0 == MPI_IN_PLACE ? TYPED(a5, a7) : TYPED(a1, a3), TYPED(a5, a7), comm)",
    "Neighbor_allgather": "with_neighbours(SAME(a1, a2), SAME(a4, a5), comm)",
    "Neighbor_allgatherv": "with_neighbours(SAME(a1, a2), VARIED(a4, a6), comm)",
    "Neighbor_alltoall": "with_neighbours(SAME(a1, a2), SAME(a4, a5), comm)",
    "Neighbor_alltoallv": "with_neighbours(VARIED(a1, a3), VARIED(a5, a7), comm)",
    "Neighbor_alltoallw": "with_neighbours(TYPED(a1, a3), TYPED(a5, a7), comm)",
}
_CREATORS = (
    *("Comm_dup", "Comm_dup_with_info", "Comm_create", "Comm_split", "Comm_split_type", "Cart_create", "Cart_sub"),
    *("Graph_create", "Dist_graph_create", "Dist_graph_create_adjacent"),
)
_PROBES = {
    name: f"if (is_replayable(comm)) receives({op}, a0, a1, comm, status); else foreign()"
    for name, op in (("Probe", "PROBE"), ("Mprobe", "RECEIVE"))  # a matched probe takes the message
}
_OR_NOTHING = "if (!added_count) finds_nothing()"
# A request that no wrapped call made, such as one of Open MPI 4's MPIX_Allreduce_init, cannot be replayed.
_RESTARTS = (
    "for (int i = 0; i < {count}; i++) if (!*find(requests, (uintptr_t){handles}[i]))"
    " foreign(), prepares({handles}[i]); restarts({count}, {handles})"
)
_RULES = {
    **dict.fromkeys(_CREATORS, Rule("creates(*made, *made, comm)")),
    # The new communicator may not be looked at before it is complete.
    **dict.fromkeys(["Comm_idup", "Comm_idup_with_info"], Rule("creates(*made, comm, comm)")),
    **dict.fromkeys(["Comm_create_group", "Comm_create_from_group"], Rule("creates(*made, *made, *made)")),
    "Intercomm_merge": Rule("define(*made, *made), foreign()"),
    **dict.fromkeys(
        ["Comm_free", "Comm_disconnect"], Rule("forget(find(communicators, (uintptr_t)old))", "MPI_Comm old = *a0")
    ),
    **{name: Rule(probe) for name, probe in _PROBES.items()},
    **{f"I{name.lower()}": Rule(f"if (!*a3) finds_nothing(); else {probe}") for name, probe in _PROBES.items()},
    **dict.fromkeys(["Mrecv", "Imrecv"], Rule("")),
    "Start": Rule(_RESTARTS.format(count=1, handles="a0")),
    "Startall": Rule(_RESTARTS.format(count="a0", handles="a1")),
    "Cancel": Rule("cancels(*a0)"),
    "Request_free": Rule("completes(*before, NULL)", "keep(1, a0)"),
    "Request_get_status": Rule(f"if (*a1) peeks(a0, status); {_OR_NOTHING}"),
    "Wait": Rule("completes(*before, status)", "keep(1, a0)"),
    "Waitall": Rule("complete_some(before, a0, NULL, status)", "keep(a0, a1)"),
    "Waitany": Rule("complete_some(before, 1, a2, status)", "keep(a0, a1)"),
    "Waitsome": Rule("complete_some(before, *a2, a3, status)", "keep(a0, a1)"),
    "Test": Rule(f"if (*a1) completes(*before, status); {_OR_NOTHING}", "keep(1, a0)"),
    "Testall": Rule(f"if (*a2) complete_some(before, a0, NULL, status); {_OR_NOTHING}", "keep(a0, a1)"),
    "Testany": Rule(f"if (*a3) complete_some(before, 1, a2, status); {_OR_NOTHING}", "keep(a0, a1)"),
    "Testsome": Rule(f"complete_some(before, *a2, a3, status); {_OR_NOTHING}", "keep(a0, a1)"),
}
_LIFE = {
    **dict.fromkeys(["Init", "Init_thread"], "int error = {real}; if (error == MPI_SUCCESS) begin(); return error;"),
    "Finalize": "end({number}); return {real};",
}

# Fortran's bindings call PMPI_Name, so both names are taken, and the real one is the next library's.
_WRAPPER = """
int PMPI_{name}({parameters}) {{
    static __typeof__(PMPI_{name}) *real;
    if (!real) real = dlsym(RTLD_NEXT, "PMPI_{name}");
    {body}
}}
int MPI_{name}({parameters}) __attribute__((alias("PMPI_{name}")));
"""
_RECORDED = """Call call;
    if (!enter(&call, {number})) return {real};
    {before};
    int error = {real};
    returned(&call);
    if (error == MPI_SUCCESS) {{ {after}; }} else foreign();
    leave(&call);
    return error;"""


def wrappers(header: str) -> tuple[str, list[str]]:
    """For a preprocessed mpi.h: the source, and the name of each call by its number."""
    names: dict[str, int] = {}
    source = []
    for name, types in dict(_prototypes(header)).items():
        plain = name.removesuffix("_c")  # the form with large counts
        if not (rule := _rule(plain, types)) and plain not in _LIFE:
            continue
        arguments = ", ".join(f"a{place}" for place in range(len(types)))
        values = {"number": names.setdefault(plain, len(names)), "real": f"real({arguments})"}
        body = _RECORDED.format(**values, **rule._asdict()) if rule else _LIFE[plain].format(**values)
        parameters = ", ".join(kind.format(f"a{place}") for place, kind in enumerate(types)) or "void"
        source.append(_WRAPPER.format(name=name, parameters=parameters, body=body))
    return "".join(source), [f"MPI_{name}" for name in names]


def _prototypes(header: str) -> Iterator[tuple[str, list[str]]]:
    """Each parameter has {} in place of its name."""
    for name, listed in re.findall(r"\bint\s+PMPI_(\w+)\s*\(([^()]*)\)", header):
        parameters = [" ".join(each.split()) for each in listed.split(",") if each.strip() != "void"]
        yield name, [re.sub(r"\w+(?=( ?\[\w*\])*$)", "{}", each, count=1) for each in parameters]


def _rule(name: str, types: list[str]) -> Rule | None:
    def argument(pattern: str) -> str | None:
        places = [place for place, kind in enumerate(types) if re.fullmatch(pattern, kind.replace(" ", ""))]
        return f"a{places[-1]}" if places else None

    blocking = name.removesuffix("_init") if name.endswith("_init") else name.removeprefix("I").capitalize()
    if started := _STARTED.get(blocking):
        rule = Rule(f"if (is_replayable(comm)) {started}; else foreign()")
    elif name in _RULES or _IS_FOREIGN.fullmatch(name):
        rule = _RULES.get(name, _FOREIGN)
    else:
        return None
    before, after = [rule.before], [rule.after]
    if rule is not _FOREIGN:
        status = argument(r"MPI_Status(\*\{\}|\{\}\[\])")
        before.append(f"MPI_Status *status = {f'{status} = wanted({status})' if status else 'NULL'}")
        before += [f"MPI_Comm comm = {comm}"] if (comm := argument(r"MPI_Comm\{\}")) else []
        before += [f"MPI_Comm *made = {made}"] if (made := argument(r"MPI_Comm\*\{\}")) else []
    if len(types) > 2 and argument(r"MPI_Request\*\{\}") == f"a{len(types) - 1}":
        after.append(f"{'prepares' if name.endswith('_init') else 'starts'}(*a{len(types) - 1})")
    return Rule("; ".join(after), "; ".join(before))
