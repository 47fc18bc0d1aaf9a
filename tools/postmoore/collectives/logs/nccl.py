"""nccl-tests. Its columns change between releases, and it writes each row in pieces."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from postmoore.collectives.family import REDUCTIONS, add_remark, collective_name, datatype_name
from postmoore.collectives.logs.runs import NUMBER, Row, Run, microseconds, why_impossible

# The lines that open a run, in their order. Older releases print only the later ones.
OPENERS = (
    re.compile(r"# [nr]ccl-tests version (\S+)"),
    re.compile(r"# Collective test starting: (\w+?)_perf"),
    re.compile(r"# nThread \d+ nGpus"),
    re.compile(r"#\s+size\s+count\s+type\s"),
)

_ROW = re.compile(r"\d{1,15}\s+\d+\s+[a-z]\w+\b")
_VALUE = re.compile(rf"-?{NUMBER.pattern}|N/A|-?inf|-?nan")
# Where another process's line starts in the middle of a row.
_INTRUDER = re.compile(r"\[.*|[A-Za-z][\w.-]*:\d+:\d+ \[.*|NCCL version.*")
_OP_THEN_HOST = re.compile(r"(?<=\w)(\s+(?:sum|prod|max|min|avg|none|N/A))(?=[A-Za-z][\w.-]*:\d+:\d+ \[)")


@dataclass
class NcclRun(Run):
    stage: int = -1  # the last opener seen
    hosts: dict[int, str] = field(default_factory=dict)
    groups: dict[int, str] = field(default_factory=dict)  # each rank's communicator
    settings: list[str] = field(default_factory=list)
    statistic: str = "pipelined mean"
    has_out_of_place: bool = False
    columns: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    pending_line: int = 0

    def read(self, number: int, line: str, is_unfinished: bool) -> None:
        for stage, opener in enumerate(OPENERS):
            if found := opener.match(line):
                self.stage = stage
                self.labels |= {"tool_version": found[1]} if stage == 0 else {}
                self.params |= {"collective": collective_name(found[1])} if stage == 1 else {}
                self.columns = line.split()[1:] if stage == 3 else []
                self.settings += _launch_settings(line) if stage == 2 else []
                return
        if rank := re.match(r"#\s+Rank\s+(\d+) (?:\s*Group\s+(\d+))?.*?\bon\s+(\S+)", line):
            self.hosts[int(rank[1])], self.groups[int(rank[1])] = rank[3], rank[2]
            # With a rank's line missing, the count is not known.
            is_whole = len(self.hosts) == max(self.hosts) + 1
            self.params["ranks"] = len(self.hosts) if is_whole else None
            self.params["nodes"] = len(set(self.hosts.values())) if is_whole else None
        elif line.startswith("# Blocking Enabled"):
            self.statistic = "blocking mean"
            self.settings += ["no barrier"] * ("no barrier" in line)
        elif re.match(r"#\s+out-of-place", line):
            self.has_out_of_place = True
        elif re.match(r"# Out of bounds values.*FAILED", line) and "#wrong" not in self.columns:
            # Old releases print an error for each row, but judge only the run as a whole.
            self.rows = [row.marked("failed", "the benchmark's validation failed in this run") for row in self.rows]
        elif self.columns:
            self._read_piece(number, line)

    def _read_piece(self, number: int, line: str) -> None:
        starts = _ROW.match(line)
        if not starts and not self.pending:
            return
        fields = _INTRUDER.sub("", _OP_THEN_HOST.sub(r"\1 ", line)).split()
        if starts:
            self.close()
            self.pending, self.pending_line = fields, number
        elif all(map(_VALUE.fullmatch, fields)):
            self.pending += fields
            self.other_lines += [number] if fields else []
        if len(self.pending) >= len(self.columns):
            self.close()

    def close(self) -> None:
        if self.pending:
            self.rows.append(self._row(self.pending))
        self.pending = []

    @cached_property
    def _split(self) -> tuple[int, int]:
        """The number of communicators, and the most nodes that one of them spans."""
        spans = Counter(group for group, _ in {(self.groups[rank], host) for rank, host in self.hosts.items()})
        return len(spans), max(spans.values(), default=0)

    def _row(self, fields: list[str]) -> Row:
        # The second half repeats the names, for the run in place.
        values: dict[str, str] = {}
        for name, text in zip(self.columns, fields, strict=False):
            values[f"{name} in place" if name in values else name] = text
        collective = self.params.get("collective")
        params = self.params | {"message_bytes": int(fields[0]), "buffer": "device", "statistic": self.statistic}
        params["datatype"] = datatype_name(values.get("type"))
        params["op"] = values.get("redop") if collective in (*REDUCTIONS, None) else None
        is_in_place = self.columns.count("time") == 1 and not self.has_out_of_place
        communicators, nodes_of_each = self._split
        settings = [*self.settings, *["in place"] * is_in_place]
        if communicators > 1:
            params["communicators"] = communicators
            if nodes_of_each < len(set(self.hosts.values())):
                settings.append(f"each communicator on {nodes_of_each} of the nodes")
        row = Row(self.pending_line, params | {"mode": ", ".join(settings) or None})
        row.labels |= {"single_node": True} if communicators > 1 and nodes_of_each == 1 else {}
        if impossible := why_impossible([values.get("time", ""), values.get("time in place", "")]):
            return row.marked("failed", impossible)
        if "cputime" in values:
            return row.marked("skipped", "the log has the time to queue a call, and not the time that it took")
        checks = [text for name, text in values.items() if name.startswith(("#wrong", "error"))]
        if len(checks) < self.columns.count("time") or not NUMBER.fullmatch(values.get("time", "")):
            return row.marked("skipped", "the row is cut short or garbled")
        if "#wrong" in values and any(text not in ("0", "N/A") for text in checks):
            return row.marked("failed", "the benchmark's own validation failed")
        row.metrics["latency_s"] = microseconds(values["time"])
        if NUMBER.fullmatch(in_place := values.get("time" if is_in_place else "time in place", "")):
            row.metrics["in_place_latency_s"] = microseconds(in_place)
        # Two decimals of GB/s say nothing about small sizes.
        if NUMBER.fullmatch(values.get("busbw", "")) and float(values["busbw"]) >= 0.5:
            row.metrics["bus_bandwidth_bytes_per_s"] = float(values["busbw"]) * 1e9
        row.labels |= {"values_checked": True} if values.get("#wrong") == "0" else {}
        if collective in ("allgather", "alltoall"):
            add_remark(row.labels, "its size is the whole buffer, where OSU's is one rank's share", "note")
        return row


def _launch_settings(line: str) -> list[str]:
    """Both spare each call some of the cost of its launch."""
    grouped, graph = re.search(r"agg iters: *(\d+)", line), re.search(r"graph: *[1-9]", line)
    return ([f"{grouped[1]} calls in a group"] if grouped and int(grouped[1]) > 1 else []) + ["in a graph"] * bool(
        graph
    )
